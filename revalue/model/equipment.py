"""Equipment lists, as a table of which car has which option."""

import numpy as np
import pandas as pd
from scipy import sparse

from revalue.model.schema import fold

SEPARATORS = r"[;|]|(?<!\d),|,(?!\d)"  # but not the comma of "2,5 kW heater"
MIN_CARS = 10
MAX_OPTIONS = 300


def learn_options(cells: pd.Series) -> tuple[str, ...]:
    """The options that enough cars have and enough lack, commonest first, each in its usual spelling."""
    places, lists = pd.factorize(cells)
    items = _items(lists)
    items["cars"] = np.bincount(places[places >= 0], minlength=len(lists))[items.index]
    spellings = items.groupby(["key", "text"], observed=True)["cars"].sum().sort_values(ascending=False, kind="stable")
    options = spellings.reset_index().groupby("key", sort=False).agg({"text": "first", "cars": "sum"})
    options = options[options["cars"].between(MIN_CARS, cells.count() - MIN_CARS)]
    return tuple(options.nlargest(MAX_OPTIONS, "cars")["text"])


def option_table(cells: pd.Series, options: tuple[str, ...]) -> sparse.csr_array:
    """A row for each car, and a one for each of these options that it lists."""
    places, lists = pd.factorize(cells)
    items = _items(lists)
    columns = pd.Index([fold(option) for option in options]).get_indexer(items["key"])
    known = items.index[columns >= 0], columns[columns >= 0]
    return sparse.csr_array((np.ones(len(known[0]), np.float32), known), (len(lists) + 1, len(options)))[places]


def _items(lists: pd.Index) -> pd.DataFrame:
    """Each list's options once, indexed by the list's place."""
    texts = pd.Series(lists, dtype="str").str.split(SEPARATORS, regex=True).explode().str.strip(" []'\"")
    places, distinct = pd.factorize(texts)
    items = pd.DataFrame({"text": texts, "key": np.array([*map(fold, distinct)], object)[places]})
    return items[(items["key"] != "") & ~items["key"].reset_index().duplicated().to_numpy()]
