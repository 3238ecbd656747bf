"""Fixed rules about rows of packs, in which no model takes part."""

import numpy as np
import pandas as pd

from revalue.cleanse.scope import MIN_SALES
from revalue.errors import InputError
from revalue.fields import BATTERY_SERIES, FACTORS

TYPE, CAPACITY, HEALTH = "battery_type", "capacity_kwh", "health"
METERS = ["service_hours", "cycles"]


def pack_key(rows: pd.DataFrame) -> np.ndarray:
    """Equal for two rows that are the same pack. Without its meters, only the price tells like packs apart."""
    looks = rows[[TYPE, HEALTH, *METERS]].assign(price=rows["price"].where(rows[METERS].isna().all(axis=1)))
    by_looks, by_id = (pd.util.hash_pandas_object(part, index=False) for part in (looks, rows["pack_id"]))
    return np.where(rows["pack_id"].notna(), by_id, by_looks)


def without_duplicates(sales: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    """Each sale once, whatever its `id`; and the reason for each of the others, by its index."""
    again = sales.duplicated(["pack_id", TYPE, "date", "price", *FACTORS])
    if (count := len(np.unique(pack_key(sales)))) < MIN_SALES:
        raise InputError(f"Training needs {MIN_SALES} different packs, and there are {count}. Load more.")
    return sales[~again], pd.Series("duplicate", sales.index[again], dtype="str")


def quoted(series: pd.DataFrame, name: str, dates: pd.Series) -> pd.DataFrame:
    """For each date, the `value` and `date` of the last quote that had been published by then; empty if none."""
    quotes = series[(series["series"] == name) & series["segment"].isna()]
    quotes = quotes.assign(known=quotes["published_on"].fillna(quotes["date"])).sort_values(["known", "date"])
    quotes = quotes[quotes["date"] == quotes["date"].cummax()]  # a late revision of an old month is no news
    places = np.where(dates.isna(), 0, np.searchsorted(quotes["known"].to_numpy(), dates.to_numpy(), "right")) - 1
    return quotes[["value", "date"]].reset_index(drop=True).reindex(places).set_axis(dates.index)


def with_market(packs: pd.DataFrame, series: pd.DataFrame) -> pd.DataFrame:
    """A row's own market factors stand; the market table fills in the rest."""
    return packs.fillna({name: quoted(series, name, packs["date"])["value"] for name in BATTERY_SERIES})
