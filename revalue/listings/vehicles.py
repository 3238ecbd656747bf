"""Which listings are one car: on two sites, or taken down and listed again."""

import pandas as pd

from revalue.model.schema import folded_cells

DERIVED = "~"  # starts a vehicle_id that no site gave
MIN_TELLING_KM = 1000
RELISTED_WITHIN_KM = 500
RELISTED_WITHIN = pd.Timedelta(days=30)


def identify(listings: pd.DataFrame, new: pd.Index) -> pd.Series:
    """Every listing's vehicle_id. A given one wins over a derived one, and two given ones are never joined."""
    ids, car = listings["vehicle_id"], _hashed(listings, "make", "model", "registered_on")
    car = car + _hashed(listings, "model_year") * listings["registered_on"].isna()
    # A round or tiny mileage is shared by many cars, so the trim and the first price must agree too.
    vague = (listings["mileage_km"] % 1000 == 0) | ~(listings["mileage_km"] >= MIN_TELLING_KM)
    looks = car + _hashed(listings, "mileage_km") + _hashed(listings, "trim", "first_price") * vague

    ids = ids.fillna(_relisted(listings.assign(car=car + _hashed(listings, "trim"))[~vague], new))
    ids = ids.fillna(ids.groupby(looks).transform("first")).fillna(DERIVED + looks.astype("str"))
    derived = ids.str.startswith(DERIVED)
    given = ids.mask(derived).groupby(looks).transform("first").groupby(ids).transform("first")
    return ids.mask(derived & given.notna(), given)


def _relisted(listings: pd.DataFrame, new: pd.Index) -> pd.Series:
    """A new listing continues one of the same car that was last seen shortly before, with a little less mileage."""
    arrivals = listings[listings.index.isin(new)]
    since = arrivals["first_seen"].min() - listings["last_seen"]
    earlier = listings[(since > pd.Timedelta(0)) & (since <= RELISTED_WITHIN)]
    pairs = pd.merge_asof(
        arrivals[["car", "mileage_km"]].reset_index(names="key").sort_values("mileage_km"),
        earlier[["car", "mileage_km", "vehicle_id"]].sort_values("mileage_km"),
        on="mileage_km",
        by="car",
        tolerance=float(RELISTED_WITHIN_KM),
    )
    return pairs.set_index("key")["vehicle_id"]


def _hashed(listings: pd.DataFrame, *names: str) -> pd.Series:
    columns = {
        name: pd.util.hash_array(folded_cells(cells)) if cells.dtype == "str" else cells
        for name, cells in listings[list(names)].items()
    }
    return pd.util.hash_pandas_object(pd.DataFrame(columns, listings.index), index=False)
