"""Crawl listing sites, or load crawls that were made elsewhere."""

from pathlib import Path

import pandas as pd
from prefect import flow

from revalue.crawl.searches import Groups
from revalue.crawl.sources import Source, choose
from revalue.errors import RevalueError
from revalue.listings import sightings
from revalue.listings.crawl import CrawlRecord
from revalue.store.workspace import Workspace
from revalue.tasks.crawl import fetch, journal_of, typed
from revalue.tasks.ingest import validate
from revalue.tasks.listings import read_listings, store_crawls
from revalue.valuation.request import parse_day


class Failed(RevalueError):
    """A source's latest crawl failed its checks. Raised so that the flow run shows as failed."""

    def __init__(self, records: list[CrawlRecord]) -> None:
        super().__init__(" ".join(record.trouble for record in _latest(records)).strip())
        self.records = records


def day_of(as_of: str | None) -> pd.Timestamp:
    return parse_day(as_of) if as_of else pd.Timestamp.today().normalize()


def crawl_source(
    workspace: Workspace, source: Source, day: pd.Timestamp, groups: Groups | None = None, accept: bool = False
) -> CrawlRecord:
    crawled = typed(workspace, source, day, fetch(workspace, source, day, groups), groups is None)
    (record,) = store_crawls(workspace, [crawled], accept)
    if not crawled.cut_short:  # else another run today fetches only what is missing
        journal_of(workspace, source, day, groups is None).discard()
    return record


@flow
def crawl(home: Path, source: str | None = None, as_of: str | None = None, accept: bool = False) -> list[CrawlRecord]:
    workspace, day = Workspace.at(home), day_of(as_of)
    with workspace.writing():
        sources = choose(workspace.settings, source)
        return _unless_failed([crawl_source(workspace, each, day, accept=accept) for each in sources])


@flow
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
