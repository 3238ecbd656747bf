"""Crawl one source, and type and validate what it gave."""

import logging
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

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
from revalue.settings.listings import Crawling
from revalue.store.listings import Book
from revalue.store.workspace import Workspace

log = logging.getLogger(__name__)


class Visit:
    """No dataclass, or Prefect would walk through every known card."""

    def __init__(self, source: Source, known: dict[str, str], groups: Groups | None) -> None:
        self.source, self.known, self.groups = source, known, groups


def journal_of(workspace: Workspace, source: Source, day: pd.Timestamp, whole: bool) -> Journal:
    return Journal(workspace.home / ("crawls" if whole else "recrawls"), source, f"{day:%Y-%m-%d}")


@task(name="known listings")
def known_cards(workspace: Workspace, source: Source, day: pd.Timestamp) -> dict[str, str]:
    book = Book.read(workspace.tables)
    check_market(f"Source {source.name}", source.mapping, book.known_market(workspace.tables))
    latest = book.listings["last_seen"][book.listings["source"] == source.name].max()
    if day > pd.Timestamp.today() or day < latest:
        raise InputError(f"A crawl of {source.name} cannot be dated {day:%Y-%m-%d}: it is before the last, or to come.")
    return book.cards(source.name)


@task(name="fetch pages")
def fetch(home: Path, settings: Crawling, visits: list[Visit], day: pd.Timestamp) -> list[Harvest]:
    harvests = []
    with TemporaryDirectory() as scratch:
        # A worker on another machine does not see the workspace, so its crawl cannot be resumed.
        shelter = Workspace(home if home.is_dir() else Path(scratch))
        for visit in visits:
            log.info("Crawling %s", visit.source.name)
            journal = journal_of(shelter, visit.source, day, visit.groups is None)
            harvests.append(walk(visit.source, settings, journal, visit.known, visit.groups))
    return harvests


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
