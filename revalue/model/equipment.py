"""Equipment lists, as a table of which car has which option."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from revalue.reading.text import fold

UNSTATED = "?"  # for a file with no such column. No cell can hold it: the reader takes it for an empty one.
MIN_CARS = 10
MIN_EMPTY_SHARE = 0.02
MAX_OPTIONS = 300


def learn_options(cells: pd.Series) -> tuple[str, ...]:
    """The options that enough cars have and enough lack, commonest first, each in its usual spelling."""
    if not cells.count():
        return ()
    table, texts = _spellings(cells)
    spellings = pd.DataFrame({"text": texts, "cars": table.sum(axis=0)}).sort_values(["cars", "text"], ascending=False)
    options = spellings.groupby(spellings["text"].map(fold)).agg({"text": "first", "cars": "sum"})
    listed = len(cells) if has_empty_lists(cells) else cells.count()
    options = options[options["cars"].between(MIN_CARS, listed - MIN_CARS) & (options.index != "")]
    return tuple(options.nlargest(MAX_OPTIONS, "cars")["text"])


def has_empty_lists(cells: pd.Series) -> bool:
    """Whether so many cars list nothing that a model can learn what that means in this market."""
    return bool(cells.isna().sum() >= max(MIN_CARS, MIN_EMPTY_SHARE * len(cells)))


def option_table(cells: pd.Series, options: tuple[str, ...]) -> sparse.csr_array:
    """A row for each car, with a one for each of these options that it lists."""
    table, texts = _spellings(cells)
    places = {fold(option): place for place, option in enumerate(options)}
    columns = np.array([places.get(fold(text), -1) for text in texts], int)
    known = np.flatnonzero(columns >= 0)
    meant = sparse.csr_array((np.ones(len(known), np.float32), (known, columns[known])), (len(texts), len(options)))
    return (table @ meant).sign().sorted_indices()


def _spellings(cells: pd.Series) -> tuple[sparse.csr_array, list[str]]:
    places, lists = pd.factorize(cells)
    items = pc.split_pattern_regex(pa.array([*lists, ""], pa.large_string()), "[,;|]")  # the last is for no list
    found = items.values.dictionary_encode()
    # A list that pandas saved to CSV comes with its brackets and quotes.
    texts = [text.strip(" []'\"") for text in found.dictionary.to_pylist()]
    entries = np.ones(len(found), np.float32), found.indices.to_numpy(), items.offsets.to_numpy()
    return sparse.csr_array(entries, (len(items), len(texts)))[places], texts
