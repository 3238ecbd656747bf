"""Which stored row, if any, a new row corrects."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from revalue.model.schema import folded_cells


@dataclass(frozen=True)
class Identity:
    """The fields that tell one asset from another. Each list begins with its most telling."""

    named: list[str]
    built: list[str]
    use: str

    @property
    def sold(self) -> list[str]:
        return [self.use, "price", "date"]

    @property
    def compared(self) -> list[str]:
        return ["id", *self.named, *self.built, *self.sold]


IDENTITIES = {
    "vehicle": Identity(["vehicle_id", "make", "model"], ["registered_on", "trim", "model_year"], "mileage_km"),
    "battery": Identity(["pack_id", "battery_type"], ["service_hours", "capacity_kwh"], "health"),
}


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


def inherited_keys(new: pd.DataFrame, stored: pd.DataFrame, identity: Identity) -> pd.Series:
    """By the new rows' index, the key of the stored row that has the same id and is the same car or pack."""
    pairs = new[identity.compared].dropna(subset="id").reset_index(names="place")
    pairs = pairs.merge(stored, on="id", suffixes=("", "_old"))
    has_serial, has_birth = (pairs[names[0]].notna().to_numpy() for names in (identity.named, identity.built))

    def agree(names: list[str]) -> np.ndarray:
        return np.array([_equal(pairs[name], pairs[f"{name}_old"]) for name in names])

    use, price, date = sold = agree(identity.sold)
    # The date alone proves little: every row of an undated file has the same one.
    same_sale = use | price | (date & has_birth)
    same = has_serial | (agree(identity.built).all(axis=0) & same_sale) | sold.all(axis=0)
    matches = pairs[agree(identity.named).all(axis=0) & same].assign(
        closeness=lambda rows: sold.sum(axis=0)[rows.index]
    )
    # Where most shared ids are other cars, the ids are row numbers, and a near match is chance.
    if matches["place"].nunique() < pairs["place"].nunique() / 2:
        matches = matches[matches["closeness"] == len(sold)]
    best = matches.sort_values("closeness", kind="stable").drop_duplicates("place", keep="last")
    return best.drop_duplicates("key", keep="last").set_index("place")["key"]


def repeated_sales(rows: pd.DataFrame, identity: Identity) -> pd.Series:
    """Within one file, a later row with the same id and car corrects an earlier one."""
    return rows["id"].notna() & rows.duplicated(["id", *identity.named, *identity.built, identity.use], keep="last")


def _equal(new: pd.Series, old: pd.Series) -> np.ndarray:
    if new.dtype == "str":
        return folded_cells(new) == folded_cells(old)
    return ((new == old) | (new.isna() & old.isna())).to_numpy()
