"""From a table of cells, through a mapping, to typed rows in the registry's names."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, reduce
from operator import add
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from revalue.errors import InputError
from revalue.fields import VEHICLE, Field, Kind
from revalue.reading.clues import Clues
from revalue.reading.dates import DateColumn
from revalue.reading.mapping import Mapping, Source
from revalue.reading.numbers import NumberColumn
from revalue.reading.stated import as_stated, check_units_row
from revalue.reading.text import header_key, parse_text, tidy_text

DTYPES = {"number": "float64", "text": "str", "date": "datetime64[s]"}
Columns = list[NumberColumn | DateColumn]  # a field's parts; none if it is text
FileClues = dict[tuple[str, int], Clues]  # by field and part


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


def read_rows(
    cells: pd.DataFrame,
    mapping: Mapping,
    origin: str,
    registry: dict[str, Field] = VEHICLE,
    clues: FileClues | None = None,
) -> Reading:
    """`clues` are the whole file's, where `cells` are only a part of it."""
    fields = all_fields(mapping, registry)
    with _blaming(origin):
        sources, absent = _locate(cells, mapping, fields)
        parts = _parts(cells, sources, fields, mapping.currency, origin)
        columns = {name: _columns(parts[name], source, fields[name]) for name, source in sources.items()}
        parsed = _parse(columns, sources, _clues(columns) if clues is None else clues, mapping)
    unreadable = {}
    for name, values in parsed.items():
        gaps = np.isnan(values)
        if gaps.any() and any(part.notna().to_numpy()[gaps].any() for part in parts[name]):
            texts = [parse_text(part[gaps]) for part in parts[name]]
            text = reduce(pd.Series.fillna if sources[name].first else add, texts).dropna()
            if len(text):
                unreadable[name] = text
                check_units_row(text, fields[name], sources[name], origin, cells.index[0])
    used = {header for source in sources.values() if not source.extract for header in source.columns}
    others = [header for header in cells.columns if str(header) not in used]
    rows = {name: parsed[name] if name in parsed else _joined(parts[name], sources[name]) for name in sources}
    return Reading(origin, cells, pd.DataFrame(rows, cells.index, copy=False), unreadable, others, absent)


def find_clues(cells: pd.DataFrame, mapping: Mapping, origin: str, registry: dict[str, Field]) -> FileClues:
    fields = all_fields(mapping, registry)
    with _blaming(origin):
        sources = _locate(cells, mapping, fields)[0]
        parts = _parts(cells, sources, fields, mapping.currency, origin)
        return _clues({name: _columns(parts[name], source, fields[name]) for name, source in sources.items()})


@contextmanager
def _blaming(origin: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{origin}, {error}") from error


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
    claimed = {header for name in sources if name not in mapping.features.names for header in sources[name].columns}
    for name in fields:
        if name not in mapping.columns and (own := find(name)) and own not in claimed:
            sources[name] = Source.model_validate(own)
    return {name: sources[name] for name in fields if name in sources}, absent


def _parts(
    cells: pd.DataFrame, sources: dict[str, Source], fields: dict[str, Field], currency: str | None, origin: str
) -> dict[str, list[pd.Series]]:
    return {
        name: [as_stated(part, cells, fields[name], source, currency) for part in _cells_of(source, cells, origin)]
        for name, source in sources.items()
    }


def _cells_of(source: Source, cells: pd.DataFrame, origin: str) -> list[pd.Series]:
    constant = Path(origin).name.split(".")[0] if source.file_name else source.value
    parts = [cells[header] for header in source.columns] or [pd.Series(constant, cells.index)]
    if source.extract:
        return [parse_text(part).str.extract(source.extract, expand=False) for part in parts]
    return parts


def _columns(parts: list[pd.Series], source: Source, field: Field) -> Columns:
    if field.kind == "number":
        return [NumberColumn(part, field, source.unit, source.times) for part in parts]
    return list(map(DateColumn, parts if source.first else parts[:1])) if field.kind == "date" else []


def _clues(columns: dict[str, Columns]) -> FileClues:
    return {(name, place): part.clues() for name in columns for place, part in enumerate(columns[name])}


def _parse(
    columns: dict[str, Columns], sources: dict[str, Source], clues: FileClues, mapping: Mapping
) -> dict[str, np.ndarray]:
    # A column that does not show how it is spelt follows the rest of its file.
    votes: Counter[type] = Counter()
    for (name, place), found in clues.items():
        votes[type(columns[name][place])] += found.votes

    def parse(column: NumberColumn | DateColumn, own: Clues) -> np.ndarray:
        if isinstance(column, DateColumn):
            return column.parse(mapping.date_order, own, votes[DateColumn])
        return column.parse(mapping.decimal, own, votes[NumberColumn], mapping.currency)

    return {
        name: reduce(
            _first if sources[name].first else add,
            [parse(column, clues.get((name, place), Clues())) for place, column in enumerate(terms)],
        )
        for name, terms in columns.items()
        if terms
    }


def _first(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(left), right, left)


def _joined(parts: list[pd.Series], source: Source) -> ExtensionArray:
    def join(left: ExtensionArray, right: ExtensionArray) -> ExtensionArray:
        return (left if source.first else left + source.join + right).fillna(left).fillna(right)

    return reduce(join, map(tidy_text, parts))


def with_all_fields(rows: pd.DataFrame, fields: dict[str, Field], **texts: str) -> pd.DataFrame:
    """The fields that `rows` lack are empty, or hold the text given."""
    absent = tuple((name, field.kind, texts.get(name)) for name, field in fields.items() if name not in rows.columns)
    return pd.concat([rows, _empty_row(absent).take(np.zeros(len(rows), int)).set_axis(rows.index)], axis=1)


@lru_cache
def _empty_row(fields: tuple[tuple[str, Kind, str | None], ...]) -> pd.DataFrame:
    """Kept, since making its columns takes a tenth of the time to value one car."""
    return pd.DataFrame({name: pd.Series([text], dtype=DTYPES[kind]) for name, kind, text in fields}, [0])
