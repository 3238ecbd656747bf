"""How large a file may be. Each limit lies well above real use, and is checked before the memory is spent."""

import io
import re
from pathlib import Path
from zipfile import ZipFile

import pandas as pd

from revalue.errors import InputError

MIB = 2**20
MAX_FILE_BYTES = 16_384 * MIB  # packed or unpacked
MAX_HELD_BYTES = 4096 * MIB  # of a table that is read whole
MAX_WORKBOOK_BYTES = 1024 * MIB  # unpacked
MAX_SHEET_CELLS = 50_000_000
MAX_CELLS_A_FILLED_ONE = 100
MAX_PACKING = 250
MAX_COLUMNS = 2000
MAX_LINE_BYTES = 4 * MIB
MAX_CELL_LENGTH = 131_072
CHUNK_ROWS, CHUNK_CELLS, CHUNK_BYTES = 100_000, 2_000_000, 64 * MIB
_FILLED_CELL = re.compile(rb'c r="([A-Z]{1,3})(\d+)"[^>/]*>')
_ZERO_FORMULA = re.compile(rb'<f>[^<"]*</f><v>0</v>')


def check(path: Path, count: float, limit: float, what: str, cure: str) -> None:
    if count > limit:
        raise InputError(f"{path} is past the limit of {limit:,.0f} {what}. {cure}.")


def check_size(path: Path, size: int, limit: int, what: str = "") -> None:
    check(path, size / MIB, limit / MIB, f"MiB{what}", "Split it into several files")


def chunk_rows(path: Path, columns: int, row_bytes: float = 0) -> int:
    check(path, columns, MAX_COLUMNS, "columns", "Leave out those that are not needed")
    return min(CHUNK_ROWS, CHUNK_CELLS // max(columns, 1), int(CHUNK_BYTES / (row_bytes + 1)) + 1)


def check_cells(path: Path, cells: pd.DataFrame) -> None:
    for header, column in cells.items():
        if column.dtype == object:
            column = column.loc[[isinstance(cell, str) for cell in column.to_numpy()]].astype("str")
        if isinstance(column.dtype, pd.StringDtype) and (lengths := column.str.len().dropna()).any():
            where = f"characters a cell, in row {lengths.idxmax()} of column '{str(header)[:60]}'"
            check(path, lengths.max(), MAX_CELL_LENGTH, where, "Shorten it, or close its quote")


def check_workbook(path: Path) -> None:
    """A sheet is held as one block, from its first cell to its furthest, so one stray cell can cost gigabytes."""
    with ZipFile(path) as book:
        check_size(path, sum(part.file_size for part in book.infolist()), MAX_WORKBOOK_BYTES, " unpacked")
        for name in book.namelist():
            width, height, filled, zeros = 0, 0, 0, 0
            with book.open(name) as part:
                while block := part.read(4 * MIB):
                    if found := _FILLED_CELL.findall(block):
                        width = max(width, *map(_column_number, dict(found)))
                        height = max(height, int(found[-1][1]))
                        filled, zeros = filled + len(found), zeros + len(_ZERO_FORMULA.findall(block))
            where = f"cells a sheet, as one reaches row {height:,} and column {width:,}"
            most = min(MAX_SHEET_CELLS, max(CHUNK_CELLS, MAX_CELLS_A_FILLED_ONE * filled))
            check(path, width * height, most, where, "Delete any stray cell, or save it as CSV")
            # A script that writes a formula cannot work it out, so it stores 0 and asks the spreadsheet to.
            if zeros > max(height / 2, 1) and b'fullCalcOnLoad="1"' in book.read("xl/workbook.xml"):
                raise InputError(f"{path} has formulas that were never calculated. Open it and save it again.")


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters)))


class Metered(io.RawIOBase):
    """A text file's unpacked bytes, which stop at the limits."""

    def __init__(self, path: Path, stream: io.BufferedIOBase, packed: io.BufferedIOBase) -> None:
        self._path, self._stream, self._packed, self._size, self._line = path, stream, packed, 0, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        block = self._stream.read(min(len(buffer), MIB))
        end = max(block.rfind(b"\n"), block.rfind(b"\r"))
        self._size, self._line = self._size + len(block), len(block) - end + self._line * (end < 0)
        check(self._path, self._line / MIB, MAX_LINE_BYTES / MIB, "MiB a line", "Give a table with a line for each row")
        check_size(self._path, self._size, MAX_FILE_BYTES, " unpacked")
        packing = self._size / max(self._packed.tell(), MIB // 8)
        check(self._path, packing, MAX_PACKING, "unpacked bytes to each packed one", "If it is sound, unpack it first")
        buffer[: len(block)] = block
        return len(block)
