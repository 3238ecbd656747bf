"""Check crawls and store them; and offer the listings' observed prices to the retrain."""

import logging
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from prefect import task
from prefect.artifacts import create_table_artifact

from revalue.errors import InputError
from revalue.expectations.crawls import check_crawl
from revalue.fields import VEHICLE
from revalue.listings.crawl import Crawl, CrawlRecord
from revalue.listings.life import one_a_car
from revalue.listings.titles import read_names, with_names
from revalue.reading.dates import parse_day
from revalue.reading.delivery import Delivery, read_sales
from revalue.reading.mapping import Features, Mapping
from revalue.store.ledger import Ledger
from revalue.store.listings import Book
from revalue.store.workspace import Workspace

PROGRESS_CRAWLS = 50
log = logging.getLogger(__name__)


@task(name="read listings")
def read_listings(workspace: Workspace, file: Path, mapping_file: Path | None, as_of: str | None) -> Delivery:
    log.info("Reading %s", file)
    mapping = Mapping.from_toml(mapping_file) if mapping_file else Mapping()
    known = Book.read(workspace.tables).known_market(workspace.tables)
    if mapping.basis not in (None, "asking"):
        raise InputError(f"{mapping_file} has basis {mapping.basis}, but listings are asking prices. Correct it.")
    return read_sales(file, mapping, parse_day(as_of) if as_of else None, known)


@task(name="check and store crawls")
def store_crawls(workspace: Workspace, crawls: list[Crawl], accept: bool = False) -> list[CrawlRecord]:
    """Gives the records of those that were not stored before."""
    book = before = Book.read(workspace.tables)
    names = read_names(workspace.home, workspace.settings.listings.names)
    for number, crawl in enumerate(crawls, 1):
        crawl = replace(crawl, rows=with_names(crawl.rows, crawl.rows["title"], book.listings, names))
        book = book.with_crawl(crawl, partial(check_crawl, settings=workspace.settings, accept=accept), accept)
        if number % PROGRESS_CRAWLS == 0:
            log.info("Checked %s of %s crawls", number, len(crawls))
    records = book.commit(workspace.tables, before)
    if records:
        create_table_artifact([check.model_dump(exclude={"value"}) for check in records[-1].checks], "crawl-checks")
    return records


@task(name="listings' observed prices")
def observed_prices(workspace: Workspace) -> Delivery | None:
    """Each car once, at its last asking price. A later price replaces the stored one."""
    book, known = Book.read(workspace.tables), Ledger.read(workspace.tables).market
    if known.basis not in (None, "asking"):
        raise InputError(f"listings.feed_retrain needs asking prices, but this workspace's basis is {known.basis}.")
    cars = one_a_car(book.listings)
    if cars.empty:
        return None
    columns = [name for name in cars if name in (*VEHICLE, *book.market.features.names)]
    mapping = book.market.model_copy(update={"features": Features()}) if known.features.names else book.market
    with TemporaryDirectory() as scratch:
        file = Path(scratch, f"listings-{pd.Timestamp(cars['last_seen'].max()):%Y-%m-%d}.parquet")
        cars[columns].assign(id=cars["vehicle_id"]).to_parquet(file, index=False)
        return replace(read_sales(file, mapping, None, known), path=Path(file.name))
