"""Draft a mapping for a file, and say what it leaves open."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import tomlkit
from pandas.api.types import is_list_like

from revalue.fields import FIELDS, TRAINING_NEEDS, Asset, Field
from revalue.reading.advice import Entry, review
from revalue.reading.files import read_file
from revalue.reading.mapping import Mapping
from revalue.reading.numbers import NumberColumn
from revalue.reading.stated import names_unit
from revalue.reading.text import header_key, header_words, parse_text
from revalue.reading.units import MULTIPLIERS, UNITS, named_currencies

_BRACKETS = re.compile(r"[(（\[].*?[)）\]]")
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

    advice = [line for name in headers for line in review(cells, fields[name], entries[name], top.get("currency"))]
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


def _match(headers: list[str], fields: dict[str, Field]) -> dict[str, str]:
    """By the header itself, else by what is left of it without a unit or currency."""
    found: dict[str, str] = {}
    own = {header_key(header): header for header in reversed(headers)}
    # Where a file has both, `serial` is the model line and `model` is its trim.
    if {"serial", "model"} <= own.keys() and "trim" in fields.keys() - own.keys():
        found = {"model": own["serial"], "trim": own["model"]}
    for field in fields.values():
        keys: dict[str, str] = {}
        for header in reversed(headers):
            bare = header_words(_BRACKETS.sub("", header))
            keys |= {"".join(word for word in bare if not names_unit([word], field)): header, "".join(bare): header}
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
    if (unit := next((word for word in reversed(header_words(header)) if word in units), None)) and units[unit] != 1:
        entry["unit"] = unit
    for word in header_words(header):
        if word in MULTIPLIERS and field.kind == "number":
            entry["times"] = int(MULTIPLIERS[word])
    return entry


def _currency(prices: pd.Series, field: Field) -> str | None:
    marks = NumberColumn(prices, field).clues().marks
    usual = [mark.strip("万千") for mark, _ in marks.most_common(1)]
    named = (named_currencies([word]) for word in (*header_words(str(prices.name)), *usual))
    return next((codes[0] for codes in named if len(codes) == 1), None)
