"""Type a site's cells with the reader that types files."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from revalue.fields import ADVERT
from revalue.listings.crawl import Crawl, keys
from revalue.reading.delivery import Delivery
from revalue.reading.mapping import Mapping
from revalue.reading.rows import all_fields, read_rows, with_all_fields

MIN_DETAIL_PAGES = 10


def delivery(
    cells: pd.DataFrame, skimmed: pd.Series, source: str, day: pd.Timestamp, mapping: Mapping, stored: pd.DataFrame
) -> Delivery:
    """A `skimmed` row takes what its detail page would have said from the stored listing."""
    if mapping.currency is None and "currency" in cells:
        mapping = Mapping.checked(**mapping.model_dump(by_alias=True) | {"currency": cells["currency"].mode().iloc[0]})
    fields, reading = all_fields(mapping), read_rows(cells, mapping, f"source {source}")
    rows = with_all_fields(reading.rows, fields)[list(fields)].assign(date=day.as_unit("s"))
    old = stored.reindex(keys(source, rows["id"])).set_axis(rows.index)[skimmed]
    rows = rows.fillna({name: old[name] for name in fields if name in old and name != "price"})
    others = cells[[name for name in ADVERT if name in cells]]
    return Delivery(
        "sales", Path(source), "", mapping, fields, rows, rows.index.to_series(), others, reading.unreadable
    )


def detail_shares(crawl: Crawl, cells: pd.DataFrame, skimmed: pd.Series) -> Crawl:
    """Judge detail fields on the pages read today, or stored values would hide one that has gone empty."""
    if not skimmed.any():
        return crawl
    on_cards, read = set(cells[skimmed].dropna(axis=1, how="all")), cells[~skimmed].reindex(columns=list(crawl.filled))
    filled = {name: share for name, share in crawl.filled.items() if name in on_cards}
    if len(read) >= MIN_DETAIL_PAGES:
        filled = read.notna().mean().round(3).to_dict() | filled
    return replace(crawl, filled=filled)
