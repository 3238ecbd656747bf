"""What a person should check in one column of a drafted mapping."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from revalue.errors import InputError
from revalue.fields import BATTERY_SERIES, Field
from revalue.reading.mapping import Mapping
from revalue.reading.rows import read_rows
from revalue.reading.stated import names_unit
from revalue.reading.text import header_words, parse_text

Entry = dict[str, Any]  # one field's line under [columns]
_IN_MILES = ("GBP", "USD")
_OTHER_UNITS = {"km": "mi", "kw": "hp", "months": "years"}
LEAST_PRICE, LEAST_KM, MOST_LITRES, MOST_YEARS = 500, 300, 20, 30


def review(cells: pd.DataFrame, field: Field, entry: Entry, currency: str | None) -> Iterator[str]:
    """Where the column's values show their unit, `entry` gets it."""
    name, header = field.name, entry["from"]
    if field.kind == "text":
        return
    try:
        mapping = Mapping.model_validate({"columns": {name: entry}})
        reading = read_rows(cells[[header]], mapping, name, {name: field})
    except InputError as error:
        yield str(error)
        return
    bad = reading.unreadable.get(name, pd.Series(dtype="str"))
    if "extract" not in entry and bad.str.match(r"\d.*\(.*\)$").sum() > reading.rows[name].count():
        entry["extract"] = "^([^(]+)"  # as in 140 kW (190 PS)
        yield from review(cells, field, entry, currency)
        return
    if len(bad):
        yield f"{name}: {len(bad):,} cells of '{header}' are unreadable, as row {bad.index[0]}: '{bad.iloc[0][:60]}'."
    numbers = reading.rows[name].dropna()
    if len(numbers) < len(cells) / 2 and name in ("price", "mileage_km"):
        yield (
            f"{name}: only {len(numbers):,} of {len(cells):,} rows have it in '{header}'. If the others have it in "
            f'another column, write {name} = {{ from = ["{header}", "OTHER"], first = true }}.'
        )
    if field.kind == "number" and len(numbers):
        says_unit = names_unit(header_words(header), field)
        is_bare = not says_unit and not parse_text(cells[header]).str.contains(r"[^\d\s.,]").mean() > 0.5
        yield from _unit_advice(numbers, field, entry, is_bare, currency)


def _unit_advice(numbers: pd.Series, field: Field, entry: Entry, is_bare: bool, currency: str | None) -> Iterator[str]:
    name, header, median = field.name, entry["from"], numbers.median()
    if median < {"money": LEAST_PRICE, "km": LEAST_KM}.get(field.unit, median) and name not in BATTERY_SERIES:
        yield f"{name}: the median of '{header}' is {median:g}. If it is in 10,000s, add times = 10000."
        return
    likely = {
        "cc": field.unit == "l" and median > MOST_LITRES,
        "years": is_bare and name == "age_months" and numbers.max() <= MOST_YEARS,
        "mi": is_bare and field.unit == "km" and currency in _IN_MILES,
    }
    if unit := next((unit for unit, fits in likely.items() if fits), None):
        entry["unit"] = unit
        yield f"{name}: '{header}' looks as if it were in {unit}, and is read so. If it is not, remove that unit."
    elif is_bare and field.unit in _OTHER_UNITS:
        other = _OTHER_UNITS[field.unit]
        yield f"{name}: '{header}' is read as {field.unit}. If it is not, add a unit, as in unit = \"{other}\"."
