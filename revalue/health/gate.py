"""The health gate: every check, on one candidate."""

from dataclasses import dataclass
from typing import Generic, TypeVar

import pandas as pd

from revalue.health import accuracy, arrivals, behaviour
from revalue.health.backtest import Backtest, Choice
from revalue.health.checks import Check
from revalue.health.drift import LiveError, live_error
from revalue.model.published import Model
from revalue.months import month_of
from revalue.settings.operations import Publish
from revalue.training import Context, favour_recent

BASKET_ROWS = 2000
AnyModel = TypeVar("AnyModel")


@dataclass(frozen=True)
class Live(Generic[AnyModel]):
    model: AnyModel
    batches: list[str]
    metrics: dict[str, float]


@dataclass(frozen=True)
class Evidence:
    model: Model
    choice: Choice
    backtest: Backtest
    sales: pd.DataFrame  # those in scope
    priced: pd.DataFrame  # and those above their new price too, which is how prices in a smaller unit look
    vouched: set[str]
    live: Live[Model] | None
    context: Context

    @property
    def live_error(self) -> LiveError | None:
        if self.live is None:
            return None
        return live_error(self.live.model, self.sales[~self.sales["batch"].isin(self.live.batches)])


def judge(evidence: Evidence) -> tuple[list[Check], list[arrivals.Blame]]:
    gate, pricer, sales = evidence.context.settings.gate, evidence.model.pricer, evidence.sales
    live, known = (evidence.live.model, evidence.live.batches) if evidence.live else (None, [])
    found = arrivals.surprises(evidence.priced[~evidence.priced["batch"].isin(known)], evidence.model, live)
    prices, blames = arrivals.new_prices(found, evidence.vouched, gate)
    recent = favour_recent(month_of(sales["date"]), BASKET_ROWS, evidence.context.settings.training.seed)
    cars = behaviour.basket(sales.iloc[recent], pricer)
    is_new = ~sales["batch"].isin(known).to_numpy()
    shifts = behaviour.shift(pricer, live, cars) if live else None
    checks = [
        prices,
        arrivals.market_move(found, shifts, pricer, gate),
        accuracy.error(evidence.backtest, gate),
        accuracy.error_change(evidence.backtest, evidence.live.metrics if evidence.live else None, gate),
        accuracy.against_live(sales, is_new, live, evidence.choice.learners, evidence.context),
        accuracy.against_naive(evidence.backtest),
        accuracy.coverage(evidence.backtest, evidence.choice.ranges.count, gate),
        behaviour.monotonicity(evidence.model, cars),
        behaviour.type_shift(shifts, cars, gate),
        behaviour.depreciation(pricer, cars, gate),
        behaviour.forecasts(pricer, cars),
        behaviour.models_priced(pricer, live, gate),
        *approval(evidence.context.settings.publish),
    ]
    return checks, blames


def approval(publish: Publish) -> list[Check]:
    detail = "it waits for a person's approval, as publish.approval asks"
    return [Check(name="approval", outcome="held", detail=detail)] if publish.approval else []
