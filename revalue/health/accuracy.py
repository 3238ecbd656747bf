"""Checks on the candidate's error."""

import numpy as np
import pandas as pd

from revalue.health.backtest import Backtest, sampled
from revalue.health.checks import Check, judged, not_run
from revalue.health.metrics import interval, sizes, without_market
from revalue.health.windows import a_fifth
from revalue.model.cars import MILEAGE, age_at, car_key
from revalue.model.published import Model
from revalue.model.ranges import DEFAULT_LEVEL
from revalue.months import month_of
from revalue.settings.training import Gate
from revalue.training import Context, train

MIN_PAIRED_ROWS = 20
MAX_PAIRED_ROWS = 5000


def error(backtest: Backtest, gate: Gate) -> Check:
    errors = np.abs(np.expm1(-backtest.trial.errors))
    # The lowest median that a sample of this size leaves plausible.
    at_best = np.quantile(errors, max(0.5 - 1 / np.sqrt(len(errors)), 0.25))
    detail = f"median error {np.median(errors):.1%}, market moves apart (limit {gate.max_median_error:.0%})"
    return judged("error", at_best <= gate.max_median_error, detail, np.median(errors))


def error_change(backtest: Backtest, earlier: dict[str, float] | None, gate: Gate) -> Check:
    name = "change in error"
    if earlier is None:
        return not_run(name, "no model is live")
    now = backtest.metrics
    allowed = earlier["scatter"] * (1 + gate.max_error_rise) + 2 * np.hypot(now["scatter_se"], earlier["scatter_se"])
    detail = f"mean error {now['scatter']:.1%}, after the live model's {earlier['scatter']:.1%} (limit {allowed:.1%})"
    return judged(name, now["scatter"] <= allowed, detail, now["scatter"] - earlier["scatter"])


def against_naive(backtest: Backtest) -> Check:
    """Where age and mileage are all there is to know, a tie passes, if they explain something."""
    window, schema = backtest.trial.window, backtest.trial.pricer.schema
    designs, targets = [], []
    for sales in (window.train, window.test):
        years, distance = np.maximum(age_at(sales), 0) / 12, np.sqrt(sales[MILEAGE] / 1e5)
        designs.append(np.column_stack([np.ones(len(sales)), years, np.sqrt(years), distance]))
        new_price = sales["new_price"].fillna(window.train["new_price"].median()) if schema.uses_new_price else 1
        targets.append(np.log(sales["price"] / new_price).to_numpy())
    curve = designs[1] @ np.linalg.lstsq(designs[0], targets[0])[0]
    naive, flat = (sizes(without_market(targets[1] - guess, window.test["date"])) for guess in (curve, 0))
    ours = sizes(backtest.trial.errors)
    low, high = interval(ours - naive)
    better = high < 0 or (low <= 0 and interval(ours - 0.9 * flat)[0] < 0)
    detail = f"mean error {ours.mean():.1%}, against {naive.mean():.1%} for a curve in age and mileage alone"
    return judged("better than a naive curve", better, detail, ours.mean() - naive.mean())


def against_live(
    sales: pd.DataFrame, is_new: np.ndarray, live: Model | None, learners: list[str], context: Context
) -> Check:
    """A fifth of the new sales is kept from a twin of the candidate, and both models value it."""
    name = "not worse than the live model"
    if live is None:
        return not_run(name, "no model is live")
    cars = car_key(sales)
    held = a_fifth(cars, context.settings.training.seed) & is_new & ~pd.Index(cars).isin(cars[~is_new])
    if held.sum() < MIN_PAIRED_ROWS:
        return not_run(name, f"under {5 * MIN_PAIRED_ROWS} new sales to compare on")
    test = sales[held].iloc[:: held.sum() // MAX_PAIRED_ROWS + 1]
    twin = train(sampled(sales[~held], context), context, learners)
    ours, theirs = (sizes(np.log(test["price"].to_numpy() / pricer.values(test))) for pricer in (twin, live.pricer))
    low, high = interval(ours - theirs)
    detail = (
        f"mean error {ours.mean():.1%}, against {live.version}'s {theirs.mean():.1%} on {len(test):,} new sales "
        f"(difference {100 * low:+.2f} to {100 * high:+.2f} points)"
    )
    return judged(name, low <= context.settings.gate.max_worse_than_live * theirs.mean(), detail, (low + high) / 2)


def coverage(backtest: Backtest, calibration_rows: int, gate: Gate) -> Check:
    scores = backtest.scores
    unmoved = scores["value"] * np.exp(backtest.trial.errors)
    covered = float(unmoved.between(scores["value_low"], scores["value_high"]).mean())
    chance = 2 * np.sqrt(DEFAULT_LEVEL * (1 - DEFAULT_LEVEL) * (1 / len(scores) + 1 / calibration_rows))
    months = len(np.unique(month_of(scores["date"])))
    detail = f"80% ranges held {covered:.1%} of {len(scores):,} prices in {months} month(s), market moves apart"
    check = judged("range coverage", covered >= DEFAULT_LEVEL - gate.max_coverage_gap - chance, detail, covered)
    too_wide = covered > DEFAULT_LEVEL + gate.max_coverage_gap + chance
    return check.model_copy(update={"outcome": "alert"}) if too_wide else check
