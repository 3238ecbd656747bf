"""What a file says of its units outside the cells: in a header, in a row under it, or in a column of their own."""

import pandas as pd

from revalue.errors import InputError
from revalue.fields import Field
from revalue.reading.mapping import Source
from revalue.reading.text import header_key, header_words, parse_text
from revalue.reading.units import UNITS, currencies, named_currencies

_CURRENCY_HEADERS, _MILEAGE_HEADERS = ("currency", "pricecurrency"), ("mileageunit", "odometerunit")


def names_unit(words: list[str], field: Field) -> bool:
    return bool(named_currencies(words) if field.unit == "money" else UNITS.get(field.unit, {}).keys() & words)


def as_stated(column: pd.Series, cells: pd.DataFrame, field: Field, source: Source, currency: str | None) -> pd.Series:
    """One of `cells`' columns, with another unit or currency written into each cell that the file says is in one."""
    if source.times != 1 or not (field.unit == "money" or field.name == "mileage_km"):
        return column
    if names_unit(words := header_words(str(column.name)), field):
        if currency and field.unit == "money" and currency not in (named := named_currencies(words)):
            raise InputError(
                f"column '{column.name}' is in {named[0]}, but prices here are in {currency}. "
                "Convert it with times in the mapping, or correct its header."
            )
        return column
    wanted = _CURRENCY_HEADERS if field.unit == "money" else _MILEAGE_HEADERS
    places = [place for place, header in enumerate(cells.columns.tolist()) if header_key(header) in wanted]
    if not places:
        return column
    marks = parse_text(cells.iloc[:, places[0]]).str.lower()
    if not (is_other := marks.isin(_others(marks, field, source, currency))).any():
        return column
    text = parse_text(column)
    return column.astype(object).mask(is_other & text.str.fullmatch(r"[\d.,' ]+"), text + " " + marks)


def _others(marks: pd.Series, field: Field, source: Source, currency: str | None) -> list[str]:
    found = marks.value_counts().index
    if field.unit == "km":
        usual = UNITS["km"][source.unit or "km"]
        return [mark for mark in found if UNITS["km"].get(mark, usual) != usual]
    known = [mark for mark in found if currencies(mark)]
    if not currency and len(known) > 1:
        raise InputError(
            f"prices are in both {known[0].upper()} and {known[1].upper()}. Name one as currency in the mapping."
        )
    return [mark for mark in known if currency and currency not in currencies(mark)]


def check_units_row(unreadable: pd.Series, field: Field, source: Source, origin: str, first: object) -> None:
    """A row of units under the header is no car. That it is set aside must not hide what it says."""
    unit = unreadable.iloc[0].lower().strip("()[]").removeprefix("in ") if unreadable.index[0] == first else ""
    if UNITS.get(field.unit, {}).get(unit, 1) != 1 and field.unit != "share" and source.columns and not source.unit:
        raise InputError(
            f"{origin}: the row under the header gives {field.name} in {unit}. "
            f'Say so in the mapping, as in {field.name} = {{ from = "{source.columns[0]}", unit = "{unit}" }}.'
        )
