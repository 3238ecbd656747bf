"""Crawl one source, and type and validate what it gave."""

import logging
from dataclasses import replace

import pandas as pd
from prefect import task

from revalue.crawl.journal import Journal
from revalue.crawl.searches import Groups
from revalue.crawl.sources import Source
from revalue.crawl.walk import Harvest, walk
from revalue.errors import InputError
from revalue.expectations.validation import examine
from revalue.listings import from_site, sightings
from revalue.listings.crawl import Crawl, keys
from revalue.listings.life import no_listings
from revalue.reading.delivery import check_market
from revalue.reading.mapping import Mapping
from revalue.store.listings import Book
from revalue.store.workspace import Workspace

log = logging.getLogger(__name__)


def journal_of(workspace: Workspace, source: Source, day: pd.Timestamp, whole: bool) -> Journal:
    return Journal(workspace.home / ("crawls" if whole else "recrawls"), source, f"{day:%Y-%m-%d}")


@task(name="fetch pages")
def fetch(workspace: Workspace, source: Source, day: pd.Timestamp, groups: Groups | None) -> Harvest:
    book = Book.read(workspace.tables)
    check_market(f"Source {source.name}", source.mapping, book.known_market(workspace.tables))
    latest = book.listings["last_seen"][book.listings["source"] == source.name].max()
    if day > pd.Timestamp.today() or day < latest:
        raise InputError(f"A crawl of {source.name} cannot be dated {day:%Y-%m-%d}: it is before the last, or to come.")
    log.info("Crawling %s", source.name)
    journal = journal_of(workspace, source, day, groups is None)
    return walk(source, workspace.settings.crawl, journal, book.cards(source.name), groups)


@task(name="validate rows")
def typed(workspace: Workspace, source: Source, day: pd.Timestamp, harvest: Harvest, whole: bool) -> Crawl:
    crawl = Crawl(source.name, day, no_listings(), Mapping(), {})
    if len(harvest.cells):
        book = Book.read(workspace.tables)
        known = book.known_market(workspace.tables)
        mapping = source.mapping.model_copy(update={"currency": source.mapping.currency or known.currency})
        delivery = from_site.delivery(harvest.cells, harvest.skimmed, source.name, day, mapping, book.listings)
        (crawl,) = sightings.crawls(examine(delivery), source.name)
        cards = harvest.cards.set_axis(keys(source.name, delivery.rows["id"])).dropna().groupby(level=0).last()
        crawl = replace(crawl, rows=crawl.rows.assign(card=cards))
        crawl = from_site.detail_shares(crawl, harvest.cells, harvest.skimmed)
    return replace(crawl, whole=whole, faults=harvest.faults, counts=harvest.counts)
