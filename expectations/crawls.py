"""What a crawl must look like beside the crawls before it."""

from dataclasses import dataclass

import great_expectations.expectations as gxe
import numpy as np
import pandas as pd

from revalue.expectations.suites import Rule
from revalue.expectations.validation import failures
from revalue.health.checks import Check, Outcome, not_run
from revalue.listings.crawl import Crawl, CrawlRecord
from revalue.reading.survey import thinned
from revalue.settings import Settings
from revalue.valuation.plausibility import unit_doubts

RECENT_CRAWLS = 7
MIN_ROWS = 10
MIN_USUAL_FILL = 0.2
UNMATCHED_PRICE_FACTOR = 1.5  # with no listing in common, the mix moves the median too
KM_FACTORS = (0.75, 1.33)  # short of a mile
SHOWN_FAULTS = 3
# What the crawler itself reports, and what each costs.
FAULTS: dict[str, Outcome] = {"access": "failed", "layout": "failed", "coverage": "failed", "detail pages": "alert"}


@dataclass(frozen=True)
class Measure:
    name: str
    values: pd.Series  # one, or one a field; none where there is nothing to compare with
    low: float | None
    high: float | None
    says: str  # with {} for the labels of the values
    breach: Outcome = "failed"


def check_crawl(
    crawl: Crawl, listings: pd.DataFrame, earlier: list[CrawlRecord], settings: Settings, accept: bool = False
) -> tuple[Check, ...]:
    """`earlier` are the source's own. With `accept`, a difference from them is only an alert."""
    own = [_faults(name, crawl.faults.get(name, []), breach) for name, breach in FAULTS.items() if crawl.counts]
    lacking = "{:.0%} lack a usable price, mileage or age."
    own.append(_one("readable rows", crawl.unreadable, None, settings.ingest.max_rejected_share, lacking))
    compared = _comparisons(crawl, listings, earlier, settings)
    measures = [measure for measure in own + compared if len(measure.values)]
    table = pd.DataFrame({each.name: each.values.reset_index(drop=True) for each in measures}, dtype=float)
    rules = [
        Rule(
            gxe.ExpectColumnValuesToBeBetween(column=each.name, min_value=each.low, max_value=each.high), (), each.name
        )
        for each in measures
    ]
    broken = {rule.reason: rows for rule, rows in failures(table, rules)}
    return (
        *(_verdict(measure, broken, measure.breach) for measure in own),
        *(_verdict(measure, broken, "alert" if accept else measure.breach) for measure in compared),
    )


def _verdict(measure: Measure, broken: dict[str, list[int]], breach: Outcome) -> Check:
    if measure.values.empty:
        return not_run(measure.name, "nothing to compare with")
    labels = measure.values.index[broken.get(measure.name, slice(None))]
    outcome = breach if measure.name in broken else "passed"
    detail = measure.says.format(", ".join(labels)) if outcome != "passed" or measure.says == "{}" else "none"
    return Check(name=measure.name, outcome=outcome, detail=detail)


def _one(name: str, value: float, low: float | None, high: float | None, says: str) -> Measure:
    return Measure(name, pd.Series({says.format(value): value}).dropna(), low, high, "{}")


def _faults(name: str, faults: list[str], breach: Outcome) -> Measure:
    more = f" And {len(faults) - SHOWN_FAULTS:,} more." * (len(faults) > SHOWN_FAULTS)
    return Measure(name, pd.Series({" ".join(faults[:SHOWN_FAULTS]) + more or "none": len(faults)}), 0, 0, "{}", breach)


def _comparisons(crawl: Crawl, listings: pd.DataFrame, earlier: list[CrawlRecord], settings: Settings) -> list[Measure]:
    start = max((place for place, record in enumerate(earlier) if record.accepted and record.stored), default=0)
    normal = [record for record in earlier[start:] if record.whole and record.stored]
    sized = [record for record in normal if all(check.name == "fields" for check in record.failures)]
    # A crawl that was cut short is already reported, and its size and mix say nothing more.
    comparable = crawl.whole and not crawl.cut_short
    last = sized[-1] if sized and comparable else None

    rows, old = crawl.rows, listings.reindex(crawl.rows.index)
    ratios, move = (rows["price"] / old["price"]).dropna(), 1 + settings.listings.max_price_move
    factor = ratios.median() if len(ratios) >= MIN_ROWS else np.nan
    if len(ratios) < MIN_ROWS <= rows["price"].count() and last and last.median_price:
        factor, move = rows["price"].median() / last.median_price, max(move, UNMATCHED_PRICE_FACTOR)
    known = old["first_seen"].notna()
    differs = [
        rows[name].notna() & old[name].notna() & (rows[name] != old[name]) for name in ("registered_on", "model_year")
    ]
    other_cars = np.any(differs, axis=0)[known].mean() if known.sum() >= MIN_ROWS else np.nan
    size = len(rows) / last.rows if last else np.nan
    judged = normal if crawl.whole and len(rows) >= MIN_ROWS else []
    return [
        _one("rows", size, 1 - settings.listings.max_row_fall, None, "it has {:.0%} of the last full crawl's rows."),
        _one("prices", factor, 1 / move, move, "prices are {:.3g} times what they were."),
        _one("mileages", _mileage_factor(crawl, old, listings), *KM_FACTORS, "mileages are {:.3g} times the usual."),
        _one("ids", other_cars, None, 0.5, "{:.0%} of the known ids now belong to other cars."),
        Measure("fields", _kept(crawl, judged, RECENT_CRAWLS), 0.5, None, "{} went empty."),
        Measure("lost fields", _kept(crawl, judged, len(judged)), 0.5, None, "{} used to be filled.", "alert"),
    ]


def _mileage_factor(crawl: Crawl, old: pd.DataFrame, listings: pd.DataFrame) -> float:
    """Against the same listings before. A new source has none, so its cars are held to like cars of the others."""
    ratios = (crawl.rows["mileage_km"] / old["mileage_km"].where(old["mileage_km"] > 0)).dropna()
    if len(ratios) >= MIN_ROWS:
        return float(ratios.median())
    doubts = unit_doubts(thinned(crawl.rows).assign(date=crawl.day), thinned(listings), ("price", "new_price"))
    return doubts[0].factor if doubts else np.nan


def _kept(crawl: Crawl, earlier: list[CrawlRecord], count: int) -> pd.Series:
    """How full each field is, over the fullest that it was in the last crawls that read it."""
    kept = {}
    for name, share in crawl.filled.items():
        fullest = max([record.filled[name] for record in earlier if name in record.filled][-count:], default=0)
        if fullest >= MIN_USUAL_FILL:
            kept[name] = share / fullest
    return pd.Series(kept, dtype=float)
