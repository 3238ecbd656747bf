"""Are the right listings flagged? Against the simulator's truth, and by what became of real ones."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks import listings
from benchmarks.listings import Repricing, booked, crawls_of
from revalue.listings.crawl import Crawl
from revalue.reprice.rounds import flagged
from revalue.simulate.adverts import Adverts

SEEDS = (11, 12, 13)
FOLLOW_WEEKS = 4


def simulated(cars: int, seed: int) -> dict[str, float]:
    """A crawl, and a recrawl a week later. Errors are those of held-out cars against their true values."""
    adverts = Adverts.create(cars, seed, "2026-06-20")
    before, now = adverts.on(-7), adverts.on(0)
    book = booked(crawls_of(before))
    done = Repricing.of(book, booked(crawls_of(now), book))
    overpriced, truth = now["id"].map(done.verdicts().set_index("id")["overpriced"]), before.set_index("id")
    first = done.rounds[0]
    in_round_1 = first.cars["id"].isin(flagged(first, done.stock)["id"])
    found = {}
    for kind in ("stale", "fair"):
        found[f"{kind} overpriced"] = overpriced[now[f"true_{kind}"]].mean()
        found[f"{kind} flagged in round 1"] = in_round_1[first.cars["id"].map(truth[f"true_{kind}"])].mean()
    for each in done.rounds:
        errors = each.untouched["value"] / each.untouched["id"].map(truth["true_value"]) - 1
        found[f"true error, round {each.number}"] = errors.abs().mean()
    return found


def followed(crawls: list[Crawl], origins: range, sold_on: pd.Series | None = None) -> Iterator[pd.DataFrame]:
    """Reprice at each origin from the crawls up to it alone, then look at the next ones."""
    book, done = booked([]), 0
    for origin in origins:
        book, done = booked(crawls[done : origin + 1], book), origin + 1
        rows = Repricing.of(book).verdicts().dropna(subset=["price", "value"])
        later = crawls[origin + 1 : origin + 1 + FOLLOW_WEEKS]
        lowest = pd.concat([crawl.rows["price"] for crawl in later]).groupby(level=0).min().reindex(rows.index)
        unsold = (
            rows.index.isin(later[-1].rows.index) if sold_on is None else ~(rows["id"].map(sold_on) <= later[-1].day)
        )
        yield rows.assign(cut=lowest < rows["price"], unsold=unsold)


def real(name: str, origins: Iterator[pd.DataFrame]) -> Iterator[dict[str, object]]:
    rows = pd.concat(origins).drop_duplicates("vehicle_id")  # each car at its first origin, so rows are independent
    flags, rest = rows[rows["overpriced"]], rows[~rows["overpriced"]]
    for outcome in ("cut", "unsold"):
        margin = 1.96 * np.sqrt(sum(part[outcome].var() / len(part) for part in (flags, rest)))
        shares = {"overpriced": flags[outcome].mean(), "rest": rest[outcome].mean(), "margin": margin}
        yield {"set": name, "measure": f"{outcome} ({len(flags):,} overpriced, {len(rest):,} others)"} | shares


def measure(full: bool) -> pd.DataFrame:
    rows: list[dict[str, object]] = []
    for cars in (1000, 10_000):
        runs = pd.DataFrame(simulated(cars, seed) for seed in SEEDS).agg(["mean", "min", "max"])
        rows += [{"set": f"simulated, {cars:,}", "measure": name} | runs[name].to_dict() for name in runs]
    weekly = listings.autoscout24()[::7]
    rows += real("autoscout24-lu", followed(weekly, range(4, len(weekly) - FOLLOW_WEEKS, 8)))
    weekly, fates = listings.com58(pd.date_range("2020-04-04", "2021-07-31", freq="7D"))
    rows += real("58com", followed(weekly, range(24, len(weekly) - FOLLOW_WEEKS, 8), fates["sold_on"]))
    return pd.DataFrame(rows)
