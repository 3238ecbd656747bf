"""The six contenders, each fitted to the same prepared packs."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from revalue.battery.factors import Factors
from revalue.battery.packs import pack_key
from revalue.battery.pricer import Encoded, Learner, Pricer, Screened, Trees
from revalue.battery.surface import Surface
from revalue.battery.svr import Svr, Tuning, tune
from revalue.battery.trend import Trend
from revalue.fields import BATTERY_SERIES, FACTORS
from revalue.health.windows import one_in
from revalue.model.trees import Examples, XGBoost
from revalue.months import month_of
from revalue.training import Context, favour_recent

SVR, GWO_SVR, BDAE = "SVR", "GWO-SVR", "BDAE-GWO-SVR"
FOREST, NETWORK, TREES = "random forest", "back-propagation network", "monotone trees"
CONTENDERS = (SVR, GWO_SVR, BDAE, FOREST, NETWORK, TREES)
PUBLISHABLE = (TREES, BDAE)  # the two in which a healthier pack is never worth less
SURFACE_ROWS = 50_000  # ample for its few hundred weights


@dataclass(frozen=True)
class Lesson:
    """Training packs, prepared. Nothing in it has seen any other row."""

    packs: pd.DataFrame  # without the outliers
    outliers: pd.Index
    trend: Trend
    context: Context

    @classmethod
    def prepare(cls, packs: pd.DataFrame, context: Context) -> "Lesson":
        names, least = (*FACTORS, *context.market.features.numeric), context.settings.battery.min_correlation
        trend, outliers = Trend.learn(packs, Factors.learn(packs, names, least))
        return cls(packs[~outliers], packs.index[outliers], trend, context)

    @property
    def matrix(self) -> np.ndarray:
        return self.trend.factors.matrix(self.packs)

    @property
    def target(self) -> np.ndarray:
        return np.log(self.packs["price"].to_numpy()) - self.trend.offsets(self.packs).sum(axis=1)

    def sample(self, rows: int) -> "Lesson":
        months = np.nan_to_num(month_of(self.packs["date"]))
        return replace(self, packs=self.packs.iloc[favour_recent(months, rows, self.context.settings.training.seed)])


@dataclass(frozen=True)
class Fitted:
    pricer: Pricer
    tuning: Tuning | None


def fit(name: str, lesson: Lesson, tuning: Tuning | None = None) -> Fitted:
    """Given an earlier search's `tuning`, the wolves stay home."""
    if name == TREES:
        return Fitted(Pricer(name, lesson.trend, _trees(lesson)), None)
    learner, tuning = _of_the_paper(name, lesson.sample(lesson.context.settings.battery.in_force.sample_rows), tuning)
    return Fitted(Pricer(name, lesson.trend, learner), tuning)


def _trees(lesson: Lesson) -> Trees:
    matrix, target, factors, settings = lesson.matrix, lesson.target, lesson.trend.factors, lesson.context.settings
    # A market factor has few distinct values, and bends in it would learn the months by heart.
    straight = np.isin(factors.names, BATTERY_SERIES)
    some, seed = lesson.sample(SURFACE_ROWS), settings.training.seed
    surface = Surface.fit(some.matrix, some.target, factors.directions, straight, seed, settings.threads)
    examples = Examples(matrix, factors.directions, target - surface.predict(matrix), np.ones(len(target)))
    booster = XGBoost.fit(examples, seed, settings.threads, 100, max_depth=4, learning_rate=0.05)
    return Trees(surface, booster)


def _of_the_paper(name: str, lesson: Lesson, tuning: Tuning | None) -> tuple[Learner, Tuning | None]:
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPRegressor

    settings, factors, groups = lesson.context.settings, lesson.trend.factors, pack_key(lesson.packs)
    plan, seed = settings.battery.in_force, settings.training.seed
    features, target = factors.scaled(lesson.matrix)[:, factors.kept], lesson.target
    scale = {"centre": target.mean(), "spread": target.std() or 1}
    target = (target - scale["centre"]) / scale["spread"]
    if name == BDAE:
        from revalue.battery.autoencoder import learn_encoder

        encoder = learn_encoder(features, one_in(5, groups, seed), plan, seed)
        features = encoder.code(features)
    if name in (GWO_SVR, BDAE):
        some = np.random.default_rng(seed).permutation(len(target))[: plan.search_rows]
        tuning = tuning or tune(features[some], target[some], groups[some], plan, seed, settings.threads)
        svr = Svr.fit(features, target, tuning.c, tuning.sigma)
        if name == BDAE:
            return Encoded(regressor=svr, encoder=encoder, **scale), tuning
        return Screened(regressor=svr, **scale), tuning
    forest = RandomForestRegressor(min_samples_leaf=3, n_jobs=settings.threads, random_state=seed)
    network = MLPRegressor(
        hidden_layer_sizes=(32, 16), learning_rate_init=0.005, early_stopping=True, random_state=seed
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return Screened(
            regressor={SVR: Svr, FOREST: forest, NETWORK: network}[name].fit(features, target), **scale
        ), None
