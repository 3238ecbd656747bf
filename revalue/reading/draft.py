"""Draft a mapping for a file, and say what it leaves open."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import tomlkit
from pandas.api.types import is_list_like

from revalue.errors import InputError
from revalue.fields import BATTERY_SERIES, FIELDS, TRAINING_NEEDS, Asset, Field
from revalue.reading.files import read_file
from revalue.reading.mapping import Mapping
from revalue.reading.numbers import NumberColumn
from revalue.reading.rows import read_rows
from revalue.reading.text import header_key, parse_text
from revalue.reading.units import CURRENCY_SIGNS, MULTIPLIERS, UNITS

Entry = dict[str, Any]  # one field's line under [columns]
_BRACKETS = re.compile(r"[(（\[].*?[)）\]]")
_CURRENCIES = {code.lower(): code for codes in CURRENCY_SIGNS.values() for code in codes}
_CURRENCIES |= {sign: codes[0] for sign, codes in CURRENCY_SIGNS.items() if len(codes) == 1}
_IN_MILES = ("GBP", "USD")
_OTHER_UNITS = {"km": "mi", "kw": "hp", "months": "years"}
LEAST_PRICE, LEAST_KM, MOST_LITRES, MOST_YEARS = 500, 300, 20, 30
_LOST_WITHOUT = {
    "new_price": "the model will learn prices, not RV ratios, unless a catalogue gives them",
    "make": "if each file holds one make and is named after it, add make = { file_name = true }",
    "model": "cars are told apart only by their other fields, and by the columns that you list under [features]",
}


@dataclass(frozen=True)
class Draft:
    text: str
    columns: dict[str, str]
    missing: list[str]
    advice: list[str]


def draft_mapping(
    path: Path,
    encoding: str | None = None,
    sheet: str | None = None,
    rows: int = sys.maxsize,
    asset: Asset = "vehicle",
) -> Draft:
    """From the file's first `rows`."""
    top = {key: given for key, given in (("encoding", encoding), ("sheet", sheet)) if given}
    cells, fields = read_file(path, Mapping.checked(**top).encoding, sheet, rows), FIELDS[asset]
    cells = cells.loc[:, ~cells.columns.duplicated()]
    headers = _match(list(cells.columns), fields)
    entries = {name: _entry(header, fields[name]) for name, header in headers.items()}
    if "price" in headers and (currency := _currency(cells[headers["price"]], fields["price"])):
        top["currency"] = currency
    lists = [header for header, column in cells.items() if any(map(is_list_like, column.head(100)))]
    if len(lists) > 1 and "equipment" in fields:
        entries["equipment"] = {"from": lists, "join": ", "}

    advice = [line for name in headers for line in _review(cells, fields[name], entries[name], top.get("currency"))]
    needs = [need for need in TRAINING_NEEDS[asset] if not headers.keys() & need]
    for need in needs:
        cure = "add it under [columns]" + (", or date the file with --as-of" if need == ("date",) else "")
        advice.append(f"Training needs {' or '.join(need)}, and no column looks like it: {cure}.")
    lacking = [name for name in _LOST_WITHOUT if name in fields and name not in headers]
    advice += [f"No column looks like {name}: {_LOST_WITHOUT[name]}." for name in lacking]
    unused: dict[str, list[str]] = {"numeric": [], "categorical": []}
    for header in cells.columns.difference([*headers.values(), *lists], sort=False):
        unused[_kind(cells[header])].append(header)
    return Draft(_text(top, entries, unused), headers, [" or ".join(need) for need in needs], advice)


def _text(top: dict[str, str], entries: dict[str, Entry], unused: dict[str, list[str]]) -> str:
    lines = [*tomlkit.dumps(top).splitlines(), *['# currency = "EUR"'] * ("currency" not in top)]
    lines += ['# basis = "asking"  # or "auction", "retail"', "", "[columns]"]
    for name, entry in entries.items():
        table = tomlkit.inline_table()
        table.update(entry)
        lines.append(f"{name} = {(table if len(entry) > 1 else tomlkit.item(entry['from'])).as_string()}")
    lines += ["", "[features]", "# List only columns that are known before the sale; others leak the price."]
    for kind, headers in unused.items():
        lines += [f"# Not used: {tomlkit.item(headers).as_string()}"] * bool(headers) + [f"{kind} = []"]
    return "\n".join([*lines, ""])


def _kind(cells: pd.Series) -> str:
    text = parse_text(cells.head(1000)).dropna()
    return "numeric" if pd.to_numeric(text, errors="coerce").count() > 0.9 * len(text) else "categorical"


def _words(header: str) -> list[str]:
    return re.findall(r"[^\W_]+|[£€₩₹]", header.lower())


def _match(headers: list[str], fields: dict[str, Field]) -> dict[str, str]:
    """By the header itself, else by what is left of it without a unit or currency."""
    found: dict[str, str] = {}
    own = {header_key(header): header for header in reversed(headers)}
    # Where a file has both, `serial` is the model line and `model` is its trim.
    if {"serial", "model"} <= own.keys() and "trim" in fields.keys() - own.keys():
        found = {"model": own["serial"], "trim": own["model"]}
    for field in fields.values():
        marks = _CURRENCIES if field.unit == "money" else UNITS.get(field.unit, {})
        keys: dict[str, str] = {}
        for header in reversed(headers):
            bare = _words(_BRACKETS.sub("", header))
            keys |= {"".join(word for word in bare if word not in marks): header, "".join(bare): header}
        keys |= own
        names = (header_key(field.name), *field.aliases.split("|"))
        free = [keys[name] for name in names if name and name in keys and keys[name] not in found.values()]
        if free:
            found.setdefault(field.name, free[0])
    return {name: found[name] for name in fields if name in found}


def _entry(header: str, field: Field) -> Entry:
    """Takes a unit from the header, as in `Mileage (mi)`, `engine_cc` or `报价(万)`. The last one counts: `hp_kW`."""
    entry: Entry = {"from": header}
    units = UNITS.get(field.unit, {})
    if (unit := next((word for word in reversed(_words(header)) if word in units), None)) and units[unit] != 1:
        entry["unit"] = unit
    for word in _words(header):
        if word in MULTIPLIERS and field.kind == "number":
            entry["times"] = int(MULTIPLIERS[word])
    return entry


def _currency(prices: pd.Series, field: Field) -> str | None:
    marks = NumberColumn(prices, field).clues().marks
    named = [*_words(str(prices.name)), *(mark.strip("万千") for mark, _ in marks.most_common(1))]
    return next((_CURRENCIES[word] for word in named if word in _CURRENCIES), None)


def _review(cells: pd.DataFrame, field: Field, entry: Entry, currency: str | None) -> Iterator[str]:
    """What a person should look at in one column. Where its values show their unit, `entry` gets it."""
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
        yield from _review(cells, field, entry, currency)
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
        says_unit = UNITS.get(field.unit, {}).keys() & _words(header)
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
