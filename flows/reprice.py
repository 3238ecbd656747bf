"""The three-round circular repricing."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from revalue.crawl.searches import Groups
from revalue.crawl.sources import Source
from revalue.flows.crawl import crawl_sources, day_of
from revalue.flows.watching import watched
from revalue.listings.crawl import CrawlRecord
from revalue.reprice.rounds import flagged, groups_to_recrawl
from revalue.reprice.scores import best, scores, summarise
from revalue.store.workspace import Workspace
from revalue.tasks.reprice import (
    first_round,
    gather_listings,
    log_rounds,
    second_round,
    store_repricings,
    third_round,
    value_listings,
)


@dataclass(frozen=True)
class Repriced:
    summary: dict[str, float]
    rounds: pd.DataFrame
    left_out: dict[str, int]
    recrawls: list[CrawlRecord]
    run_id: str


def recrawl_groups(workspace: Workspace, flags: pd.DataFrame, day: pd.Timestamp) -> list[CrawlRecord]:
    """Only sources in the settings are visited. For any other, its latest stored crawl is the recrawl."""
    sites = workspace.settings.sources
    flagged_groups = {name: groups for name, groups in groups_to_recrawl(flags).items() if name in sites}
    return crawl_sources(
        workspace, [(Source.of(name, sites[name]), Groups(groups)) for name, groups in flagged_groups.items()], day
    )


@watched
def reprice(home: Path, as_of: str | None = None, recrawl: bool = True) -> Repriced:
    workspace, day = Workspace.at(home), day_of(as_of)
    with workspace.writing():
        stock = gather_listings(workspace)
        first = first_round(stock)
        flags = flagged(first, stock)
        recrawls = recrawl_groups(workspace, flags, day) if recrawl else []
        latest = gather_listings(workspace) if recrawls else stock
        second = second_round(first, stock, latest)
        rounds = [first, second, third_round(second, stock)]
        kept, table = best(rounds), scores(rounds, stock)
        repricings = value_listings(kept, latest)
        summary = summarise(rounds, repricings, latest)
        run_id = log_rounds(workspace, rounds, table, summary)
        store_repricings(workspace, repricings, table, run_id)
    return Repriced(summary, table, stock.left_out, recrawls, run_id)
