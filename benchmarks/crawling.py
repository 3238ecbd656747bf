"""Listings a second from the simulated site, with no rate limit: the default crawl, and one browser for every page."""

import time
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from revalue.crawl.journal import Journal
from revalue.crawl.sources import Source
from revalue.crawl.walk import walk
from revalue.settings import Settings
from revalue.simulate.adverts import Adverts
from revalue.simulate.site import Site

CARS = 1000


def timed(site: Site, browser: str, known: dict[str, str]) -> tuple[dict[str, float], dict[str, str]]:
    """The browser's start is included. Validating and storing, the same for both, are not."""
    settings = Settings.model_validate(tomllib.loads(site.settings))
    source = Source.of("simulated", settings.sources["simulated"].model_copy(update={"browser": browser}))
    with TemporaryDirectory() as folder:
        start = time.perf_counter()
        harvest = walk(source, settings.crawl, Journal(Path(folder), source, "today"), known)
        seconds = time.perf_counter() - start
    if harvest.faults or len(harvest.cells) != len(site.adverts.on(site.day)):
        raise RuntimeError(f"The crawl is not complete: {harvest.faults}")
    found = {name: harvest.counts[name] for name in ("pages", "rendered")}
    speed = {"listings": len(harvest.cells), "seconds": seconds, "a second": len(harvest.cells) / seconds}
    return found | speed, dict(zip(harvest.cells["id"], harvest.cards, strict=True))


def measure(full: bool) -> pd.DataFrame:
    rows: list[dict[str, object]] = []
    for scripts in ("some", "none", "all") if full else ("some",):
        with Site(Adverts.create(CARS), -1, scripts).served() as site:
            paper, _ = timed(site, "always", {})
            first, known = timed(site, "auto", {})
            site.day = 0
            ways = {
                "paper's way": paper,
                "default, first day": first,
                "default, next day": timed(site, "auto", known)[0],
            }
        for way, found in ways.items():
            rows.append(
                {"scripts": scripts, "way": way, **found, "times as fast": found["a second"] / paper["a second"]}
            )
    return pd.DataFrame(rows)
