"""Draft a mapping for a file, and say what it leaves open."""

import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import tomlkit

from revalue.errors import InputError
from revalue.fields import NEEDED_TO_TRAIN, VEHICLE, Field
from revalue.reading.files import read_file
from revalue.reading.mapping import Mapping
from revalue.reading.rows import read_rows
from revalue.reading.text import header_key, parse_text
from revalue.reading.units import MULTIPLIERS, UNITS

_BRACKETS = re.compile(r"[(（\[].*?[)）\]]")
# By unit: a median below or above these suggests another unit.
_USUAL_MEDIANS = {"money": (500, None), "km": (300, None), "l": (None, 20)}
_LOST_WITHOUT = {
    "new_price": "the model will learn prices, not RV ratios",
    "make": "cars are told apart by their other columns only",
    "model": "cars are told apart by their other columns only",
}


@dataclass(frozen=True)
class Draft:
    text: str
    columns: dict[str, str]
    missing: list[str]
    advice: list[str]


def draft_mapping(path: Path) -> Draft:
    cells = read_file(path)
    headers = _match([str(header) for header in cells.columns])
    sources = {name: _source(header, VEHICLE[name]) for name, header in headers.items()}
    advice = [line for name in headers for line in _doubts(cells, name, sources[name])]
    needs = [need for need in NEEDED_TO_TRAIN if not headers.keys() & need]
    for need in needs:
        cure = "add it under [columns]" + (", or date the file with --as-of" if need == ("date",) else "")
        advice.append(f"Training needs {' or '.join(need)}, and no column looks like it: {cure}.")
    advice += [f"No column looks like {name}: {loss}." for name, loss in _LOST_WITHOUT.items() if name not in headers]

    lines = ['# currency = "EUR"', '# basis = "asking"  # or "auction", "retail"', "", "[columns]"]
    for name, source in sources.items():
        table = tomlkit.inline_table()
        table.update(source)
        lines.append(f"{name} = {(table if len(source) > 1 else tomlkit.item(source['from'])).as_string()}")
    others = [str(header) for header in cells.columns if header not in headers.values()]
    lines += ["", "[features]", "# List only columns that are known before the sale; others leak the price."]
    lines += [f"# Not used: {tomlkit.item(others).as_string()}", "numeric = []", "categorical = []", ""]
    return Draft("\n".join(lines), headers, [" or ".join(need) for need in needs], advice)


def _match(headers: list[str]) -> dict[str, str]:
    keys = {header_key(_BRACKETS.sub("", header)): header for header in reversed(headers)}
    keys |= {header_key(header): header for header in reversed(headers)}
    # Where a file has both, `serial` is the model line and `model` is its trim.
    found = {"model": keys["serial"], "trim": keys["model"]} if {"serial", "model"} <= keys.keys() - {"trim"} else {}
    for field in VEHICLE.values():
        names = (header_key(field.name), *field.aliases.split("|"))
        free = [keys[name] for name in names if name and name in keys and keys[name] not in found.values()]
        if free:
            found.setdefault(field.name, free[0])
    return {name: found[name] for name in VEHICLE if name in found}


def _source(header: str, field: Field) -> dict[str, str | float]:
    """Takes a unit from the header, as in `Mileage (mi)`, `engine_cc` or `报价(万)`."""
    words = re.split(r"[\W_]+", header.lower())
    source: dict[str, str | float] = {"from": header}
    units = UNITS.get(field.unit, {})
    for word in words:
        if word in units and units[word] != 1:
            source["unit"] = word
        if word in MULTIPLIERS and field.kind == "number":
            source["times"] = int(MULTIPLIERS[word])
    return source


def _doubts(cells: pd.DataFrame, name: str, source: dict[str, str | float]) -> list[str]:
    header, field = source["from"], VEHICLE[name]
    if field.kind == "text":
        return []
    try:
        reading = read_rows(cells[[header]], Mapping.model_validate({"columns": {name: source}}), name)
    except InputError as error:
        return [str(error)]
    doubts = []
    if name in reading.unreadable:
        bad = reading.unreadable[name]
        doubts.append(
            f"{name}: {len(bad):,} cells of '{header}' are unreadable, as row {bad.index[0]}: '{bad.iloc[0]}'."
        )
    if field.kind == "number" and reading.rows[name].notna().any():
        median, (least, most) = reading.rows[name].median(), _USUAL_MEDIANS.get(field.unit, (None, None))
        bare = "unit" not in source and not parse_text(cells[header]).str.contains(r"[^\d\s.,]").mean() > 0.5
        if least and median < least:
            doubts.append(f"{name}: the median of '{header}' is {median:g}. If it is in 10,000s, add times = 10000.")
        elif most and median > most:
            doubts.append(f"{name}: the median of '{header}' is {median:g}. If it is in cc, add unit = \"cc\".")
        elif bare and field.unit in ("km", "kw", "months") and header_key(header) != header_key(name):
            other = {"km": "mi", "kw": "hp", "months": "years"}[field.unit]
            doubts.append(
                f"{name}: '{header}' is read as {field.unit}. If it is not, add a unit, as in unit = \"{other}\"."
            )
    return doubts
