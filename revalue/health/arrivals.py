"""Checks on the sales that are new since the live model: are they honest, and did the market move?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from revalue.health.checks import Check, Outcome, judged, not_run
from revalue.model.cars import LOG_NEW_PRICE, usual
from revalue.model.pricer import Pricer
from revalue.model.published import Model
from revalue.months import label, month_of
from revalue.settings import Gate

MAX_ROWS_A_GROUP = 2000
MIN_ROWS_FOR_LEVEL = 5
MIN_ROWS_FOR_SCATTER = 15
MIN_MONTHS_WITHOUT_LIVE = 2
NEIGHBOUR_MONTHS = 4
SCATTER_SHARE = 0.75


@dataclass(frozen=True)
class Blame:
    batch: str
    months: list[str]  # empty: the whole batch
    reason: str


def surprises(fresh: pd.DataFrame, candidate: Pricer, live: Model | None) -> pd.DataFrame:
    """For each batch and month, how far its prices stand from what was expected, and how widely they scatter.

    The live model sets the expectation. Before there is one, the candidate does, with each month's market
    level taken from the months around it.
    """
    fresh = fresh.assign(_month=month_of(fresh["date"]))
    counts = fresh.groupby(["batch", "_month"]).size()
    rows = fresh.sample(frac=1, random_state=0).groupby(["batch", "_month"]).head(MAX_ROWS_A_GROUP)
    pricer = live.pricer if live else candidate
    estimate, outlook = pricer.estimate(rows), pricer.outlook
    error = np.log(rows["price"].to_numpy()) - estimate.log_value + outlook.move(estimate.ahead)
    if not live and len(outlook.months) >= MIN_MONTHS_WITHOUT_LIVE:
        months, index = np.array(outlook.months), np.array(outlook.index)
        for month in np.unique(rows["_month"]):
            others = np.flatnonzero(months != month)
            nearest = others[np.argsort(np.abs(months[others] - month), kind="stable")[:NEIGHBOUR_MONTHS]]
            # Counting the month itself keeps an honest one from being blamed for its only neighbour.
            around = index[nearest] if len(nearest) > 2 or month >= months[-1] else np.interp([month], months, index)
            error[rows["_month"] == month] += np.interp(month, months, index) - np.median(around)
    table = pd.DataFrame({"batch": rows["batch"], "month": rows["_month"], "error": error})
    cars = estimate.cars
    table["new_price"] = cars[LOG_NEW_PRICE] - cars.get(usual(LOG_NEW_PRICE), 0)
    table["size"] = live.ranges.size(estimate) if live else 1.0
    # An unseen model's price is too uncertain to accuse, unless its new price anchors it.
    table = table[~estimate.unseen | (pricer.schema.uses_new_price & ~estimate.guessed_new_price)]
    groups = table.groupby(["batch", "month"])
    table["gap"] = (table["error"] - groups["error"].transform("median")).abs() / table["size"]
    found = groups.agg(rows=("error", "size"), level=("error", "median"), new_price=("new_price", "median"))
    found["noise"] = groups["error"].quantile(0.75) - groups["error"].quantile(0.25)
    found["scatter"] = table.groupby(["batch", "month"])["gap"].quantile(SCATTER_SHARE)
    enough = found["scatter"][found["rows"] >= MIN_ROWS_FOR_SCATTER]
    ordinary = np.quantile(np.abs(live.ranges.scores), SCATTER_SHARE) if live else enough.quantile(0.5, "lower")
    found["scatter"] /= max(ordinary, 0.02)
    return found.assign(sales=counts).reset_index()


def new_prices(found: pd.DataFrame, vouched: set[str], gate: Gate) -> tuple[Check, list[Blame]]:
    name = "new prices"
    found = found[(found["rows"] >= MIN_ROWS_FOR_LEVEL) & ~found["batch"].isin(vouched)]
    if found.empty:
        return not_run(name, f"no new batch has {MIN_ROWS_FOR_LEVEL} sales of known cars in one month"), []
    blames = []
    for batch, months in found.groupby("batch"):
        faults = {label(month.month): fault for month in months.itertuples() if (fault := _fault(month, gate))}
        if faults:
            share = months["sales"][months["month"].map(label).isin(faults)].sum() / months["sales"].sum()
            reason = "; ".join(f"in {month}, {fault}" for month, fault in list(faults.items())[-3:])
            blames.append(Blame(str(batch), [] if share >= 0.5 else list(faults), reason))
    detail = ". ".join(f"Batch {blame.batch}: {blame.reason}" for blame in blames)
    fine = f"the level and scatter of {found['sales'].sum():,} new prices are ordinary"
    return judged(name, not blames, detail or fine), blames


def _fault(month: tuple, gate: Gate) -> str:
    rows, level, new_price, scatter = (getattr(month, name) for name in ("rows", "level", "new_price", "scatter"))
    if abs(level) > np.log(gate.max_price_factor):
        return f"prices are {np.exp(level):.3g} times what such cars fetch, as if in another unit"
    if abs(new_price) > 2 * np.log(gate.max_price_factor) and rows >= MIN_ROWS_FOR_SCATTER:
        return f"new prices are {np.exp(new_price):.3g} times those of the same models, as if in another unit"
    if rows >= MIN_ROWS_FOR_SCATTER and scatter > gate.max_scatter_factor * np.exp(1.5 / np.sqrt(rows)):
        return f"prices scatter {scatter:.1f} times as widely as usual, as if on the wrong rows"
    return ""


def market_move(found: pd.DataFrame, candidate: Pricer, live: Model | None, gate: Gate) -> Check:
    name, outlook = "market move", candidate.outlook
    if live:
        recent = found[found["month"] >= max(live.pricer.schema.last_month, candidate.schema.last_month)]
        if recent["rows"].sum() < MIN_ROWS_FOR_LEVEL:
            return not_run(name, "too few new sales in the latest month")
        level, noise = (np.average(recent[column], weights=recent["rows"]) for column in ("level", "noise"))
        since, margin = f"since {live.version}", 2 * noise / np.sqrt(recent["rows"].sum())
    elif len(outlook.months) > 1:
        level, since, margin = outlook.index[-1] - outlook.index[-2], "in the last month", 0.005
    else:
        return not_run(name, "the sales cover one month")
    move = float(np.expm1(level))
    outcome: Outcome = "passed"
    if abs(move) - margin > gate.alert_market_move:
        outcome = "held" if abs(move) - margin > gate.hold_market_move else "alert"
    limits = f"alert above {gate.alert_market_move:.0%}, hold above {gate.hold_market_move:.0%}"
    return Check(name=name, outcome=outcome, detail=f"prices moved {move:+.1%} {since} ({limits})", value=move)
