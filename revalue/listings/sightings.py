"""From validated rows to crawls: one row a listing, with no seller details, and a reason if it is left out."""

from dataclasses import replace

import pandas as pd

from revalue.errors import InputError
from revalue.fields import ADVERT, LEASE_FIELDS, NAMES, VEHICLE
from revalue.listings.crawl import Crawl, keys
from revalue.listings.life import LIFE
from revalue.listings.oddities import oddities
from revalue.reading.delivery import Checked
from revalue.reading.mapping import Mapping
from revalue.reading.rows import read_rows, with_all_fields

_CONTACT = r"\S+@\S+\.\w+|(?:\+|\b0)\d(?:[ /-]?\d){8,}|\b1[3-9]\d{9}\b"


def _with_ids(rows: pd.DataFrame) -> pd.DataFrame:
    """A listing with no id is known by its car, so that a new price is still the same listing."""
    nameless = rows.loc[rows["id"].isna(), [*NAMES, "registered_on", "model_year", "mileage_km", "region"]]
    hashes = pd.util.hash_pandas_object(nameless, index=False)
    return rows.assign(id=rows["id"].fillna("~" + hashes.astype("str")))


def _adverts(cells: pd.DataFrame, mapping: Mapping, origin: str) -> pd.DataFrame:
    found = read_rows(cells, Mapping(date_order=mapping.date_order), origin, ADVERT).rows
    return with_all_fields(found, ADVERT)


def joined(files: list[Checked]) -> Checked:
    """Files that share a date are parts of one crawl."""
    rows = pd.concat([file.delivery.rows.assign(_reason=file.reasons) for file in files], ignore_index=True)
    others = pd.concat([file.delivery.others for file in files], ignore_index=True)
    return Checked(replace(files[0].delivery, rows=rows.drop(columns="_reason"), others=others), rows["_reason"], {})


def crawls(checked: Checked, source: str) -> list[Crawl]:
    """One for each date. Columns that are no field or feature are dropped: they may name the seller."""
    delivery = checked.delivery
    if taken := set(delivery.mapping.features.names) & {*LIFE, *ADVERT}:
        raise InputError(f"features: listings have their own column '{taken.pop()}'. Give the feature another name.")
    rows = _with_ids(delivery.rows).drop(columns=list(LEASE_FIELDS))
    rows = pd.concat([rows, _adverts(delivery.others, delivery.mapping, str(delivery.path))], axis=1)
    rows = rows.assign(**{name: rows[name].str.replace(_CONTACT, "", regex=True) for name in ("title", "trim")})
    rows["price"] = rows["price"].where(rows["price"].between(VEHICLE["price"].low, VEHICLE["price"].high))
    rows["left_out"] = checked.reasons.reindex(rows.index).astype("str")
    dated = rows[rows["date"].notna() & ~rows["left_out"].str.startswith("date is in the future")]
    return [_crawl(source, day, seen, delivery.mapping) for day, seen in dated.groupby("date")]


def _crawl(source: str, day: pd.Timestamp, rows: pd.DataFrame, mapping: Mapping) -> Crawl:
    rows = rows.drop_duplicates("id", keep="last").drop(columns="date")
    filled = rows.drop(columns=["id", "left_out"]).notna().mean().round(3)
    unreadable = float(rows["left_out"].notna().mean())
    rows = rows.assign(left_out=oddities(rows).fillna(rows["left_out"])).set_axis(keys(source, rows["id"]))
    market = Mapping(currency=mapping.currency, features=mapping.features)
    return Crawl(source, day, rows, market, filled.to_dict(), unreadable)
