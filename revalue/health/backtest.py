"""Choose among candidates on one window, then measure the winner on a later one."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from revalue.defaults import DEFAULT_LEVEL
from revalue.health.metrics import log_errors, metrics, scored, sizes, without_market
from revalue.health.windows import Window, last_window
from revalue.model.pricer import Estimate, Pricer
from revalue.model.ranges import Ranges, thinness
from revalue.months import month_of
from revalue.training import Context, favour_recent, train

MIN_MODELS_TO_WITHHOLD = 20
ROWS_PER_UNSEEN_MODEL = 5
HIDDEN_NEW_PRICES = 200


@dataclass(frozen=True)
class Trial:
    """A model, and what it said of sales that it had not seen."""

    pricer: Pricer
    window: Window
    estimate: Estimate

    @classmethod
    def of(cls, pricer: Pricer, window: Window) -> "Trial":
        return cls(pricer, window, pricer.estimate(window.test))

    @cached_property
    def scores(self) -> pd.DataFrame:
        return scored(self.window.test, self.estimate)

    @cached_property
    def errors(self) -> np.ndarray:
        return without_market(log_errors(self.scores), self.window.test["date"])


@dataclass(frozen=True)
class Choice:
    trials: dict[str, Trial]
    winner: str
    ranges: Ranges

    @property
    def learners(self) -> list[str]:
        return list(self.trials[self.winner].pricer.trees)


@dataclass(frozen=True)
class Tested:
    """Observed prices beside the values of a model that had not seen them, with ranges calibrated earlier."""

    scores: pd.DataFrame

    @cached_property
    def errors(self) -> np.ndarray:
        return without_market(log_errors(self.scores), self.scores["date"])

    @property
    def metrics(self) -> dict[str, float]:
        errors = sizes(self.errors)
        return metrics(self.scores) | {
            "scatter": errors.mean(),
            "scatter_se": errors.std() / np.sqrt(len(errors)),
        }


@dataclass(frozen=True)
class Backtest(Tested):
    trial: Trial
    ranges: Ranges  # calibrated on both windows, for the model that is published


def sampled(sales: pd.DataFrame, context: Context) -> pd.DataFrame:
    training = context.settings.training
    return sales.iloc[favour_recent(month_of(sales["date"]), training.sample_rows, training.seed)]


def choose(sales: pd.DataFrame, context: Context) -> Choice:
    """Some vehicle models are kept from the candidates, so that ranges learn what being unseen costs."""
    window = last_window(sales, context.settings.training.seed + 1)
    models = pd.util.hash_pandas_object(window.train[["make", "model"]], index=False)
    shares = models.map(models.value_counts(normalize=True))
    withheld = (models % 10 == 0) & (shares < 0.02) & (models.nunique() >= MIN_MODELS_TO_WITHHOLD)
    pricer = train(sampled(window.train[~withheld], context), context)
    window = replace(window, train=window.train.take([]))  # the trials outlive this copy of nearly every sale
    candidates = {name: [name] for name in pricer.trees}
    if len(candidates) > 1:
        candidates["blend"] = list(pricer.trees)
    trials = {name: Trial.of(pricer.using(learners), window) for name, learners in candidates.items()}
    winner = min(trials, key=lambda name: sizes(trials[name].errors).mean())
    return Choice(trials, winner, calibrate([trials[winner]]))


def backtest(pricer: Pricer, window: Window, choice: Choice) -> Backtest:
    trial = Trial.of(pricer.using(choice.learners), window)
    scores = with_ranges(trial.scores, trial.estimate, trial.pricer, choice.ranges)
    return Backtest(scores, trial, calibrate([choice.trials[choice.winner], trial]))


def with_ranges(scores: pd.DataFrame, estimate: Estimate, pricer: Pricer, ranges: Ranges) -> pd.DataFrame:
    low, high = ranges.ends(DEFAULT_LEVEL, estimate, pricer.outlook)
    return scores.assign(value_low=scores["value"] * np.exp(low), value_high=scores["value"] * np.exp(high))


def calibrate(trials: list[Trial]) -> Ranges:
    samples = []
    for trial in trials:
        test, estimate = trial.window.test, trial.estimate
        # A few popular models must not speak for all unseen ones.
        keep = ~estimate.unseen | (test.groupby(["make", "model"], dropna=False).cumcount() < ROWS_PER_UNSEEN_MODEL)
        keep = keep.to_numpy() & estimate.supported | (estimate.supported.mean() < 0.5)
        samples.append((trial.errors[keep], estimate.drop[keep], thinness(estimate)[keep], np.ones(keep.sum(), bool)))
        if trial.pricer.schema.uses_new_price:
            some = test.iloc[:: max(len(test) // HIDDEN_NEW_PRICES, 1)].assign(new_price=np.nan)
            blind = Trial.of(trial.pricer, replace(trial.window, test=some))
            samples.append((blind.errors, blind.estimate.drop, thinness(blind.estimate), np.zeros(len(some), bool)))
    return Ranges.learn(*map(np.concatenate, zip(*samples, strict=True)))
