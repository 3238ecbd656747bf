"""Crawl listing sites, or load crawls that were made elsewhere."""

from pathlib import Path

import pandas as pd

from revalue.crawl.partitions import partitions
from revalue.crawl.searches import Groups
from revalue.crawl.sources import Source, choose
from revalue.errors import Halted
from revalue.flows.watching import watched
from revalue.flows.workers import workers
from revalue.listings import sightings
from revalue.listings.crawl import CrawlRecord
from revalue.reading.dates import parse_day
from revalue.store.workspace import Workspace
from revalue.tasks.crawl import Visit, fetch, journal_of, known_cards, typed
from revalue.tasks.ingest import validate
from revalue.tasks.listings import read_listings, store_crawls


class Failed(Halted):
    """A source's latest crawl failed its checks."""

    def __init__(self, records: list[CrawlRecord]) -> None:
        super().__init__(" ".join(record.trouble for record in _latest(records)).strip())
        self.records = records


def day_of(as_of: str | None) -> pd.Timestamp:
    return parse_day(as_of) if as_of else pd.Timestamp.today().normalize()


def crawl_sources(
    workspace: Workspace, wanted: list[tuple[Source, Groups | None]], day: pd.Timestamp, accept: bool = False
) -> list[CrawlRecord]:
    """Sources that share a host stay in one partition, so that no site is asked faster than its delay."""
    visits = [Visit(source, known_cards(workspace, source, day), groups) for source, groups in wanted]
    parts = [[visits[place] for place in places] for places in partitions([source for source, _ in wanted])]
    records, given = [], {"home": workspace.home, "settings": workspace.settings.crawl, "day": day}
    with workers(workspace.settings) as pool:
        fetching = [pool.submit(fetch, given | {"visits": part}) for part in parts]
        for part, harvests in zip(parts, fetching, strict=True):
            for visit, harvest in zip(part, harvests.result(), strict=True):
                crawled = typed(workspace, visit.source, day, harvest, visit.groups is None)
                records += store_crawls(workspace, [crawled], accept)
                if not crawled.cut_short:  # else another run today fetches only what is missing
                    journal_of(workspace, visit.source, day, visit.groups is None).discard()
    return records


@watched
def crawl(home: Path, source: str | None = None, as_of: str | None = None, accept: bool = False) -> list[CrawlRecord]:
    workspace, day = Workspace.at(home), day_of(as_of)
    with workspace.writing():
        sources = choose(workspace.settings, source)
        return _unless_failed(crawl_sources(workspace, [(each, None) for each in sources], day, accept))


@watched
def ingest_listings(
    home: Path,
    files: list[Path],
    source: str,
    mapping: Path | None = None,
    as_of: str | None = None,
    accept: bool = False,
) -> list[CrawlRecord]:
    workspace = Workspace.at(home)
    with workspace.writing():
        checked = [validate(workspace, read_listings(workspace, file, mapping, as_of)) for file in files]
        return _unless_failed(store_crawls(workspace, sightings.crawls(sightings.joined(checked), source), accept))


def _latest(records: list[CrawlRecord]) -> list[CrawlRecord]:
    return list({record.source: record for record in records}.values())


def _unless_failed(records: list[CrawlRecord]) -> list[CrawlRecord]:
    if any(record.failures for record in _latest(records)):
        raise Failed(records)
    return records
