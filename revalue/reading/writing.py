"""Write a table as CSV, Parquet or xlsx, whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from pandas.api.types import infer_dtype, is_datetime64_any_dtype

from revalue.errors import InputError

ENDINGS = (".csv", ".csv.gz", ".parquet", ".xlsx")
XLSX_MAX_ROWS = 1_048_575
_PLAIN_NUMBER = r"-?(0|[1-9]\d{0,14})(\.\d+)?|"
_FORMULA = r"^([=@\t\r]|[-+][\d.,]*[^\d.,])"
_SCIENTIFIC = r"[-+][\d.]+[eE][-+]?\d+"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write to, which then takes the place of `path` in one step."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield draft
        with draft.open("rb+") as stream:
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def check_ending(path: Path, endings: tuple[str, ...] = ENDINGS) -> None:
    if path.is_dir() or not path.name.lower().endswith(endings):
        raise InputError(f"Cannot write {path}: give a file name that ends in one of {', '.join(endings)}.")


def write_table(table: pd.DataFrame, path: Path) -> None:
    check_ending(path)
    ending = path.suffix.lower()
    if ending == ".xlsx" and len(table) > XLSX_MAX_ROWS:
        raise InputError(f"{len(table):,} rows do not fit in {path}. Write .csv or .parquet instead.")
    if ending == ".parquet" and table.columns.has_duplicates:
        raise InputError(f"Parquet cannot hold two columns named '{table.columns[table.columns.duplicated()][0]}'.")
    convert = _typed if ending in (".parquet", ".xlsx") else _inert
    columns = [convert(table.iloc[:, place]) for place in range(table.shape[1])]
    table = pd.concat(columns, axis=1)
    with replacing(path) as draft:
        if ending == ".parquet":
            table.to_parquet(draft, index=False)
        elif ending == ".xlsx":
            _write_sheet(table, draft)
        else:
            table.to_csv(draft, index=False, header=list(_inert(table.columns.to_series().astype("str"))))


def _inert(cells: pd.Series) -> pd.Series:
    """A spreadsheet would run a CSV cell that starts like a formula; an apostrophe keeps it text."""
    if cells.dtype.kind == "f" and (cells.dropna() % 1 == 0).all() and not cells.abs().max() > 2**53:
        return cells.astype("Int64")  # a model year is 2019, not 2019.0
    if cells.dtype.kind in "biufM":
        return cells
    text = cells.astype("str")
    risky = text.str.match(_FORMULA)
    if risky.any():
        return text.mask(risky & ~text.str.fullmatch(_SCIENTIFIC), "'" + text)
    return text


def _typed(cells: pd.Series) -> pd.Series:
    """Columns from a CSV arrive as text. Those that hold only plain numbers go out as numbers."""
    if (
        cells.dtype == object
        and infer_dtype(cells).startswith("mixed")
        and not cells.map(pd.api.types.is_list_like).any()
    ):
        cells = cells.astype("str")
    if cells.dtype == "str" and (cells.fillna("") != "").any() and cells.dropna().str.fullmatch(_PLAIN_NUMBER).all():
        return pd.to_numeric(cells)
    return cells


def _write_sheet(table: pd.DataFrame, path: Path) -> None:
    table = table.apply(lambda cells: cells.dt.tz_localize(None) if is_datetime64_any_dtype(cells) else cells)
    options = {"options": {"strings_to_formulas": False, "strings_to_urls": False}}
    with pd.ExcelWriter(path, "xlsxwriter", datetime_format="yyyy-mm-dd", engine_kwargs=options) as book:
        table.to_excel(book, index=False, freeze_panes=(1, 0))
        book.sheets["Sheet1"].set_column(0, table.shape[1] - 1, 14)
