"""A file's cells, under its header, indexed by the row numbers that a spreadsheet shows."""

import csv
import sys
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from zipfile import BadZipFile

import pandas as pd
from pyarrow import ArrowException
from python_calamine import CalamineError

from revalue.errors import InputError
from revalue.reading import formats, limits
from revalue.reading.sources import JSON_LINES, PARQUET, WORKBOOK, ending


def read_file(
    path: Path, encoding: str = "utf-8-sig", sheet: str | None = None, rows: int = sys.maxsize
) -> pd.DataFrame:
    """The whole table, or its first `rows`."""
    chunks, held, count = [], 0, 0
    for chunk in read_chunks(path, encoding, sheet, rows):
        chunks.append(chunk)
        held, count = held + chunk.memory_usage().sum(), count + len(chunk)
        limits.check_size(path, held, limits.MAX_HELD_BYTES, " of cells")
        if count >= rows:
            break
    return stacked(chunks).head(min(rows, count))


def read_chunks(
    path: Path, encoding: str = "utf-8-sig", sheet: str | None = None, rows: int = sys.maxsize
) -> Iterator[pd.DataFrame]:
    """At least one. A column that is empty throughout a chunk may be absent from it."""
    try:
        limits.check_size(path, path.stat().st_size, limits.MAX_FILE_BYTES)
        if ending(path) in PARQUET:
            chunks = formats.parquet(path, rows)
        elif ending(path) in WORKBOOK:
            chunks = formats.workbook(path, sheet)
        elif ending(path) in (*JSON_LINES, ".json"):
            chunks = formats.json_lines(path, encoding, rows)
        else:
            chunks = formats.separated(path, encoding, rows)
        chunk = None
        for chunk in chunks:
            limits.check_cells(path, chunk)
            yield chunk
        if chunk is None:
            raise InputError(f"{path} is empty. It needs a header row and at least one row under it.")
    except InputError:
        raise
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding.removesuffix('-sig')} text. Save it as UTF-8, "
            'or name its encoding in the mapping, as in encoding = "cp1252", or "utf-16" for Unicode text.'
        ) from error
    except (OSError, ValueError, EOFError, csv.Error, zlib.error, BadZipFile, ArrowException, CalamineError) as error:
        cause = getattr(error, "strerror", None) or str(error).strip()
        raise InputError(
            f"Cannot read {path}: {cause}. Give an intact CSV, workbook, Parquet or JSON Lines file."
        ) from error


def stacked(chunks: list[pd.DataFrame]) -> pd.DataFrame:
    columns = all_columns(chunk.columns for chunk in chunks)
    return pd.concat([with_columns(chunk, columns) for chunk in chunks])


def all_columns(headers: Iterable[pd.Index]) -> pd.Index:
    """Every chunk's columns, in the order in which they first come. A name may stand twice."""
    places: dict[tuple[str, int], None] = {}
    for header in headers:
        places |= dict.fromkeys(_numbered(header))
    return pd.Index([name for name, _ in places])


def with_columns(cells: pd.DataFrame, columns: pd.Index) -> pd.DataFrame:
    if cells.columns.equals(columns):
        return cells
    own = dict(zip(_numbered(cells.columns), (column for _, column in cells.items()), strict=True))
    empty = pd.Series(index=cells.index, dtype=object)
    return pd.concat([own.get(key, empty) for key in _numbered(columns)], axis=1).set_axis(columns, axis=1)


def _numbered(header: pd.Index) -> list[tuple[str, int]]:
    names = header.tolist()
    return [(name, names[:place].count(name)) for place, name in enumerate(names)]
