"""From a table of cells, through a mapping, to typed rows in the registry's names."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from operator import add
from pathlib import Path

import pandas as pd

from revalue.errors import InputError
from revalue.fields import VEHICLE, Field
from revalue.reading.dates import DateColumn
from revalue.reading.mapping import Mapping, Source
from revalue.reading.numbers import NumberColumn
from revalue.reading.text import header_key, parse_text

DTYPES = {"number": "float64", "text": "str", "date": "datetime64[s]"}


@dataclass(frozen=True)
class Reading:
    origin: str
    cells: pd.DataFrame
    rows: pd.DataFrame  # only the fields and features that the file has
    unreadable: dict[str, pd.Series]  # by field, the text of each cell that could not be read
    other_headers: list[str]
    absent: dict[str, str]  # by field, the header that the mapping names and the file lacks

    def require(self, needs: Iterable[tuple[str, ...]]) -> None:
        for need in needs:
            if not any(name in self.rows for name in need):
                named = [f"'{self.absent[name]}'" for name in need if name in self.absent]
                dating = " date the file with --as-of," if need == ("date",) else ""
                raise InputError(
                    f"{self.origin} has no column for {' or '.join(need)}"
                    + (f" (the mapping names {' and '.join(named)})" if named else "")
                    + f". Add one,{dating} or give a --mapping that names it; `revalue init` drafts one. "
                    f"Its columns are: {', '.join(map(str, self.cells.columns[:50]))}."
                )


def all_fields(mapping: Mapping, fields: dict[str, Field] = VEHICLE) -> dict[str, Field]:
    numeric = {name: Field(name, "number", "use") for name in mapping.features.numeric}
    return fields | numeric | {name: Field(name, "text", "use") for name in mapping.features.categorical}


def read_rows(cells: pd.DataFrame, mapping: Mapping, origin: str, registry: dict[str, Field] = VEHICLE) -> Reading:
    fields = all_fields(mapping, registry)
    try:
        sources, absent = _locate(cells, mapping, fields)
        parts = {name: _cells_of(source, cells, origin) for name, source in sources.items()}
        parsed = _parse(parts, sources, fields, mapping)
    except InputError as error:
        raise InputError(f"{origin}, {error}") from error
    unreadable = {}
    for name, values in parsed.items():
        if fields[name].kind != "text" and values.hasnans:
            text = reduce(add, [parse_text(part[values.isna()]) for part in parts[name]]).dropna()
            if len(text):
                unreadable[name] = text
    used = {header for source in sources.values() if not source.extract for header in source.columns}
    others = [header for header in cells.columns if str(header) not in used]
    return Reading(origin, cells, pd.DataFrame(parsed, cells.index), unreadable, others, absent)


def _locate(
    cells: pd.DataFrame, mapping: Mapping, fields: dict[str, Field]
) -> tuple[dict[str, Source], dict[str, str]]:
    """Each field's source, with the headers spelt as the file spells them."""
    headers: dict[str, list[str]] = {}
    for header in map(str, cells.columns):
        headers.setdefault(header_key(header), []).append(header)

    def find(wanted: str) -> str | None:
        found = headers.get(header_key(wanted), [])
        found = [header for header in found if header == wanted] or found
        if len(found) > 1:
            raise InputError(f"columns {' and '.join(map(repr, found))} have the same name. Rename or remove one.")
        return found[0] if found else None

    sources, absent = {}, {}
    for name, source in mapping.columns.items():
        found = [find(header) for header in source.columns]
        if None in found:
            absent[name] = source.columns[found.index(None)]
        elif name in fields:
            sources[name] = source.model_copy(update={"columns": tuple(found)})
    # A header that the mapping gives to one field is not also taken for the field of its own name.
    claimed = {header for name in sources if name in VEHICLE for header in sources[name].columns}
    for name in fields:
        if name not in mapping.columns and (own := find(name)) and own not in claimed:
            sources[name] = Source.model_validate(own)
    return {name: sources[name] for name in fields if name in sources}, absent


def _cells_of(source: Source, cells: pd.DataFrame, origin: str) -> list[pd.Series]:
    constant = Path(origin).name.split(".")[0] if source.file_name else source.value
    parts = [cells[header] for header in source.columns] or [pd.Series(constant, cells.index)]
    if source.extract:
        return [parse_text(part).str.extract(source.extract, expand=False) for part in parts]
    return parts


def _parse(
    parts: dict[str, list[pd.Series]], sources: dict[str, Source], fields: dict[str, Field], mapping: Mapping
) -> dict[str, pd.Series]:
    numbers = {
        name: [NumberColumn(part, fields[name], sources[name].unit, sources[name].times) for part in parts[name]]
        for name in parts
        if fields[name].kind == "number"
    }
    dates = {name: DateColumn(parts[name][0]) for name in parts if fields[name].kind == "date"}
    # A column that does not show how it is spelt follows the rest of its file.
    decimal_votes = sum(column.decimal_votes() for columns in numbers.values() for column in columns)
    day_votes = sum(column.day_first_votes() for column in dates.values())
    parsed = {}
    for name in parts:
        if name in numbers:
            terms = [column.parse(mapping.decimal, decimal_votes, mapping.currency) for column in numbers[name]]
            parsed[name] = reduce(add, terms)
        elif name in dates:
            parsed[name] = dates[name].parse(mapping.date_order, day_votes)
        else:
            words = map(parse_text, parts[name])
            parsed[name] = reduce(lambda left, right: (left + " " + right).fillna(left).fillna(right), words)
    return parsed


def with_all_fields(rows: pd.DataFrame, fields: dict[str, Field]) -> pd.DataFrame:
    empty = {
        name: pd.Series(index=rows.index, dtype=DTYPES[field.kind])
        for name, field in fields.items()
        if name not in rows
    }
    return pd.concat([rows, pd.DataFrame(empty, rows.index)], axis=1)
