"""Each file format's cells, in chunks."""

import csv
import gzip
import io
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from statistics import median, mode
from typing import IO
from zipfile import is_zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from revalue.errors import InputError
from revalue.reading import limits
from revalue.reading.grids import HEAD_ROWS, under_header

SEPARATORS = ",;\t|"
MIN_TELLING_COLUMNS = 4
_NULLABLE = {
    pa.bool_(): pd.BooleanDtype(),
    **dict.fromkeys((pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.uint8(), pa.uint16()), pd.Int64Dtype()),
    **dict.fromkeys((pa.uint32(), pa.uint64()), pd.UInt64Dtype()),
    **dict.fromkeys((pa.string(), pa.large_string()), pd.StringDtype()),
}


@contextmanager
def _text(path: Path, encoding: str) -> Iterator[IO[str]]:
    with path.open("rb") as packed:
        stream = gzip.open(packed) if path.suffix.lower() == ".gz" else packed  # noqa: SIM115
        yield io.TextIOWrapper(io.BufferedReader(limits.Metered(path, stream, packed)), encoding, newline="")


def separated(path: Path, encoding: str, most: int) -> Iterator[pd.DataFrame]:
    with _text(path, encoding) as stream:
        head = list(islice(filter(str.strip, stream), HEAD_ROWS))
    if not head:
        return
    # With the wrong separator, a whole line is one cell.
    csv.field_size_limit(max(csv.field_size_limit(), sum(map(len, head))))
    widths = {mark: [len(row) for row in csv.reader(head, delimiter=mark)] for mark in SEPARATORS}
    separator = max(SEPARATORS, key=lambda mark: (mode(widths[mark][::-1]), sum(widths[mark])))
    width = max(widths[separator])
    with _text(path, encoding) as stream:
        grids = pd.read_csv(
            stream,
            sep=separator,
            names=range(width + 1),  # at the start of a chunk, pandas cuts a long row short without a word
            dtype="str",
            na_filter=False,
            skip_blank_lines=False,
            chunksize=min(limits.chunk_rows(path, width, median(map(len, head))), most + 2 * HEAD_ROWS),
        )
        for cells in under_header((grid.fillna("") for grid in grids), path):
            _refuse_swallowed_rows(path, cells, separator)
            yield cells


def _refuse_swallowed_rows(path: Path, cells: pd.DataFrame, separator: str) -> None:
    """Two stray quotes make one cell of the rows between them. Prose has fewer separators, with spaces after."""
    for header, column in cells.items() if cells.shape[1] >= MIN_TELLING_COLUMNS else ():
        if len(long := column[column.str.contains("\n", regex=False)]):
            marks, of_rows = long.str.count(re.escape(separator)), long.str.count("\n") * (cells.shape[1] - 1)
            if (swallowed := (marks >= of_rows) & (long.str.count(re.escape(separator) + " ") < marks / 2)).any():
                raise InputError(
                    f"{path}, row {swallowed.idxmax()}: a quote in column '{header}' opens a cell that takes in the "
                    "rows after it. Remove that quote, or double it and quote the cell."
                )


def workbook(path: Path, sheet: str | None) -> Iterator[pd.DataFrame]:
    limits.check_size(path, path.stat().st_size, limits.MAX_WORKBOOK_BYTES)
    if is_zipfile(path):
        limits.check_workbook(path)
    sheets = pd.read_excel(
        path, [sheet] if sheet else None, header=None, dtype=object, na_filter=False, engine="calamine"
    )
    tables = {name: cells for name, cells in sheets.items() if min(cells.shape) > 1}
    if len(tables) > 1:
        raise InputError(
            f"{path} has tables on several sheets ({', '.join(tables)}). "
            f'Name one in the mapping, as in sheet = "{next(iter(tables))}".'
        )
    grid = next(iter((tables or sheets).values()))
    step = limits.chunk_rows(path, grid.shape[1])
    return under_header((grid[start : start + step] for start in range(0, len(grid), step)), path)


def parquet(path: Path, most: int) -> Iterator[pd.DataFrame]:
    with pq.ParquetFile(path, pre_buffer=False) as file:
        schema, done = file.schema_arrow, 0
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        limits.check_size(path, sum(group.total_byte_size for group in groups), limits.MAX_FILE_BYTES, " unpacked")
        # pandas keeps an index of evenly spaced ids in the file's notes alone.
        indexes = (schema.pandas_metadata or {}).get("index_columns", [])
        ids = next((index for index in indexes if isinstance(index, dict) and index["name"]), None)
        row_bytes = sum(head.nbytes / len(head) for head in islice(file.iter_batches(HEAD_ROWS), 1))
        batches = file.iter_batches(min(limits.chunk_rows(path, len(schema), row_bytes), most))
        for batch in batches if file.metadata.num_rows else [schema.empty_table()]:
            cells = batch.to_pandas(types_mapper=_NULLABLE.get)
            if ids:
                cells.index = pd.Index(range(ids["start"], ids["stop"], ids["step"])[done:][: len(cells)])
                cells.index.name = ids["name"]
            cells = cells.reset_index(drop=cells.index.names == [None])
            yield cells.set_axis(cells.index + done + 1)
            done += len(cells)


def json_lines(path: Path, encoding: str, most: int) -> Iterator[pd.DataFrame]:
    """A nested object's keys become columns, as in `engine.power`."""
    records: dict[int, dict[str, object]] = {}
    keys: dict[str, object] = {}
    with _text(path, encoding) as stream:
        for number, line in enumerate(stream, 1):
            if line.strip():
                records[number] = _record(line, f"{path}, line {number}")
                keys |= records[number]
                if len(records) >= min(limits.chunk_rows(path, len(keys), len(line)), most):
                    yield _from_records(records)
                    records = {}
    if records:
        yield _from_records(records)


def _record(line: str, where: str) -> dict[str, object]:
    try:
        found = json.loads(line)
        if isinstance(found, dict):
            return dict(_flat(found))
    except (ValueError, RecursionError):
        pass
    raise InputError(f'{where} is not one JSON object. Give one on each line, as in {{"make": "Kia", "price": 9000}}.')


def _flat(record: dict[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, cell in record.items():
        if isinstance(cell, dict):
            yield from _flat(cell, f"{prefix}{key}.")
        else:
            yield prefix + key, cell


def _from_records(records: dict[int, dict[str, object]]) -> pd.DataFrame:
    return pd.DataFrame(list(records.values()), list(records), dtype=object).convert_dtypes()
