"""Checks on the candidate's error."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from revalue.defaults import DEFAULT_LEVEL
from revalue.health.backtest import Backtest, Tested, sampled
from revalue.health.checks import Check, judged, not_run
from revalue.health.metrics import interval, sizes, without_market
from revalue.health.windows import Window, one_in
from revalue.model.cars import MILEAGE, age_at, car_key
from revalue.model.published import Model
from revalue.months import month_of
from revalue.settings import Settings
from revalue.settings.training import Gate
from revalue.training import Context, train

Values = Callable[[pd.DataFrame], np.ndarray]
Terms = Callable[[pd.DataFrame], tuple[list[np.ndarray], pd.Series]]  # of sales: a curve's columns, and its target
MIN_PAIRED_ROWS = 20
MAX_PAIRED_ROWS = 5000


def error(backtest: Tested, gate: Gate) -> Check:
    errors = np.abs(np.expm1(-backtest.errors))
    # The lowest median that a sample of this size leaves plausible.
    at_best = np.quantile(errors, max(0.5 - 1 / np.sqrt(len(errors)), 0.25))
    detail = f"median error {np.median(errors):.1%}, market moves apart (limit {gate.max_median_error:.0%})"
    return judged("error", at_best <= gate.max_median_error, detail, np.median(errors))


def error_change(backtest: Tested, earlier: dict[str, float] | None, gate: Gate) -> Check:
    name = "change in error"
    if earlier is None:
        return not_run(name, "no model is live")
    now = backtest.metrics
    allowed = earlier["scatter"] * (1 + gate.max_error_rise) + 2 * np.hypot(now["scatter_se"], earlier["scatter_se"])
    detail = f"mean error {now['scatter']:.1%}, after the live model's {earlier['scatter']:.1%} (limit {allowed:.1%})"
    return judged(name, now["scatter"] <= allowed, detail, now["scatter"] - earlier["scatter"])


def against_naive(backtest: Backtest) -> Check:
    window, schema = backtest.trial.window, backtest.trial.pricer.schema

    def terms(sales: pd.DataFrame) -> tuple[list[np.ndarray], pd.Series]:
        years, distance = np.maximum(age_at(sales), 0) / 12, np.sqrt(sales[MILEAGE] / 1e5)
        new_price = sales["new_price"].fillna(window.train["new_price"].median()) if schema.uses_new_price else 1
        return [years, np.sqrt(years), distance], sales["price"] / new_price

    return against_curve(backtest, window, terms, "age and mileage")


def against_curve(backtest: Tested, window: Window, terms: Terms, about: str) -> Check:
    """Where the curve's terms are all there is to know, a tie passes, if they explain something."""
    (known, target), (asked, truth) = terms(window.train), terms(window.test)
    learning, testing = (np.column_stack([np.ones(len(columns[0])), *columns]) for columns in (known, asked))
    curve = testing @ np.linalg.lstsq(learning, np.log(target))[0]
    naive, flat = (sizes(without_market(np.log(truth).to_numpy() - guess, window.test["date"])) for guess in (curve, 0))
    ours = sizes(backtest.errors)
    low, high = interval(ours - naive)
    better = high < 0 or (low <= 0 and interval(ours - 0.9 * flat)[0] < 0)
    detail = f"mean error {ours.mean():.1%}, against {naive.mean():.1%} for a curve in {about} alone"
    return judged("better than a naive curve", better, detail, ours.mean() - naive.mean())


def against_live(
    sales: pd.DataFrame, is_new: np.ndarray, live: Model | None, learners: list[str], context: Context
) -> Check:
    def twin(rows: pd.DataFrame) -> Values:
        return train(sampled(rows, context), context, learners).values

    rival = (live.version, live.pricer.values) if live else None
    return against_rival(sales, car_key(sales), is_new, twin, rival, context.settings)


def against_rival(
    sales: pd.DataFrame,
    keys: np.ndarray,
    is_new: np.ndarray,
    twin: Callable[[pd.DataFrame], Values],
    live: tuple[str, Values] | None,
    settings: Settings,
) -> Check:
    """A fifth of the new sales is kept from a twin of the candidate, and both it and the live version value it."""
    name = "not worse than the live model"
    if live is None:
        return not_run(name, "no model is live")
    held = one_in(5, keys, settings.training.seed) & is_new & ~pd.Index(keys).isin(keys[~is_new])
    if held.sum() < MIN_PAIRED_ROWS:
        return not_run(name, f"under {5 * MIN_PAIRED_ROWS} new sales to compare on")
    test = sales[held].iloc[:: held.sum() // MAX_PAIRED_ROWS + 1]
    ours, theirs = (sizes(np.log(test["price"].to_numpy() / values(test))) for values in (twin(sales[~held]), live[1]))
    low, high = interval(ours - theirs)
    detail = (
        f"mean error {ours.mean():.1%}, against {live[0]}'s {theirs.mean():.1%} on {len(test):,} new sales "
        f"(difference {100 * low:+.2f} to {100 * high:+.2f} points)"
    )
    return judged(name, low <= settings.gate.max_worse_than_live * theirs.mean(), detail, (low + high) / 2)


def coverage(backtest: Tested, calibration_rows: int, gate: Gate) -> Check:
    scores = backtest.scores
    unmoved = scores["value"] * np.exp(backtest.errors)
    covered = float(unmoved.between(scores["value_low"], scores["value_high"]).mean())
    chance = 2 * np.sqrt(DEFAULT_LEVEL * (1 - DEFAULT_LEVEL) * (1 / len(scores) + 1 / calibration_rows))
    months = len(np.unique(month_of(scores["date"])))
    detail = f"80% ranges held {covered:.1%} of {len(scores):,} prices in {months} month(s), market moves apart"
    check = judged("range coverage", covered >= DEFAULT_LEVEL - gate.max_coverage_gap - chance, detail, covered)
    too_wide = covered > DEFAULT_LEVEL + gate.max_coverage_gap + chance
    return check.model_copy(update={"outcome": "alert"}) if too_wide else check
