"""Checks on the sales that are new since the live model: are they honest, and did the market move?"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from revalue.health.checks import Check, Outcome, judged, not_run
from revalue.model.cars import AGE, LOG_NEW_PRICE, MILEAGE, usual
from revalue.model.pricer import Pricer
from revalue.model.published import Model
from revalue.months import label, month_of
from revalue.settings.training import Gate

MAX_ROWS_A_GROUP = 2000
MIN_ROWS_FOR_LEVEL = 5
MIN_ROWS_FOR_SCATTER = 15
NEARLY_NEW_KM = 3000
NEIGHBOUR_MONTHS = 4
SCATTER_SHARE = 0.75
INDEX_NOISE = 0.01


@dataclass(frozen=True)
class Blame:
    batch: str
    months: list[str]  # empty: the whole batch
    reason: str


def surprises(fresh: pd.DataFrame, candidate: Model, live: Model | None) -> pd.DataFrame:
    """For each batch and month, how far its prices stand from what was expected, and how widely they scatter.

    The live model sets the expectation. Before there is one, the candidate does, with each month's market
    level taken from the months around it.
    """
    keys = ["batch", "_month"]
    fresh = fresh.assign(_month=month_of(fresh["date"]))
    fresh["_sales"] = fresh.groupby(keys)["price"].transform("size")
    rows = fresh.sample(frac=1, random_state=0).groupby(keys).head(MAX_ROWS_A_GROUP)
    pricer, ranges = (live or candidate).pricer, (live or candidate).ranges
    estimate = pricer.estimate(rows)
    cars = estimate.cars
    error = np.log(rows["price"].to_numpy()) - estimate.log_value + pricer.outlook.move(estimate.ahead)
    usual_km = cars[usual(MILEAGE)] * (cars[AGE] + 1) / (cars[usual(AGE)] + 1)
    table = rows[[*keys, "_sales"]].assign(
        error=error if live else error + above_neighbours(rows["_month"], pricer.outlook.months, pricer.outlook.index),
        size=ranges.size(estimate),  # a month of old cars scatters more
        new_price=cars[LOG_NEW_PRICE] - cars.get(usual(LOG_NEW_PRICE), 0),
        mileage=np.log((cars[MILEAGE] + NEARLY_NEW_KM) / (usual_km + NEARLY_NEW_KM)),
    )
    # An unseen model with no new price is a rough witness, heard only where there are too few better ones.
    table["rough"] = estimate.unseen & ~(pricer.schema.uses_new_price & ~estimate.guessed_new_price)
    better = (~table["rough"]).groupby([table[key] for key in keys]).transform("sum")
    table = table[~table["rough"] | (estimate.supported & (better < MIN_ROWS_FOR_LEVEL))]
    return summarised(table, live.ranges.scores if live else [])


def summarised(table: pd.DataFrame, usual_errors: list[float]) -> pd.DataFrame:
    """From each new sale's error, and the size that the live model expected of it, to each batch and month's."""
    keys = ["batch", "_month"]
    table["miss"] = (table["error"] - table.groupby(keys)["error"].transform("median")).abs()
    groups = table.assign(scatter=table["miss"] / table["size"]).groupby(keys)
    found = groups[list(table.filter(["_sales", "error", "miss", "new_price", "mileage"]))].median()
    found = found.assign(
        rows=groups.size(), rough=groups["rough"].any(), scatter=groups["scatter"].quantile(SCATTER_SHARE)
    )
    enough = found["scatter"][found["rows"] >= MIN_ROWS_FOR_SCATTER]
    ordinary = np.quantile(np.abs(usual_errors), SCATTER_SHARE) if usual_errors else enough.quantile(0.5, "lower")
    found["scatter"] /= max(ordinary, 0.02)
    return found.reset_index().rename(columns={"_month": "month", "_sales": "sales", "error": "level"})


def above_neighbours(sold: pd.Series, index_months: ArrayLike, levels: ArrayLike) -> np.ndarray:
    months, index, above = np.array(index_months), np.array(levels), {}
    for month in sold.unique():
        others = np.flatnonzero(months != month)
        nearest = others[np.argsort(np.abs(months[others] - month), kind="stable")[:NEIGHBOUR_MONTHS]]
        # Too few neighbours cannot outvote a month; then only the latest is held to those before it.
        is_judged = len(nearest) > 2 or (len(nearest) and month >= months[-1])
        above[month] = np.interp(month, months, index) - np.median(index[nearest]) if is_judged else 0
    return sold.map(above).to_numpy(float)


def new_prices(found: pd.DataFrame, vouched: set[str], gate: Gate) -> tuple[Check, list[Blame]]:
    name = "new prices"
    found = found[(found["rows"] >= MIN_ROWS_FOR_LEVEL) & ~found["batch"].isin(vouched)]
    if found.empty:
        return not_run(name, f"no new batch has {MIN_ROWS_FOR_LEVEL} sales that it can judge in one month"), []
    blames = []
    for batch, months in found.groupby("batch"):
        faults = {label(month.month): fault for month in months.itertuples() if (fault := _fault(month, gate))}
        if faults:
            share = months["sales"][months["month"].map(label).isin(faults)].sum() / months["sales"].sum()
            reason = "; ".join(f"in {month}, {fault}" for month, fault in list(faults.items())[-3:])
            blames.append(Blame(str(batch), [] if share >= 0.5 else list(faults), reason))
    detail = ". ".join(f"Batch {blame.batch}: {blame.reason}" for blame in blames)
    fine = f"the prices of {found['sales'].sum():,.0f} new sales are ordinary in level and scatter"
    return judged(name, not blames, detail or fine), blames


def _fault(month: Any, gate: Gate) -> str:
    limit = np.log(gate.max_price_factor)
    if abs(month.level) > (2 * limit if month.rough else limit):
        return f"prices are {np.exp(month.level):.3g} times what such sales fetch, as if in another unit"
    if month.rough or month.rows < MIN_ROWS_FOR_SCATTER:
        return ""
    for name, level in (("new prices", getattr(month, "new_price", 0)), ("mileages", getattr(month, "mileage", 0))):
        if abs(level) > 2 * limit:
            return f"{name} are {np.exp(level):.3g} times those of such cars, as if in another unit"
    if month.scatter > gate.max_scatter_factor * np.exp(1.5 / np.sqrt(month.rows)):
        return f"prices scatter {month.scatter:.1f} times as widely as usual, as if on the wrong rows"
    return ""


def market_move(found: pd.DataFrame, shift: pd.Series | None, candidate: Pricer, gate: Gate) -> Check:
    """`shift` is how far the candidate's values are from the live model's, if there is one.

    New prices show a move in full, where a thin month moves the index only part of the way. The shift shows
    one that came in through cars that the live model could not judge. The larger counts.
    """
    outlook = candidate.outlook
    if shift is not None:
        return move_since_live(found, shift, candidate.schema.last_month, gate)
    if len(outlook.months) > 1:
        return _moved([(outlook.index[-1] - outlook.index[-2], INDEX_NOISE)], "in the last month", gate)
    return not_run("market move", "the sales cover one month")


def move_since_live(found: pd.DataFrame, shift: pd.Series, last_month: float, gate: Gate) -> Check:
    moves = [(shift.median() if len(shift) else 0, INDEX_NOISE)]
    recent = found[(found["month"] >= last_month) & ~found["rough"]]
    if recent["rows"].sum() >= MIN_ROWS_FOR_LEVEL:
        level, miss = (np.average(recent[column], weights=recent["rows"]) for column in ("level", "miss"))
        moves.append((level, 4 * miss / np.sqrt(recent["rows"].sum())))  # two standard errors of a median
    return _moved(moves, "since the live model", gate)


def _moved(moves: list[tuple[float, float]], since: str, gate: Gate) -> Check:
    """Each move is a log change, with its margin of error."""
    certain, move = max((abs(np.expm1(level)) - margin, float(np.expm1(level))) for level, margin in moves)
    outcome: Outcome = "passed"
    if certain > gate.alert_market_move:
        outcome = "held" if certain > gate.hold_market_move else "alert"
    limits = f"alert above {gate.alert_market_move:.0%}, hold above {gate.hold_market_move:.0%}"
    return Check(name="market move", outcome=outcome, detail=f"prices moved {move:+.1%} {since} ({limits})", value=move)
