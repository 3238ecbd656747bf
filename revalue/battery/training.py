"""Compare the contenders on one window, test the winner on a later one, then fit it to every pack."""

import logging
import time
from dataclasses import dataclass

import numpy as np
import pandas as pd

from revalue import neural
from revalue.battery.contenders import BDAE, CONTENDERS, PUBLISHABLE, Fitted, Lesson, fit
from revalue.battery.model import Facts, PackModel
from revalue.battery.packs import HEALTH, TYPE, pack_key, with_market, without_duplicates
from revalue.battery.pricer import Pricer
from revalue.errors import InputError
from revalue.fields import FACTORS
from revalue.health.backtest import Tested
from revalue.health.metrics import log_errors, metrics, sizes
from revalue.health.windows import Window, last_window
from revalue.model.ranges import Scores
from revalue.months import month_of
from revalue.training import Context

HEALTH_BANDS = {0.7: "under 70%", 0.8: "70 to 80%", 0.9: "80 to 90%", np.inf: "90% and over"}
SAMPLE_ROWS = 300
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sales:
    packs: pd.DataFrame  # with their market factors
    duplicates: pd.Series
    window: Window  # the latest sales, which only the back-test and the final fit may see
    context: Context

    @classmethod
    def of(cls, stored: pd.DataFrame, context: Context) -> "Sales":
        if names := context.market.features.categorical:
            raise InputError(f"Packs take no categorical features. Map '{names[0]}' to battery_type, or remove it.")
        packs, duplicates = without_duplicates(stored)
        packs = with_market(packs, context.series)
        return cls(packs, duplicates, last_window(packs, context.settings.training.seed, pack_key), context)

    @property
    def economies(self) -> list[str]:
        """What the comparison will leave out, and why."""
        most, said = self.context.settings.battery.in_force.sample_rows, []
        if not neural.available():
            said.append(f"{BDAE} is skipped: its autoencoder needs the neural extra (pip install 'revalue[neural]').")
        if len(self.window.train) > most:
            said.append(
                f"The paper's contenders learn from {most:,} packs at most (battery.sample_rows), "
                "as an SVR's time grows with the square of its rows. The trees learn from all."
            )
        return said


@dataclass(frozen=True)
class Trial(Tested):
    fitted: Fitted
    seconds: float


@dataclass(frozen=True)
class Choice:
    trials: dict[str, Trial]
    window: Window

    @property
    def winner(self) -> str:
        entered = [name for name in PUBLISHABLE if name in self.trials]
        return min(entered, key=lambda name: sizes(log_errors(self.trials[name].scores)).mean())

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame({"candidate": name} | metrics(trial.scores) for name, trial in self.trials.items())

    def refit(self, lesson: Lesson) -> Pricer:
        return fit(self.winner, lesson, self.trials[self.winner].fitted.tuning).pricer


@dataclass(frozen=True)
class Candidate:
    sales: Sales
    choice: Choice
    tested: Tested
    model: PackModel
    left_out: pd.Series  # the reason, by the sale's index

    @property
    def sample_values(self) -> pd.DataFrame:
        """Kept with the version, so that a rebuild can be held to them."""
        packs = self.sales.packs.tail(SAMPLE_ROWS)
        return self.model.appraise(packs).round(self.model.facts.decimals).assign(key=packs["key"])

    @property
    def limits(self) -> list[str]:
        said, factors = self.sales.economies, self.model.pricer.trend.factors
        if absent := [name for name in FACTORS if name not in factors.names]:
            said.append(f"No sale had {', '.join(absent)}, so no price takes that into account.")
        if dropped := factors.screened_out:
            said.append(f"Spearman screening keeps {', '.join(dropped)} from all contenders but the trees.")
        if not self.sales.window.by_time:
            said.append("The dates allow no split by time, so the test packs were drawn at random.")
        return said


def scored(packs: pd.DataFrame, values: pd.DataFrame) -> pd.DataFrame:
    """Observed prices beside a model's values, with the segments that errors are reported by."""
    bands = pd.cut(packs[HEALTH], [0, *HEALTH_BANDS], right=False, labels=list(HEALTH_BANDS.values()))
    return packs[["date", "price", TYPE]].assign(health=bands).join(values)


def compare(sales: Sales) -> Choice:
    window = last_window(sales.window.train, sales.context.settings.training.seed + 1, pack_key)
    lesson, trials = Lesson.prepare(window.train, sales.context), {}
    for name in CONTENDERS:
        if name != BDAE or neural.available():
            log.info("Fitting %s", name)
            start, fitted = time.perf_counter(), fit(name, lesson)
            values = pd.DataFrame({"value": fitted.pricer.values(window.test)}, window.test.index)
            trials[name] = Trial(scored(window.test, values), fitted, time.perf_counter() - start)
    return Choice(trials, window)


def finish(sales: Sales, choice: Choice, version: str) -> Candidate:
    trial, test = choice.trials[choice.winner], sales.window.test
    errors, lifts = trial.errors, trial.fitted.pricer.lift(choice.window.test)
    earlier = _model(version, choice, Lesson.prepare(sales.window.train, sales.context), errors, lifts)
    tested, lesson = Tested(scored(test, earlier.appraise(test))), Lesson.prepare(sales.packs, sales.context)
    model = _model(version, choice, lesson, np.r_[errors, tested.errors], np.r_[lifts, earlier.pricer.lift(test)])
    outliers = pd.Series("price is an outlier", lesson.outliers, dtype="str")
    return Candidate(sales, choice, tested, model, pd.concat([sales.duplicates, outliers]))


def _widening(errors: np.ndarray, lifts: np.ndarray) -> float:
    """A second life is harder to price than metal, so errors grow with the part of a price that health adds."""
    from scipy.optimize import nnls

    usual = np.median(np.abs(errors))
    base, slope = nnls(np.column_stack([np.ones(len(lifts)), lifts]), np.minimum(np.abs(errors), 5 * usual))[0]
    return float(slope / max(base, usual / 2, 1e-9))


def _model(version: str, choice: Choice, lesson: Lesson, errors: np.ndarray, lifts: np.ndarray) -> PackModel:
    """`errors` and `lifts` are of packs that an earlier fit had not seen."""
    pricer, packs, last = choice.refit(lesson), lesson.packs, lesson.packs["date"].max()
    widening = _widening(errors, lifts)
    facts = Facts(
        version=version,
        market=lesson.context.market,
        decimals=max(2, 4 - int(np.log10(packs["price"].median()))),
        last_month=month_of([last])[0] if pd.notna(last) else None,
        errors=Scores.of(errors / (1 + widening * lifts)),
        widening=widening,
        sway=pricer.reasons(packs.iloc[:: len(packs) // SAMPLE_ROWS + 1]).std(ddof=0).to_dict(),
    )
    return PackModel(facts, pricer, lesson.context.series)
