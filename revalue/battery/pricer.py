"""From a pack's factors to its price."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from revalue.battery.encoder import Encoder
from revalue.battery.factors import Factors
from revalue.battery.packs import HEALTH, TYPE
from revalue.battery.reasons import shapley
from revalue.battery.surface import Surface
from revalue.battery.svr import Svr
from revalue.battery.trend import Trend
from revalue.model.trees import XGBoost
from revalue.settings.strict import Strict

HEALTH_GRID = np.linspace(0, 1, 21)  # over the training range


class Learner(Protocol):
    def predict(self, matrix: np.ndarray, factors: Factors) -> np.ndarray:
        """Log prices, net of the trend's levels, and flat beyond the training range."""


@dataclass(frozen=True)
class Trees:
    """They learn what the surface leaves. Both are monotone in every factor."""

    surface: Surface
    booster: XGBoost

    def predict(self, matrix: np.ndarray, factors: Factors) -> np.ndarray:
        return self.surface.predict(matrix) + self.booster.predict(matrix)


class Screened(Strict):
    """One of the paper's regressors: of the standardised log price, on the screened and scaled factors."""

    regressor: Any
    centre: float
    spread: float

    def predict(self, matrix: np.ndarray, factors: Factors) -> np.ndarray:
        features = factors.scaled(matrix)[:, factors.kept]
        return self.centre + self.spread * self._standardised(features, [factors.names[kept] for kept in factors.kept])

    def _standardised(self, features: np.ndarray, names: list[str]) -> np.ndarray:
        return self.regressor.predict(features)


class Encoded(Screened):
    """The SVR on the autoencoder's code. It joins up its running maximum over a grid of health, so never falls."""

    regressor: Svr
    encoder: Encoder

    def _standardised(self, features: np.ndarray, names: list[str]) -> np.ndarray:
        if HEALTH not in names:
            return self.regressor.predict(self.encoder.code(features))
        swept, place = features.copy(), names.index(HEALTH)
        total, highest = np.zeros(len(features)), np.zeros(len(features))
        for step, point in enumerate(HEALTH_GRID):
            share = np.clip((features[:, place] - point) / HEALTH_GRID[1] + 1, 0, 1)  # of the rise to this point
            reached, swept[:, place] = share > 0, point
            rise = self.regressor.predict(self.encoder.code(swept[reached])) - highest[reached]
            rise = np.maximum(rise, 0) if step else rise
            highest[reached] += rise
            total[reached] += share[reached] * rise
        return total


@dataclass(frozen=True)
class Pricer:
    name: str
    trend: Trend
    learner: Learner

    @property
    def typical_value(self) -> float:
        """Of a pack with the typical factors, of an average type, in the last month."""
        return float(np.exp(self._net(np.array([self.trend.factors.typical]))[0] + self.trend.last_level))

    def values(self, packs: pd.DataFrame) -> np.ndarray:
        return np.exp(self._net(self.trend.factors.matrix(packs)) + self.trend.offsets(packs).sum(axis=1))

    def lift(self, packs: pd.DataFrame) -> np.ndarray:
        """The log of each value over what the pack would fetch at the lowest health."""
        matrix = self.trend.factors.matrix
        return self._net(matrix(packs)) - self._net(matrix(packs.assign(**{HEALTH: 0.0})))

    def reasons(self, packs: pd.DataFrame) -> pd.DataFrame:
        """They add up to the log of each value over the typical one."""
        factors, offsets = self.trend.factors, self.trend.offsets(packs) - [0, self.trend.last_level]
        shares = shapley(self._net, factors.matrix(packs), np.array(factors.typical))
        return pd.DataFrame(np.column_stack([shares, offsets]), packs.index, [*factors.names, TYPE, "date"])

    def _net(self, matrix: np.ndarray) -> np.ndarray:
        if not len(matrix):
            return np.zeros(0)
        return self.learner.predict(matrix, self.trend.factors) + self.trend.extension(matrix)
