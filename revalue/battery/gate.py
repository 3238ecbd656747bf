"""The health gate's checks, on a candidate battery model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from revalue.battery.contenders import Lesson
from revalue.battery.model import PackModel
from revalue.battery.packs import CAPACITY, HEALTH, pack_key
from revalue.battery.training import Candidate, scored
from revalue.fields import BATTERY
from revalue.health import accuracy, arrivals
from revalue.health.behaviour import ROUNDING, SWEPT_CARS
from revalue.health.checks import Check, judged, not_run
from revalue.health.drift import LiveError
from revalue.health.gate import BASKET_ROWS, Live, approval
from revalue.months import month_of

HEALTH_SWEEP = np.linspace(BATTERY[HEALTH].low, BATTERY[HEALTH].high, 101)


@dataclass(frozen=True)
class Evidence:
    candidate: Candidate
    live: Live[PackModel] | None
    vouched: set[str]

    @cached_property
    def is_new(self) -> np.ndarray:
        return ~self.candidate.sales.packs["batch"].isin(self.live.batches if self.live else []).to_numpy()

    @property
    def live_error(self) -> LiveError | None:
        if self.live is None:
            return None
        return live_error(self.live.model, self.candidate.sales.packs[self.is_new])


def live_error(model: PackModel, packs: pd.DataFrame) -> LiveError | None:
    later = packs[model.months_ahead(packs) > 0]
    return LiveError.of(model.version, scored(later, model.appraise(later))) if len(later) else None


def judge(evidence: Evidence) -> tuple[list[Check], list[arrivals.Blame]]:
    candidate, live = evidence.candidate, evidence.live
    sales, tested, choice = candidate.sales, candidate.tested, candidate.choice
    packs, settings, gate = sales.packs, sales.context.settings, sales.context.settings.gate
    # An undated sale counts as this month's.
    months = pd.Series(month_of(packs["date"].fillna(pd.Timestamp.today().as_unit("s"))), packs.index)
    found = _surprises(packs.assign(_month=months)[evidence.is_new], candidate.model, live.model if live else None)
    prices, blames = arrivals.new_prices(found, evidence.vouched, gate)
    move = not_run("market move", "no model is live")
    if live:
        basket = packs.tail(BASKET_ROWS).assign(date=packs["date"].max())
        basket = basket[~live.model.unseen_types(basket)]
        shift = pd.Series(np.log(candidate.model.pricer.values(basket) / live.model.pricer.values(basket)))
        move = arrivals.move_since_live(found, shift, months.max(), gate)

    def twin(rows: pd.DataFrame) -> accuracy.Values:
        return choice.refit(Lesson.prepare(rows, sales.context)).values

    def terms(rows: pd.DataFrame) -> tuple[list[np.ndarray], pd.Series]:
        capacity = rows[CAPACITY].fillna(sales.window.train[CAPACITY].median()).fillna(1)
        return [np.log(capacity), rows[HEALTH]], rows["price"]

    rival = (live.model.version, live.model.pricer.values) if live else None
    checks = [
        prices,
        move,
        accuracy.error(tested, gate),
        accuracy.error_change(tested, live.metrics if live else None, gate),
        accuracy.against_rival(packs, pack_key(packs), evidence.is_new, twin, rival, settings),
        accuracy.against_curve(tested, sales.window, terms, "capacity and health"),
        accuracy.coverage(tested, len(choice.window.test), gate),
        monotonicity(candidate.model, packs),
        *approval(settings.publish),
    ]
    return checks, blames


def monotonicity(model: PackModel, packs: pd.DataFrame) -> Check:
    """Health alone is swept over all that it can be. Neither the value nor an end of its range may fall."""
    some = packs.iloc[:: len(packs) // SWEPT_CARS + 1]
    swept = some.loc[some.index.repeat(len(HEALTH_SWEEP))].assign(health=np.tile(HEALTH_SWEEP, len(some)))
    logs = np.log(model.appraise(swept.reset_index(drop=True)).to_numpy()).reshape(len(some), len(HEALTH_SWEEP), -1)
    broken = int((~(np.diff(logs, axis=1) >= -ROUNDING)).any(axis=(1, 2)).sum())
    return judged(
        "monotonicity", not broken, f"{broken} of {len(some)} packs are ever worth less when healthier", broken
    )


def _surprises(fresh: pd.DataFrame, candidate: PackModel, live: PackModel | None) -> pd.DataFrame:
    """The live model sets the expectation, for the types that it knows; else the candidate and the months around."""
    model = live or candidate
    fresh = fresh[~model.unseen_types(fresh)]
    errors, trend = np.log(fresh["price"] / model.pricer.values(fresh)), model.pricer.trend
    if live is None and trend.months:
        errors += arrivals.above_neighbours(fresh["_month"], trend.months, trend.levels)
    counts = fresh.groupby(["batch", "_month"])["price"].transform("size")
    table = fresh[["batch", "_month"]].assign(
        _sales=counts, error=errors, size=1 + model.facts.widening * model.pricer.lift(fresh), rough=False
    )
    return arrivals.summarised(table, live.facts.errors.scores if live else [])
