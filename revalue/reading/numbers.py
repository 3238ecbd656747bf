"""Numbers as people write them: `2万公里`, `214 000 km`, `£30,495`, `1.234,5`."""

from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import is_numeric_dtype

from revalue.errors import InputError
from revalue.fields import Field
from revalue.reading.clues import Clues, witnesses
from revalue.reading.text import distinct, distinct_text, matches, only, replaced
from revalue.reading.units import MULTIPLIERS, UNITS, currencies

_DIGITS = r"[-+]?[.,]?\d(?:[\d.,' ]*\d)?(?:e[-+]?\d+)?"
_CELL = rf"^([^\d.,+-]*?) ?({_DIGITS}) ?(\D*|cm3)$"
_EITHER_WAY = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"
_RESPELT = (('^="(.*)"$', r"\1"), ("’", "'"), ("−", "-"), ("[.,]-", ""), ("^(true|yes)$", "1"), ("^(false|no)$", "0"))
_LARGEST = 1e300


def _valid(decimal: str) -> str:
    group = "," if decimal == "." else r"\."
    whole = rf"\d*|[1-9]\d{{0,2}}(?:(?:[ ']|{group})\d{{2,3}})*(?:[ ']|{group})\d{{3}}"
    return rf"[-+]?(?:{whole})(?:[{decimal}]\d+)?(?:e[-+]?\d+)?"


def _is_number(cell: object) -> bool:
    return abs(cell) < _LARGEST if isinstance(cell, int) else isinstance(cell, float | Decimal | np.integer)


@dataclass
class NumberColumn:
    """One column's cells, split into digits and the mark beside them (a unit or a currency)."""

    cells: pd.Series
    field: Field
    unit: str | None = None
    times: float = 1

    @cached_property
    def _typed(self) -> np.ndarray:
        """Cells that a spreadsheet or data frame holds as numbers: their spelling says nothing."""
        if is_numeric_dtype(self.cells.dtype):
            return self.cells.to_numpy(float, na_value=np.nan)
        if self.cells.dtype == object:
            return np.array([cell if _is_number(cell) else np.nan for cell in self.cells.to_numpy()], float)
        return np.full(len(self.cells), np.nan)

    @cached_property
    def _written(self) -> np.ndarray:
        """The places of the cells that are text."""
        return np.flatnonzero(np.isnan(self._typed) & (not is_numeric_dtype(self.cells.dtype)))

    @cached_property
    def _split(self) -> tuple[pa.Array, pa.Array | None, np.ndarray]:
        """Of the distinct written cells, the digits and any marks; and each written cell's position among them."""
        every = len(self._written) == len(self.cells)
        text, positions = distinct_text(self.cells if every else self.cells.iloc[self._written])
        if not matches(text, r"\d+(\.\d+)?").false_count:
            return text, None, positions
        text = only(replaced(pc.utf8_lower(text), *_RESPELT), _CELL)
        marks = replaced(text, (_CELL, r"\1\3"), ("[ .]", "")).fill_null("")
        return replaced(text, (_CELL, r"\2")), marks, positions

    def clues(self) -> Clues:
        if not len(self._written):
            return Clues()
        digits, marks, positions = self._split
        counts: Counter[str] = Counter({"": len(positions)} if marks is None else {})
        if marks is not None:
            marks, places = distinct(marks)
            counts.update(dict(zip(marks.to_pylist(), np.bincount(places[positions]).tolist(), strict=True)))
        digits = digits.filter(pc.match_substring_regex(digits, "[.,]"))
        if not len(digits):
            return Clues(marks=counts)
        point, comma = (matches(digits, _valid(decimal)) for decimal in ".,")
        return Clues(
            witnesses(digits.filter(pc.and_not(point, comma)).to_pylist()),
            witnesses(digits.filter(pc.and_not(comma, point)).to_pylist()),
            "".join(digits.filter(matches(digits, _EITHER_WAY))[:1].to_pylist()),
            counts,
        )

    def parse(self, decimal: str | None, clues: Clues, file_votes: int, currency: str | None) -> np.ndarray:
        stated = self.times * (UNITS[self.field.unit][self.unit] if self.unit else 1)
        values = self._typed * stated
        if len(self._written):
            digits, marks, positions = self._split
            decimal = decimal or self._decimal(clues, file_votes, stated)
            factors: np.ndarray | float = stated
            if marks is not None or decimal == ",":
                grouping = "[ ',]" if decimal == "." else "[ '.]"
                digits = replaced(only(digits, _valid(decimal)), (grouping, ""), (",", "."))
            if marks is not None:
                marks, places = distinct(marks)
                currency = currency or self._usual_currency(clues)
                factors = np.array([self._factor(mark, currency) for mark in marks.to_pylist()])[places]
            values[self._written] = (digits.cast(pa.float64()).to_numpy(zero_copy_only=False) * factors)[positions]
        if self.field.unit == "share":
            values = np.where(values > 2, values / 100, values)
        # Rounding keeps 4.01 × 10,000 equal to 40,100, so that a row's key does not depend on its unit.
        return np.where(np.abs(values) < _LARGEST, values, np.nan).round(8)

    def _decimal(self, clues: Clues, file_votes: int, stated: float) -> str:
        if clues.votes:
            return "." if clues.votes > 0 else ","
        if not clues.unclear:
            return "."
        mark, other = (".", ",") if "." in clues.unclear else (",", ".")
        if float(clues.unclear.replace(mark, "")) * stated > self.field.high and not any(clues.marks):
            return mark
        # Nobody prices a car, or reads an odometer, to a thousandth, whatever the other columns do.
        is_scaled = stated >= 1000 or any(word in "".join(clues.marks).replace("km", "") for word in MULTIPLIERS)
        usual = "." if file_votes > 0 else ","
        if file_votes and (usual == other or is_scaled or self.field.unit not in ("money", "km")):
            return usual
        if mark == "," and stated < 1000 and not file_votes:
            return other
        raise InputError(
            f"column '{self.cells.name}': {clues.unclear} could have a decimal mark or a thousands mark. "
            'Set decimal = "." or decimal = "," in the mapping.'
        )

    def _usual_currency(self, clues: Clues) -> str | None:
        if self.field.unit != "money":
            return None
        usual = min(clues.marks, key=lambda mark: (-clues.marks[mark], mark))
        return next(iter(currencies(usual.strip("万千"))), None)

    def _factor(self, mark: str, currency: str | None) -> float:
        """What a cell's own mark multiplies it by. It overrides the mapping; an unknown one gives NaN."""
        units = UNITS.get(self.field.unit, {})
        stated_unit = units[self.unit] if self.unit else 1
        for word, multiplier in {"": None, **MULTIPLIERS}.items():
            if word not in mark:
                continue
            rest = mark.replace(word, "", 1)
            if rest in units:
                return (multiplier or 1) * units[rest]
            if not rest or (self.field.unit == "money" and currency in currencies(rest)):
                return (multiplier or self.times) * stated_unit
        # A mapping's own feature has no known unit, so whatever follows its digits is dropped.
        return self.times if self.field.role == "use" and not self.field.bounded else np.nan
