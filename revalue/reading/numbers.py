"""Numbers as people write them: `2万公里`, `214 000 km`, `£30,495`, `1.234,5`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from revalue.errors import InputError
from revalue.fields import Field
from revalue.reading.text import distinct_text, spread
from revalue.reading.units import MULTIPLIERS, UNITS, currencies

_DIGITS = r"[-+]?[.,]?\d(?:[\d.,' ]*\d)?(?:e[-+]?\d+)?"
_CELL = rf"^([^\d.,+-]*?) ?({_DIGITS}) ?(\D*|cm3)$"
_EITHER_WAY = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"


def _valid(decimal: str) -> str:
    group = "," if decimal == "." else r"\."
    whole = rf"\d*|[1-9]\d{{0,2}}(?:(?:[ ']|{group})\d{{2,3}})*(?:[ ']|{group})\d{{3}}"
    return rf"[-+]?(?:{whole})(?:[{decimal}]\d+)?(?:e[-+]?\d+)?"


@dataclass
class NumberColumn:
    """One column's cells, split into digits and the mark beside them (a unit or a currency)."""

    cells: pd.Series
    field: Field
    unit: str | None = None
    times: float = 1

    @cached_property
    def _split(self) -> tuple[pd.Series, pd.Series, pd.Series]:
        text, positions = distinct_text(self.cells)
        text = text.str.lower().str.replace("’", "'").str.replace("−", "-").str.replace(r"[.,]-", "", regex=True)
        text = text.replace({"true": "1", "false": "0", "yes": "1", "no": "0"})
        text = text.where(text.str.fullmatch(_CELL))
        marks = text.str.replace(_CELL, r"\1\3", regex=True).str.replace(r"[ .]", "", regex=True)
        return text.str.replace(_CELL, r"\2", regex=True), marks.fillna(""), positions

    @cached_property
    def _typed(self) -> pd.Series:
        """Cells that a spreadsheet or data frame holds as numbers: their spelling says nothing."""
        if is_numeric_dtype(self.cells):
            return self.cells.astype(float)
        if self.cells.dtype == object:
            return self.cells.map(lambda cell: cell if isinstance(cell, int | float) else np.nan).astype(float)
        return pd.Series(np.nan, self.cells.index)

    @cached_property
    def _written(self) -> pd.Series:
        """The distinct digits of the cells that were text."""
        if is_numeric_dtype(self.cells):
            return pd.Series(dtype="str")
        digits, _, positions = self._split
        return digits.take(positions[self._typed.isna()].unique()).dropna()

    def decimal_votes(self) -> int:
        """Above zero if the cells show a decimal point, below if a decimal comma."""
        return int(self._written.str.fullmatch(_valid(".")).sum() - self._written.str.fullmatch(_valid(",")).sum())

    def parse(self, decimal: str | None, file_votes: int, currency: str | None) -> pd.Series:
        stated = self.times * (UNITS[self.field.unit][self.unit] if self.unit else 1)
        if is_numeric_dtype(self.cells):
            values = self._typed * stated
        else:
            digits, marks, positions = self._split
            decimal = decimal or self._decimal(file_votes, stated)
            plain = digits.where(digits.str.fullmatch(_valid(decimal)))
            plain = plain.str.replace("[ ',]" if decimal == "." else "[ '.]", "", regex=True).str.replace(",", ".")
            currency = currency or self._usual_currency()
            factors = marks.map({mark: self._factor(mark, currency) for mark in marks.unique()}).astype(float)
            numbers = plain.astype("float64[pyarrow]").astype(float)
            values = (self._typed * stated).fillna(spread(numbers * factors, positions))
        if self.field.unit == "share":
            values = values.mask(values > 2, values / 100)
        # Rounding keeps 4.01 × 10,000 equal to 40,100, so that a row's key does not depend on its unit.
        return values.where(np.isfinite(values)).round(8)

    def _decimal(self, file_votes: int, stated: float) -> str:
        if votes := self.decimal_votes():
            return "." if votes > 0 else ","
        unclear = self._written[self._written.str.fullmatch(_EITHER_WAY)]
        if unclear.empty:
            return "."
        example = unclear.iloc[0]
        mark, other = (".", ",") if "." in example else (",", ".")
        grouped = float(example.replace(mark, "")) * stated
        if grouped > self.field.high and not self._split[1].any():
            return mark
        if file_votes:
            return "." if file_votes > 0 else ","
        if mark == "," and stated < 1000:  # nobody prices a car, or reads an odometer, to a thousandth
            return other
        raise InputError(
            f"column '{self.cells.name}': {example} could have a decimal mark or a thousands mark. "
            'Set decimal = "." or decimal = "," in the mapping.'
        )

    def _usual_currency(self) -> str | None:
        if self.field.unit != "money" or self.cells.empty:
            return None
        _, marks, positions = self._split
        usual = spread(marks, positions).mode().iloc[0].strip("万千")
        return next(iter(currencies(usual)), None)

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
