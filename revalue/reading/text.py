"""Cells as clean text.

The parsers call Arrow's kernels directly: on a single car, pandas' wrappers cost ten times the work.
"""

import re
import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import infer_dtype, is_list_like

MISSING = pa.array(["", "-", "--", "—", "–", "?", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n", "待查"])
TEXT = pd.StringDtype(na_value=np.nan)
_IGNORED_IN_NAMES = re.compile("[\\s_\u0300-\u036f-]")
_INVISIBLE = re.compile("[\0\u200b\ufeff]")
_NOTHING = pa.scalar(None, pa.large_string())


def distinct_text(cells: pd.Series) -> tuple[pa.Array, np.ndarray]:
    """The distinct cells as tidy text, null if missing, and each cell's position among them.

    Columns repeat their values heavily, so parsers work on these and spread the result.
    """
    if isinstance(cells.dtype, pd.StringDtype) or (cells.dtype == object and infer_dtype(cells) == "string"):
        text, positions = distinct(as_arrow(cells))
    else:
        if cells.dtype == object:
            cells = cells.map(lambda cell: ", ".join(map(str, cell)) if is_list_like(cell) else cell)
        positions, found = pd.factorize(cells, use_na_sentinel=False)
        text = as_arrow(found.astype(TEXT))
    if pc.match_substring_regex(text, "[^ -~]|^ | $|  ").true_count:
        text = pa.array([cell and _tidy(cell) for cell in text.to_pylist()], pa.large_string())
    return pc.if_else(pc.is_in(pc.utf8_lower(text), MISSING), _NOTHING, text), positions


def _tidy(cell: str) -> str:
    return " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFKC", cell)).split())


def as_arrow(text: pd.Series | pd.Index) -> pa.Array:
    cells = pa.array(text.to_numpy() if text.dtype == object else text.array, pa.large_string(), from_pandas=True)
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def distinct(text: pa.Array) -> tuple[pa.Array, np.ndarray]:
    encoded = text.dictionary_encode("encode")
    return encoded.dictionary, encoded.indices.to_numpy()


def replaced(text: pa.Array, *changes: tuple[str, str]) -> pa.Array:
    for pattern, replacement in changes:
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def matches(text: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(text, f"^(?:{pattern})$")


def only(text: pa.Array, pattern: str) -> pa.Array:
    """Null where the whole cell does not match."""
    return pc.if_else(matches(text, pattern), text, _NOTHING)


def tidy_text(cells: pd.Series) -> pd.arrays.ArrowStringArray:
    text, positions = distinct_text(cells)
    # A code column with gaps comes back from pandas and spreadsheets as 7.0, not 7.
    return pd.arrays.ArrowStringArray(replaced(text, (r"^(\d+)\.0$", r"\1")).take(positions), dtype=TEXT)


def parse_text(cells: pd.Series) -> pd.Series:
    return pd.Series(tidy_text(cells), cells.index)


def fold(text: str) -> str:
    """What two spellings of one name share: `Škoda C-Class` and `SKODA c class`."""
    return _IGNORED_IN_NAMES.sub("", unicodedata.normalize("NFKD", text)).casefold()


def header_key(header: object) -> str:
    """What two spellings of one header share: `Mileage km`, `mileage_km` and `MILEAGE-KM`."""
    return "".join(filter(str.isalnum, str(header).casefold()))


def header_words(header: str) -> list[str]:
    return re.findall(r"[^\W_]+|[£€₩₹$¥]", header.lower())
