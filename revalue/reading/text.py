"""Cells as clean text."""

import pandas as pd
from pandas.api.types import is_list_like

MISSING = ["", "-", "--", "—", "–", "?", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n", "待查"]


def distinct_text(cells: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The distinct cells as tidy text, NaN if missing, and each cell's position among them.

    Columns repeat their values heavily, so parsers work on these and `spread` the result.
    """
    if cells.dtype == object:
        cells = cells.map(lambda cell: ", ".join(map(str, cell)) if is_list_like(cell) else cell)
    positions, distinct = pd.factorize(cells, use_na_sentinel=False)
    text = pd.Series(distinct).astype("str").str.normalize("NFKC")
    text = text.str.replace("[\\x00\u200b\ufeff]", "", regex=True).str.replace(r"\s+", " ", regex=True).str.strip()
    return text.mask(text.str.lower().isin(MISSING)), pd.Series(positions, cells.index)


def spread(distinct: pd.Series, positions: pd.Series) -> pd.Series:
    return distinct.take(positions.to_numpy()).set_axis(positions.index)


def parse_text(cells: pd.Series) -> pd.Series:
    text, positions = distinct_text(cells)
    # A code column with gaps comes back from pandas and spreadsheets as 7.0, not 7.
    return spread(text.str.replace(r"^(\d+)\.0$", r"\1", regex=True), positions)


def header_key(header: object) -> str:
    """What two spellings of one header share: `Mileage km`, `mileage_km` and `MILEAGE-KM`."""
    return "".join(filter(str.isalnum, str(header).casefold()))
