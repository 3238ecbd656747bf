"""Dates as people write them: `2021-06-28`, `12/7/2009`, `2022年01月`, `03-2019`, `5 Mar 2021`."""

import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property

import pandas as pd
from dateutil import parser
from pandas.api.types import is_datetime64_any_dtype

from revalue.errors import InputError
from revalue.reading.text import distinct_text, spread

_TIME = r"(?:[T ]|, )\d{1,2}:\d\d.*$"
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.年] ?(\d\d?)(?:[-/.月] ?(\d\d?)?[日.]?)?|(\d\d)(\d\d)?|年)?")
_MONTH_YEAR = re.compile(r"(\d\d?)[-/.](\d{4})")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)[-/.] ?(\d{4}|\d\d)")
_SPREADSHEET_SERIAL = re.compile(r"[2-6]\d{4}(?:\.\d+)?")


@dataclass
class DateColumn:
    cells: pd.Series

    @cached_property
    def _split(self) -> tuple[pd.Series, pd.Series]:
        text, positions = distinct_text(self.cells)
        return text.str.replace(_TIME, "", regex=True).str.removesuffix(".0"), positions

    @cached_property
    def _year_last(self) -> list[re.Match[str]]:
        if is_datetime64_any_dtype(self.cells):
            return []
        return [match for text in self._split[0].dropna() if (match := _YEAR_LAST.fullmatch(text))]

    def day_first_votes(self) -> int:
        """Above zero if the cells show that the day comes first, below if the month does."""
        return sum((int(match[1]) > 12) - (int(match[3]) > 12) for match in self._year_last)

    def parse(self, order: str | None, file_votes: int) -> pd.Series:
        if is_datetime64_any_dtype(self.cells):
            return self.cells.dt.tz_localize(None).dt.normalize().astype("datetime64[s]")
        day_first = order == "dmy" if order else self._day_first(file_votes)
        text, positions = self._split
        dates = [_parse(cell, day_first) if isinstance(cell, str) else None for cell in text]
        return spread(pd.Series(dates, dtype="datetime64[s]"), positions)

    def _day_first(self, file_votes: int) -> bool:
        if votes := self.day_first_votes() or file_votes:
            return votes > 0
        # With dots, the day always comes first.
        for match in self._year_last:
            if match[2] != "." and int(match[1]) != int(match[3]):
                raise InputError(
                    f"column '{self.cells.name}': {match[0]} could be day first or month first. "
                    'Set date_order = "dmy" or date_order = "mdy" in the mapping.'
                )
        return True


def _parse(text: str, day_first: bool) -> date | None:
    try:
        if _SPREADSHEET_SERIAL.fullmatch(text):
            return date(1899, 12, 30) + timedelta(int(float(text)))
        if match := _YEAR_FIRST.fullmatch(text):
            found = date(int(match[1]), int(match[2] or match[4] or 1), int(match[3] or match[5] or 1))
        elif match := _MONTH_YEAR.fullmatch(text):
            found = date(int(match[2]), int(match[1]), 1)
        elif match := _YEAR_LAST.fullmatch(text):
            day, month = (match[1], match[3]) if day_first else (match[3], match[1])
            year = datetime.strptime(match[4], "%Y" if len(match[4]) == 4 else "%y").year
            found = date(year, int(month), int(day))
        elif re.search("[A-Za-z]{3}", text):
            # Year 1 stands in for a missing year, and fails the test below.
            found = parser.parse(text, default=datetime(1, 1, 1), dayfirst=True, ignoretz=True).date()
        else:
            return None
    except (ValueError, OverflowError):
        return None
    return found if 1900 < found.year < 2200 else None
