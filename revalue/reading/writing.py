"""Write a table as CSV, Parquet or xlsx, whole or not at all."""

import gzip
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from revalue.disk import replacing
from revalue.errors import InputError
from revalue.reading.columns import typed
from revalue.reading.limits import CHUNK_ROWS
from revalue.reading.text import as_arrow, matches, replaced

ENDINGS = (".csv", ".csv.gz", ".parquet", ".xlsx")
XLSX_MAX_ROWS, XLSX_MAX_LENGTH = 1_048_575, 32_767
_FORMULA = r"^([=@\t\r]|[-+][\d.,]*[^\d.,])"
_SCIENTIFIC = r"[-+][\d.]+[eE][-+]?\d+"
_TEXT = pa.large_string()


def check_ending(path: Path, endings: tuple[str, ...] = ENDINGS) -> None:
    if path.is_dir() or not path.name.lower().endswith(endings):
        raise InputError(f"Cannot write {path}: give a file name that ends in one of {', '.join(endings)}.")


def check_output(out: Path, *inputs: Path | None) -> None:
    check_ending(out)
    if out.resolve() in [path.resolve() for path in inputs if path]:
        raise InputError(f"{out} is also an input. Give another name, so that it is not overwritten.")


def check_room(path: Path, rows: int) -> None:
    if path.suffix.lower() == ".xlsx" and rows > XLSX_MAX_ROWS:
        raise InputError(f"{rows:,} rows do not fit in {path}. Write .csv or .parquet instead.")


def write_table(table: pd.DataFrame, path: Path) -> None:
    check_room(path, len(table))
    write_chunks((table.iloc[start : start + CHUNK_ROWS] for start in range(0, len(table) or 1, CHUNK_ROWS)), path)


def write_chunks(chunks: Iterable[pd.DataFrame], path: Path) -> None:
    """There is at least one chunk, and all have the same columns."""
    check_ending(path)
    with replacing(path) as draft:
        if path.suffix.lower() == ".parquet":
            _write_parquet(typed(chunks, path), draft)
        elif path.suffix.lower() == ".xlsx":
            _write_sheet(typed(chunks, path), draft, path)
        else:
            _write_csv(chunks, draft)


def _write_csv(chunks: Iterable[pd.DataFrame], path: Path) -> None:
    """Lines are put together in Arrow, six times as fast as pandas writes them."""
    comma, newline, nothing = (pa.scalar(text, _TEXT) for text in (",", "\n", ""))
    with gzip.open(path, "wb", 4) if path.suffix.lower() == ".gz" else path.open("wb") as stream:
        for place, chunk in enumerate(chunks):
            if place == 0:
                stream.write((",".join(_csv_cells(chunk.columns.to_series()).to_pylist()) + "\n").encode())
            lines = pc.binary_join_element_wise(*(_csv_cells(cells) for _, cells in chunk.items()), comma)
            lines = pc.binary_join_element_wise(lines, nothing, newline)
            stream.write(pc.binary_join(pa.LargeListArray.from_arrays([0, len(lines)], lines), nothing)[0].as_buffer())


def _csv_cells(cells: pd.Series) -> pa.Array:
    if cells.dtype.kind == "f":
        numbers = pa.array(cells.to_numpy(na_value=np.nan), from_pandas=True)
        whole = pc.and_(pc.equal(pc.floor(numbers), numbers), pc.less(pc.abs(numbers), 2.0**53))
        text = numbers.cast(_TEXT)
        if pc.match_substring(text, "e+").true_count:  # a long id is written out
            text = pc.if_else(whole, numbers.cast(pa.int64(), safe=False).cast(_TEXT), text)
    elif cells.dtype.kind in "biuM":
        places, found = pd.factorize(cells, use_na_sentinel=False)
        text = replaced(as_arrow(found.astype("str")), (r" 00:00:00(\.0+)?$", "")).take(places)
    else:
        text = as_arrow(cells.astype("str"))
        if pc.match_substring_regex(text, r'^[-+=@\t]|[",\r\n]').true_count:
            # A spreadsheet would run a cell that starts like a formula; an apostrophe keeps it text.
            text = pc.if_else(matches(text, _SCIENTIFIC), text, replaced(text, (_FORMULA, r"'\1")))
            text = replaced(text, ('"', '""'), (r'(?s)^.*[",\r\n].*$', r'"\0"'))
    return text.fill_null("")


def _write_parquet(tables: Iterator[pa.Table], path: Path) -> None:
    first = next(tables)
    names = pd.Index(first.column_names)
    if names.has_duplicates:
        raise InputError(f"Parquet cannot hold two columns named '{names[names.duplicated()][0]}'. Rename one.")
    with pq.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def _write_sheet(tables: Iterator[pa.Table], draft: Path, path: Path) -> None:
    import xlsxwriter

    options = dict.fromkeys(("constant_memory", "remove_timezone", "nan_inf_to_errors"), True)
    options |= dict.fromkeys(("strings_to_formulas", "strings_to_urls"), False)
    with xlsxwriter.Workbook(draft, options | {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet, number = book.add_worksheet(), 0
        sheet.freeze_panes(1, 0)
        for table in tables:
            if not number:
                sheet.set_column(0, table.num_columns - 1, 14)
                sheet.write_row(0, 0, table.column_names)
            check_room(path, number + len(table))
            for row in zip(*map(_sheet_cells, table.columns), strict=True):
                number += 1
                if sheet.write_row(number, 0, row):
                    raise InputError(
                        f"Row {number + 1:,} has a cell of over {XLSX_MAX_LENGTH:,} characters, which does not fit "
                        f"in {path}. Write .csv or .parquet instead."
                    )


def _sheet_cells(column: pa.ChunkedArray) -> list[object]:
    cells = column.to_pylist()
    if pa.types.is_nested(column.type) or pa.types.is_binary(column.type):
        return [cell if cell is None else str(cell) for cell in cells]
    # A spreadsheet keeps 15 digits, so a longer id stays text.
    is_long = pa.types.is_integer(column.type) and any(cell and abs(cell) >= 10**15 for cell in cells)
    return [cell and str(cell) for cell in cells] if is_long else cells
