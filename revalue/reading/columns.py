"""One type for each column of a table that comes in chunks, for the formats that have types."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from revalue.reading.spool import spool_beside
from revalue.reading.text import as_arrow, matches

_WHOLE = r"-?(0|[1-9]\d{0,14})"
_GROUPED = r"-?[1-9]\d{0,2}\.\d\d0"  # 12.500 must not become 12.5
_TEXT = pa.large_string()


def typed(chunks: Iterable[pd.DataFrame], path: Path) -> Iterator[pa.Table]:
    """Only the last chunk settles the types, so the chunks wait beside `path`."""
    with spool_beside(path) as spool:
        types = []
        for chunk in chunks:
            spool.append(chunk)
            types.append([(column.null_count < len(column), column.type) for column in map(_own_type, _each(chunk))])
        common = [_common_type(column) for column in zip(*types, strict=True)]
        for chunk in map(spool.__getitem__, range(len(spool))):
            columns = [_as_type(cells, kind) for cells, kind in zip(_each(chunk), common, strict=True)]
            yield pa.table(columns, list(map(str, chunk.columns)))


def _each(chunk: pd.DataFrame) -> list[pd.Series]:
    return [cells for _, cells in chunk.items()]


def _own_type(cells: pd.Series) -> pa.Array:
    """Columns from a CSV arrive as text. Those that hold only plain numbers go out as numbers."""
    if cells.dtype != "str":
        try:
            column = pa.array(cells, from_pandas=True)
            return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
        except (pa.ArrowException, OverflowError):  # a workbook's column may hold cells of several types
            cells = cells.astype("str")
    text = as_arrow(cells)
    filled = pc.if_else(pc.equal(text, ""), pa.scalar(None, _TEXT), text)
    if filled.null_count == len(text):
        return filled
    if not matches(filled, _WHOLE).false_count:
        return filled.cast(pa.int64())
    if not matches(filled, _WHOLE + r"(\.\d+)?").false_count and not matches(filled, _GROUPED).true_count:
        return filled.cast(pa.float64())
    return text


def _common_type(found: tuple[tuple[bool, pa.DataType], ...]) -> pa.DataType:
    kinds = {kind for is_filled, kind in found if is_filled} or {found[0][1]}
    if len(kinds) == 1:
        return kinds.pop()
    return pa.float64() if all(pa.types.is_integer(kind) or pa.types.is_floating(kind) for kind in kinds) else _TEXT


def _as_type(cells: pd.Series, kind: pa.DataType) -> pa.Array:
    if kind == _TEXT:
        return as_arrow(cells.astype("str"))
    column = _own_type(cells)
    return pa.nulls(len(column), kind) if column.null_count == len(column) else column.cast(kind, safe=False)
