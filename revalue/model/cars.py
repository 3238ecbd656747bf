"""Cars as the model sees them: one array a column, with text as integer codes."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from revalue.months import elapsed

AGE, MILEAGE, YEAR = "age_months", "mileage_km", "model_year"
# Derived columns start with an underscore, which no feature's name may.
LOG_NEW_PRICE, MONTH, MODEL_EFFECT = "_log_new_price", "_month", "_model_effect"
OPTIONS, OPTION_COUNT = "_options", "_option_count"  # a sparse row for each car, and its sum; NaN if not known
OPTION_SET = "_option_set"  # equal for equal lists
MODEL = ("make", "model")
UNKNOWN = -1  # the code of a text that training never saw
MISSING = -2  # the code of no text, where training always had one


def usual(variable: str) -> str:
    """The column that holds a variable's median over the sales of the car's model."""
    return f"_usual:{variable}"


class Cars(dict[str, np.ndarray]):
    @property
    def size(self) -> int:
        return len(self["make"])

    def take(self, rows: np.ndarray) -> "Cars":
        return Cars({name: column[rows] for name, column in self.items()})

    def changed(self, columns: dict[str, np.ndarray]) -> "Cars":
        return Cars(self | columns)

    def key(self, names: Iterable[str]) -> np.ndarray:
        return combine((self[name] for name in names), self.size)


def combine(columns: Iterable[np.ndarray], size: int) -> np.ndarray:
    """One 64-bit key for each row's values. Published models hold these keys, so this may never change."""
    key = np.zeros(size, np.uint64)
    for column in columns:
        key = (key + (column + 0.0).view(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        key = (key ^ (key >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
        key ^= key >> np.uint64(29)
    return key


def position(sorted_keys: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Where each key stands, or -1."""
    found = np.minimum(np.searchsorted(sorted_keys, keys), len(sorted_keys) - 1)
    return np.where(sorted_keys[found] == keys, found, -1)


def distinct(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One row for each distinct key, and each row's place among those."""
    places, uniques = pd.factorize(keys)
    rows = np.empty(len(uniques), int)
    rows[places] = np.arange(len(keys))
    return rows, places


def year_start(years: np.ndarray) -> np.ndarray:
    return (years - 1970) * 12


def age_at(rows: pd.DataFrame, registration_lag: float = 0) -> np.ndarray:
    """Months from first registration to `date`; negative if that is still to come.

    With only a model year, registration is taken to be `registration_lag` months into it.
    """
    now = elapsed(rows["date"])
    by_year = now - year_start(rows[YEAR].to_numpy()) - registration_lag
    # Next year's models go on sale early.
    age = np.where(by_year < -18 - registration_lag, by_year, np.maximum(by_year, 0))
    for better in (rows[AGE].to_numpy(), now - elapsed(rows["registered_on"])):
        age = np.where(np.isnan(better), age, better)
    return age


def car_key(rows: pd.DataFrame) -> np.ndarray:
    """Equal for two rows that are the same car, so that no split or fold parts them."""
    looks = rows[["model", "trim", "registered_on", YEAR, MILEAGE]]
    by_looks, by_id = (pd.util.hash_pandas_object(part, index=False) for part in (looks, rows["vehicle_id"]))
    return np.where(rows["vehicle_id"].notna(), by_id, by_looks)
