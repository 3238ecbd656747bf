"""Which stored row, if any, a new row corrects."""

import numpy as np
import pandas as pd

from revalue.model.schema import folded

NAMED = ["vehicle_id", "make", "model"]
BUILT = ["trim", "model_year", "registered_on"]
SOLD = ["mileage_km", "price", "date"]
COMPARED = ["id", *NAMED, *BUILT, *SOLD]


def row_hashes(rows: pd.DataFrame) -> np.ndarray:
    """Empty cells and column order play no part, so a field added in a later release changes no stored key."""
    hashes = np.zeros(len(rows), np.uint64)
    for name, cells in rows.items():
        if (filled := cells.notna().to_numpy()).any():
            salt = pd.util.hash_array(np.array([name], object))
            hashes += pd.util.hash_array(pd.util.hash_pandas_object(cells, index=False).to_numpy() ^ salt) * filled
    return hashes.view(np.int64)


def own_keys(rows: pd.DataFrame) -> np.ndarray:
    """A row's key is its fields. Rows that differ only in other columns are numbered apart."""
    hashes = pd.Series(row_hashes(rows))
    repeats = hashes.groupby(hashes).cumcount().to_numpy() * rows["id"].isna().to_numpy()
    return hashes.to_numpy() + repeats


def inherited_keys(new: pd.DataFrame, stored: pd.DataFrame) -> pd.Series:
    """By the new rows' index, the key of the stored row that has the same id and is the same car."""
    pairs = new[COMPARED].dropna(subset="id").reset_index(names="place").merge(stored, on="id", suffixes=("", "_old"))

    def agree(names: list[str]) -> np.ndarray:
        return np.array([_equal(pairs[name], pairs[f"{name}_old"]) for name in names])

    mileage, price, date = sold = agree(SOLD)
    # The date alone proves little: every row of an undated file has the same one.
    same_sale = mileage | price | (date & pairs["registered_on"].notna().to_numpy())
    same_car = pairs["vehicle_id"].notna().to_numpy() | (agree(BUILT).all(axis=0) & same_sale) | sold.all(axis=0)
    matches = pairs[agree(NAMED).all(axis=0) & same_car].assign(closeness=lambda rows: sold.sum(axis=0)[rows.index])
    # Where most shared ids are other cars, the ids are row numbers, and a near match is chance.
    if matches["place"].nunique() < pairs["place"].nunique() / 2:
        matches = matches[matches["closeness"] == len(SOLD)]
    best = matches.sort_values("closeness", kind="stable").drop_duplicates("place", keep="last")
    return best.drop_duplicates("key", keep="last").set_index("place")["key"]


def repeated_sales(rows: pd.DataFrame) -> pd.Series:
    """Within one file, a later row with the same id and car corrects an earlier one."""
    return rows["id"].notna() & rows.duplicated(["id", *NAMED, *BUILT, "mileage_km"], keep="last")


def _equal(new: pd.Series, old: pd.Series) -> np.ndarray:
    if new.dtype == "str":
        (new_places, new_texts), (old_places, old_texts) = folded(new), folded(old)
        return np.array(new_texts, object)[new_places] == np.array(old_texts, object)[old_places]
    return ((new == old) | (new.isna() & old.isna())).to_numpy()
