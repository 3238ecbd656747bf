"""Apply one crawl to the listings: who is new, whose price changed, who came back and who has gone."""

import pandas as pd

from revalue.fields import ADVERT, LEASE_FIELDS, VEHICLE
from revalue.listings.crawl import Crawl
from revalue.listings.vehicles import identify
from revalue.reading.rows import DTYPES

TEXT, NUMBER, DATE = (DTYPES[kind] for kind in ("text", "number", "date"))
# Beside these, a listing's `date` is the day on which its present price was first seen.
LIFE = {
    "source": TEXT,
    "first_seen": DATE,
    "last_seen": DATE,
    "gone_on": DATE,
    "first_price": NUMBER,
    "price_changes": NUMBER,
    "price_history": TEXT,  # JSON: [[day, price], …]
    "reopened": NUMBER,
    "left_out": TEXT,
    "card": TEXT,
}


def no_listings() -> pd.DataFrame:
    fields = {name: DTYPES[field.kind] for name, field in (VEHICLE | ADVERT).items() if name not in LEASE_FIELDS}
    return pd.DataFrame(index=pd.Index([], dtype="str"), columns=[*fields, *LIFE]).astype(fields | LIFE)


def update(listings: pd.DataFrame, crawl: Crawl, complete: bool) -> tuple[pd.DataFrame, dict[str, int]]:
    """A field that this crawl lacks keeps its last value."""
    day, seen = crawl.day.as_unit("s"), crawl.rows
    old = listings.reindex(seen.index)
    is_new, is_back = old["first_seen"].isna(), old["gone_on"].notna()
    priced = seen["price"].notna() & (seen["price"] != old["price"])
    changed = priced & old["price"].notna()
    entry = f'["{day:%Y-%m-%d}", ' + seen["price"].astype("str") + "]]"
    history = (old["price_history"].str[:-1] + ", ").fillna("[") + entry
    fresh = {name: seen[name].fillna(old[name]) if name in old else seen[name] for name in seen}
    life = {
        "source": pd.Series(crawl.source, seen.index, TEXT),
        "date": old["date"].mask(priced, day),
        "first_seen": old["first_seen"].fillna(day),
        "last_seen": pd.Series(day, seen.index, DATE),
        "gone_on": pd.Series(None, seen.index, DATE),
        "first_price": old["first_price"].fillna(seen["price"]),
        "price_changes": old["price_changes"].fillna(0) + changed,
        "price_history": old["price_history"].mask(priced, history),
        "reopened": old["reopened"].fillna(0) + is_back,
        "left_out": seen["left_out"],
    }
    others = listings[~listings.index.isin(seen.index)]
    gone = complete & (others["source"] == crawl.source) & others["gone_on"].isna()
    others = others.assign(gone_on=others["gone_on"].mask(gone, day))
    listings = pd.concat([others, pd.DataFrame(dict(old.items()) | fresh | life)])
    if is_new.any():
        listings["vehicle_id"] = identify(listings, seen.index[is_new])
    counts = {"new": is_new, "changed price": changed, "back": is_back, "gone": gone}
    return listings, {name: int(rows.sum()) for name, rows in counts.items()}


def days_listed(listings: pd.DataFrame) -> pd.Series:
    """Since the car first appeared, on any site and under any id."""
    start = listings[["first_seen", "listed_on"]].min(axis=1).groupby(listings["vehicle_id"]).transform("min")
    return (listings["last_seen"] - start).dt.days


def one_a_car(listings: pd.DataFrame) -> pd.DataFrame:
    """Of those not left out, each car's latest listing; of several on one day, the cheapest."""
    usable = listings[listings["left_out"].isna()].sort_index()
    return usable.sort_values(["last_seen", "price"], ascending=[False, True]).drop_duplicates("vehicle_id")
