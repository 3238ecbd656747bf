"""A file of sales or of market series, read and ready to be validated."""

import hashlib
import logging
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from revalue.errors import InputError
from revalue.fields import FIELDS, MARKET, TRAINING_NEEDS, Asset, Field
from revalue.reading.catalogue import NewPrices
from revalue.reading.files import read_file
from revalue.reading.mapping import Features, Mapping, Source
from revalue.reading.rows import Reading, all_fields, read_rows, with_all_fields
from revalue.reading.text import header_key, parse_text

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Delivery:
    table: str
    path: Path
    source: str  # the same for the same bytes, loaded as of the same day
    mapping: Mapping
    fields: dict[str, Field]
    rows: pd.DataFrame  # every field
    numbers: pd.Series  # of each row in the file
    others: pd.DataFrame  # the file's other columns, as text
    unreadable: dict[str, pd.Series]
    asset: Asset = "vehicle"


def check_market(origin: str, mapping: Mapping, known: Mapping) -> None:
    for name in ("currency", "basis"):
        given, kept = getattr(mapping, name), getattr(known, name)
        if given and kept and given != kept:
            raise InputError(
                f"{origin} has {name} {given}, but this workspace has {kept}. "
                f"A workspace holds one market: correct {name} in the mapping, or use another --home."
            )


def read_sales(
    path: Path, mapping: Mapping, as_of: pd.Timestamp | None, known: Mapping, asset: Asset = "vehicle"
) -> Delivery:
    """`known` is what the workspace's earlier files declared."""
    check_market(str(path), mapping, known)
    declared = mapping.features.names
    features = mapping.features if declared else known.features
    mapping = mapping.model_copy(update={"features": features, "currency": mapping.currency or known.currency})
    reading = read_rows(read_file(path, mapping.encoding, mapping.sheet), mapping, str(path), FIELDS[asset])
    if new_prices := NewPrices.of(mapping):
        reading = _with_new_prices(reading, new_prices)
    if as_of is not None and "date" not in reading.rows:
        reading = replace(reading, rows=reading.rows.assign(date=as_of.as_unit("s")))
    reading.require([*TRAINING_NEEDS[asset], *((name,) for name in (*reading.absent, *declared))])
    return replace(_delivery("sales", path, mapping, all_fields(mapping, FIELDS[asset]), reading, as_of), asset=asset)


def _with_new_prices(reading: Reading, catalogue: NewPrices) -> Reading:
    reading = catalogue.join(reading)
    priced, rows = reading.rows["new_price"].count(), len(reading.rows)
    if rows and not priced:
        raise InputError(f"{catalogue.origin} lists no car of {reading.origin}. Check that both use the same names.")
    log.info("With %s, %s of %s rows have a new price", catalogue.origin, f"{priced:,}", f"{rows:,}")
    return reading


def read_market(path: Path, mapping: Mapping) -> Delivery:
    cells = read_file(path, mapping.encoding, mapping.sheet)
    if "month" in map(header_key, cells.columns) and "date" not in map(header_key, cells.columns):
        mapping = mapping.model_copy(update={"columns": {"date": Source.model_validate("month")} | mapping.columns})
    mapping = mapping.model_copy(update={"features": Features()})
    reading = read_rows(cells, mapping, str(path), MARKET)
    reading.require([("date",)])
    numbers = cells.index
    if "value" not in reading.rows:
        keys = [name for name in cells if name not in reading.other_headers]
        long = cells.melt(keys, var_name="series", ignore_index=False)
        long = long[parse_text(long["value"].reset_index(drop=True)).notna().to_numpy()]
        numbers, reading = long.index, read_rows(long.reset_index(drop=True), mapping, str(path), MARKET)
    reading.require([("series",)])
    names = reading.rows["series"].str.lower().str.replace(r"[\s-]+", "_", regex=True)
    reading = replace(reading, rows=reading.rows.assign(series=names))
    return replace(_delivery("market", path, mapping, MARKET, reading, None), numbers=pd.Series(numbers, names.index))


def _delivery(
    table: str,
    path: Path,
    mapping: Mapping,
    fields: dict[str, Field],
    reading: Reading,
    as_of: pd.Timestamp | None,
) -> Delivery:
    with path.open("rb") as stream:
        source = f"{hashlib.file_digest(stream, 'sha256').hexdigest()} {as_of or ''}".strip()
    others = {}
    for place, header in enumerate(reading.cells.columns):
        if header in reading.other_headers:
            taken = header in fields or header in others
            others[f"{header}_{place + 1}" if taken else str(header)] = parse_text(reading.cells.iloc[:, place])
    rows = with_all_fields(reading.rows, fields)[list(fields)]
    numbers = rows.index.to_series()
    return Delivery(
        table,
        path,
        source,
        mapping,
        fields,
        rows,
        numbers,
        pd.DataFrame(others, rows.index),
        reading.unreadable,
    )


@dataclass(frozen=True)
class Checked:
    """A delivery that passed validation, with the reason for each row that did not."""

    delivery: Delivery
    reasons: pd.Series
    emptied: dict[str, int]  # optional values that were unreadable or out of range
