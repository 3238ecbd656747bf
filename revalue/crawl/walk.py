"""Walk a source's searches, splitting those that hit the cap, then the detail pages of new and changed listings."""

import hashlib
import json
import logging
import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass

import pandas as pd

from revalue.crawl.fetcher import Fetcher, Parser
from revalue.crawl.journal import Journal
from revalue.crawl.page import Card, Lost, Page, Stop, Unrecognised
from revalue.crawl.searches import Groups, Search, searches
from revalue.crawl.sources import Source
from revalue.settings.listings import Crawling

MAX_LOST_IN_A_ROW = 5
MIN_SHARE_OF_TOTAL = 0.95  # listings come and go while a search is being read
PROGRESS_SECONDS = 10
_ODD = "unrecognised detail pages"
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Harvest:
    cells: pd.DataFrame
    cards: pd.Series  # the digest of each row's card, once its detail page is read
    skimmed: pd.Series  # rows whose detail page was not read this time
    faults: dict[str, list[str]]  # by the name of the check that reports them
    counts: dict[str, int]


def walk(
    source: Source, settings: Crawling, journal: Journal, known: Mapping[str, str], groups: Groups | None = None
) -> Harvest:
    """`known` has the card digest of each stored listing, by id. With `groups`, only their cars are taken."""
    with closing(Fetcher(source, settings)) as fetcher:
        run = _Walk(source, settings, fetcher, journal)
        try:
            for search in searches(source.site, groups):
                run.search(search)
            if groups:
                run.cards = {key: card for key, card in run.cards.items() if groups.may_hold(card)}
            run.details(known)
        except Stop as stop:
            run.faults["access"].append(f"{stop} The crawl stopped there.")
    # A few odd detail pages are adverts that were just taken down.
    if odd := run.faults.pop(_ODD, []):
        run.faults["layout" if len(odd) > max(len(run.detailed), 2) else "detail pages"] += odd
    wanting = {key for key, card in run.cards.items() if source.wants_details(card)} - run.detailed.keys()
    return Harvest(
        pd.DataFrame([run.detailed.get(key, {}) | card for key, card in run.cards.items()], dtype="str"),
        pd.Series([_digest(card) if key in run.detailed else None for key, card in run.cards.items()], dtype="str"),
        pd.Series([key in wanting for key in run.cards], dtype=bool),
        dict(run.faults),
        {"pages": run.fetched, "rendered": fetcher.rendered, "details": len(run.detailed), "resumed": run.resumed},
    )


class _Walk:
    def __init__(self, source: Source, settings: Crawling, fetcher: Fetcher, journal: Journal) -> None:
        self._source, self._settings, self._fetcher, self._journal = source, settings, fetcher, journal
        self.cards: dict[str, Card] = {}
        self.detailed: dict[str, Card] = {}
        self.faults: dict[str, list[str]] = defaultdict(list)
        self.fetched, self.resumed, self._lost, self._reported = 0, len(journal.pages), 0, time.monotonic()

    def search(self, search: Search) -> None:
        cap, total = self._source.site.cap, None
        found: set[str] = set()
        url: str | None = search.url
        while url:
            try:
                page = self._page(url, self._source.read_list, "coverage", "layout")
            except Lost:
                return
            cards = {card.get("id") or _digest(card): card for card in page.cards}
            self.cards |= cards
            total = total if page.total is None else page.total
            # Past its cap, a site may serve its last page for ever.
            url = page.next_url if cards.keys() - found else None
            found |= cards.keys()
            if cap and search.halves and (total or 0) > cap:
                break
        capped = bool(cap and (len(found) >= cap if total is None else total > max(cap, len(found))))
        if capped or len(found) < MIN_SHARE_OF_TOTAL * (total or 0):
            for half in search.halves:
                self.search(half)
            if not search.halves:
                self.faults["coverage"].append(
                    f"{search.url} gave {len(found):,} of {f'{total:,}' if total else 'its'} listings, and cannot be "
                    "split. Give narrower urls, or ones with {low} and {high}."
                )

    def details(self, known: Mapping[str, str]) -> None:
        for key, card in self.cards.items():
            # A card with no price cannot show that nothing changed.
            unchanged = "price" in card and known.get(key) == _digest(card)
            if self._source.wants_details(card) and not unchanged:
                with suppress(Lost):
                    page = self._page(self._source.detail_url(card), self._source.read_details, "detail pages", _ODD)
                    self.detailed[key] = page.cards[0]

    def _page(self, url: str, parse: Parser, lost_check: str, unknown_check: str) -> Page:
        if url not in self._journal.pages:
            if self.fetched == self._settings.max_pages:
                raise Stop(f"crawl.max_pages ({self.fetched:,}) is reached; run it again today to go on.")
            self.fetched += 1
            try:
                self._journal.keep(url, self._fetcher.page(url, parse))
            except Lost as lost:
                self.faults[unknown_check if isinstance(lost, Unrecognised) else lost_check].append(str(lost))
                self._lost += 1
                if self._lost == MAX_LOST_IN_A_ROW:
                    raise Stop(f"{MAX_LOST_IN_A_ROW} pages in a row failed.") from lost
                raise
            self._lost = 0
        if time.monotonic() > self._reported + PROGRESS_SECONDS:
            self._reported = time.monotonic()
            log.info("%s pages, %s listings", f"{self.fetched:,}", f"{len(self.cards):,}")
        return self._journal.pages[url]


def _digest(card: Card) -> str:
    cells = sorted((name, cell) for name, cell in card.items() if name != "url")  # links carry tracking codes
    return hashlib.sha256(json.dumps(cells).encode()).hexdigest()[:16]
