"""Find the table in a grid of cells: its header under any title, and its rows among empty ones."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import median

import pandas as pd

from revalue.errors import InputError

HEAD_ROWS = 100


def under_header(grids: Iterable[pd.DataFrame], path: Path) -> Iterator[pd.DataFrame]:
    """`grids` are one sheet's rows in turn, with rows and columns numbered from 0.

    A column with no name is left out of each chunk in which it is empty.
    """
    header = None
    for cells in grids:
        filled = cells.apply(lambda column: column.astype("str").str.strip() != "")
        counts = filled.sum(axis=1)
        if not counts.all():
            cells, filled, counts = cells[counts > 0], filled[counts > 0], counts[counts > 0]
        if cells.empty:
            continue
        if header is None:
            position = _header_position(counts.head(HEAD_ROWS).tolist())
            header = cells.iloc[position].astype("str").str.strip()
            cells, filled = cells.iloc[position + 1 :], filled.iloc[position + 1 :]
        # A comma inside an unquoted cell pushes the rest of its row into the wrong columns.
        overflow = filled.loc[:, header[header != ""].index[-1] + 1 :].any(axis=1)
        if overflow.any():
            raise InputError(
                f"{path}, row {overflow.idxmax() + 1} has more cells than the header. "
                "Quote any cell that holds the separator, or give the extra column a name."
            )
        used = (header != "") | filled.any()
        names = [name or f"column_{number + 1}" for number, name in header[used].items()]
        yield cells.loc[:, used].set_axis(names, axis=1).set_axis(cells.index + 1)


def _header_position(filled: Sequence[int]) -> int:
    """Titles and notes above a table fill fewer cells than its rows do."""
    typical = median([count for count in filled if count > 1] or [1])
    return next(row for row, count in enumerate(filled) if count > typical * 2 / 3)
