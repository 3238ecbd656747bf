"""Dates as people write them: `2021-06-28`, `12/7/2009`, `2022年01月`, `03-2019`, `5 Mar 2021`."""

import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property

import numpy as np
import pandas as pd
from dateutil import parser

from revalue.errors import InputError
from revalue.reading.clues import Clues, witnesses
from revalue.reading.text import distinct, distinct_text, replaced

MIN_SWAPPED = 3
_TIME = r"(?:[T ]|, )\d{1,2}:\d\d.*$"
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.年] ?(\d\d?)(?:[-/.月] ?(\d\d?)?[日.]?)?|(\d\d)(\d\d)?|年)?")
_MONTH_YEAR = re.compile(r"(\d\d?)[-/.](\d{4})")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)[-/.] ?(\d{4}|\d\d)")
_SPREADSHEET_SERIAL = re.compile(r"[2-6]\d{4}(?:\.\d+)?")
_SHORT_MONTH_YEAR = re.compile(r"[A-Za-z]{3}-\d\d")  # as Excel shows a month
_EPOCH_MILLISECONDS = re.compile(r"[3-9]\d{8}000|[1-4]\d{12}")  # as pandas and JavaScript write JSON


@dataclass
class DateColumn:
    cells: pd.Series

    @cached_property
    def _split(self) -> tuple[list[str | None], np.ndarray]:
        text, positions = distinct_text(self.cells)
        days, places = distinct(replaced(text, (_TIME, ""), (r"\.0$", "")))
        return days.to_pylist(), places[positions]

    def clues(self) -> Clues:
        if self.cells.dtype.kind == "M":
            return Clues()
        found = [match for text in self._split[0] if text and (match := _YEAR_LAST.fullmatch(text))]
        if found and all(max(int(match[1]), int(match[3])) > 12 for match in found):
            self._refuse_half_converted(found[0][0])
        return Clues(
            witnesses([match[0] for match in found if int(match[1]) > 12]),
            witnesses([match[0] for match in found if int(match[3]) > 12]),
            # With dots, the day always comes first.
            next((match[0] for match in found if match[2] != "." and int(match[1]) != int(match[3])), ""),
        )

    def _refuse_half_converted(self, text: str) -> None:
        """A spreadsheet of the other date order swaps each date that it can, and leaves the rest as text."""
        days = {cell for cell in self.cells if isinstance(cell, date)} if self.cells.dtype == object else set()
        if len(days) >= MIN_SWAPPED and all(day.day <= 12 for day in days):
            raise InputError(
                f"column '{self.cells.name}' has dates beside text such as {text}, as if a spreadsheet had swapped "
                "day and month where it could. Give the file that it was made from."
            )

    def parse(self, order: str | None, clues: Clues, file_votes: int) -> np.ndarray:
        if self.cells.dtype.kind == "M":
            local = self.cells if isinstance(self.cells.dtype, np.dtype) else self.cells.dt.tz_localize(None)
            return local.to_numpy("datetime64[D]").astype("datetime64[s]")
        votes = clues.votes or file_votes
        if clues.unclear and not (order or votes):
            raise InputError(
                f"column '{self.cells.name}': {clues.unclear} could be day first or month first. "
                'Set date_order = "dmy" or date_order = "mdy" in the mapping.'
            )
        if clues.unclear and clues.is_split and not order:
            raise InputError(
                f"column '{self.cells.name}' has both {min(clues.pro)} and {min(clues.contra)}, so {clues.unclear} "
                "could be day first or month first. Write them all one way, or set date_order in the mapping."
            )
        # Dates with dots do not follow the file's other columns.
        slashed, dotted = (order == "dmy" if order else count >= 0 for count in (votes, clues.votes))
        days, positions = self._split
        found = [_parse(text, dotted if "." in text else slashed) if text else None for text in days]
        return np.array(found, "datetime64[s]")[positions]


def parse_day(day: str | date, name: str = "--as-of") -> pd.Timestamp:
    column = DateColumn(pd.Series([str(day)]))
    clues = column.clues()
    found = column.parse("mdy" if clues.votes < 0 else "dmy", clues, 0)[0]
    if pd.isna(found) or (clues.unclear and not clues.votes):
        raise InputError(f"{name}: cannot read '{day}' as a date. Write it as 2026-01-31.")
    return pd.Timestamp(found)


def _parse(text: str, day_first: bool) -> date | None:
    try:
        if _SPREADSHEET_SERIAL.fullmatch(text):
            return date(1899, 12, 30) + timedelta(int(float(text)))
        if _EPOCH_MILLISECONDS.fullmatch(text):
            return date(1970, 1, 1) + timedelta(milliseconds=int(text))
        if match := _YEAR_FIRST.fullmatch(text):
            found = date(int(match[1]), int(match[2] or match[4] or 1), int(match[3] or match[5] or 1))
        elif match := _MONTH_YEAR.fullmatch(text):
            found = date(int(match[2]), int(match[1]), 1)
        elif match := _YEAR_LAST.fullmatch(text):
            day, month = (match[1], match[3]) if day_first else (match[3], match[1])
            year = datetime.strptime(match[4], "%Y" if len(match[4]) == 4 else "%y").year
            found = date(year, int(month), int(day))
        elif _SHORT_MONTH_YEAR.fullmatch(text):
            found = datetime.strptime(text, "%b-%y").date()
        elif re.search("[A-Za-z]{3}", text):
            # Year 1 stands in for a missing year, and fails the test below.
            found = parser.parse(text, default=datetime(1, 1, 1), dayfirst=True, ignoretz=True).date()
        else:
            return None
    except (ValueError, OverflowError):
        return None
    return found if 1900 < found.year < 2200 else None
