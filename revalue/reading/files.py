"""A file's cells, under its header, indexed by the row numbers that a spreadsheet shows."""

import csv
import gzip
import zlib
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from statistics import median, mode
from zipfile import BadZipFile

import pandas as pd
from python_calamine import CalamineError

from revalue.errors import InputError

HEAD_ROWS = 100
MAX_COLUMNS = 2000
SEPARATORS = ",;\t|"


def read_file(path: Path, encoding: str = "utf-8-sig", sheet: str | None = None) -> pd.DataFrame:
    try:
        match path.suffix.lower():
            case ".parquet" | ".pq":
                table = pd.read_parquet(path, dtype_backend="numpy_nullable")
                table = table.reset_index(drop=table.index.names == [None])
                return table.set_axis(table.index + 1)
            case ".xlsx" | ".xlsm" | ".xls":
                return _under_header(_sheet_cells(path, sheet), path)
            case _:
                return _under_header(_text_cells(path, encoding), path)
    except InputError:
        raise
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding.removesuffix('-sig')} text. Save it as UTF-8, "
            'or name its encoding in the mapping, as in encoding = "cp1252".'
        ) from error
    except (OSError, ValueError, EOFError, csv.Error, zlib.error, BadZipFile, CalamineError) as error:
        cause = getattr(error, "strerror", None) or str(error).strip()
        raise InputError(f"Cannot read {path}: {cause}. Give an intact CSV, xlsx or Parquet file.") from error


def _sheet_cells(path: Path, sheet: str | None) -> pd.DataFrame:
    sheets = pd.read_excel(
        path, [sheet] if sheet else None, header=None, dtype=object, na_filter=False, engine="calamine"
    )
    tables = {name: cells for name, cells in sheets.items() if min(cells.shape) > 1}
    if len(tables) > 1:
        raise InputError(
            f"{path} has tables on several sheets ({', '.join(tables)}). "
            f'Name one in the mapping, as in sheet = "{next(iter(tables))}".'
        )
    return next(iter((tables or sheets).values()))


def _text_cells(path: Path, encoding: str) -> pd.DataFrame:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding=encoding, newline="") as stream:
        head = list(islice(filter(str.strip, stream), HEAD_ROWS))
        if not head:
            return pd.DataFrame()
        widths = {mark: [len(row) for row in csv.reader(head, delimiter=mark)] for mark in SEPARATORS}
        separator = max(SEPARATORS, key=lambda mark: (mode(widths[mark][::-1]), sum(widths[mark])))
        width = max(widths[separator])
        if width > MAX_COLUMNS:
            raise InputError(f"{path} has {width:,} columns; the limit is {MAX_COLUMNS:,}.")
        stream.seek(0)
        cells = pd.read_csv(
            stream, sep=separator, names=range(width), dtype="str", na_filter=False, skip_blank_lines=False
        )
    return cells.fillna("")


def _header_position(filled: Sequence[int]) -> int:
    """Titles and notes above a table fill fewer cells than its rows do."""
    typical = median([count for count in filled if count > 1] or [1])
    return next(row for row, count in enumerate(filled) if count > typical * 2 / 3)


def _under_header(cells: pd.DataFrame, path: Path) -> pd.DataFrame:
    filled = cells.apply(lambda column: column.astype("str").str.strip() != "")
    counts = filled.sum(axis=1)
    cells = cells[counts > 0]
    if cells.empty:
        raise InputError(f"{path} is empty. It needs a header row and at least one row under it.")
    position = _header_position(counts[counts > 0].head(HEAD_ROWS).tolist())
    header, body = cells.iloc[position].astype("str").str.strip(), cells.iloc[position + 1 :]
    # A comma inside an unquoted cell pushes the rest of its row into the wrong columns.
    overflow = filled.loc[body.index, header[header != ""].index[-1] + 1 :].any(axis=1)
    if overflow.any():
        raise InputError(
            f"{path}, row {overflow.idxmax() + 1} has more cells than the header. "
            "Quote any cell that holds the separator, or give the extra column a name."
        )
    used = (header != "") | filled.loc[body.index].any()
    names = [name or f"column_{number + 1}" for number, name in header[used].items()]
    return body.loc[:, used].set_axis(names, axis=1).set_axis(body.index + 1)
