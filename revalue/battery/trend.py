"""A straight line through log prices, with a level for each type and month.

It finds the outlier prices, and carries every contender beyond the training range. They learn prices net of the
levels, so that a cheaper chemistry, or a move of the market that no factor explains, is not lost.
"""

from typing import Self

import numpy as np
import pandas as pd

from revalue.battery.factors import Factors, types_of
from revalue.battery.packs import CAPACITY
from revalue.fields import BATTERY
from revalue.health.metrics import without_market
from revalue.months import month_of
from revalue.settings.strict import Strict

# Prices go as a power of these, so the line carries on past their training range, up to a factor of REACH.
POWERS = (CAPACITY, *(name for name, field in BATTERY.items() if field.unit == "money"))
REACH, MAX_POWER = 5, 1.5
MAX_TYPES = 200
MIN_GROUP_ROWS = 5
MIN_OUTLIER_FACTOR = 1.5


class Trend(Strict):
    factors: Factors
    intercept: float = 0
    slopes: list[float]
    types: dict[str, float] = {}
    months: list[float] = []
    levels: list[float] = []  # by month

    @classmethod
    def learn(cls, packs: pd.DataFrame, factors: Factors) -> tuple[Self, np.ndarray]:
        """Also marks the prices that are far from those of like packs in their month."""
        matrix, prices, types = factors.matrix(packs), np.log(packs["price"].to_numpy()), types_of(packs)
        first = trend = cls(factors=factors, slopes=[name == CAPACITY for name in factors.names])
        misses = pd.Series(prices - trend.line(matrix), packs.index)
        by_type = misses.groupby(types)
        misses -= by_type.transform("median").where(by_type.transform("size") >= MIN_GROUP_ROWS, misses.median())
        for _ in range(2):
            usual = ~_far(misses)
            trend = first._refitted(matrix[usual], prices[usual], types[usual])
            misses = prices - trend.line(matrix) - trend.offsets(packs).sum(axis=1)
        outliers = _far(without_market(misses, packs["date"]))
        return trend.model_copy(update=_levels(misses[~outliers], packs["date"][~outliers])), outliers

    @property
    def monthly_variance(self) -> float:
        """Of the market's moves that no factor explains."""
        return float(np.sum(np.diff(self.levels) ** 2) / np.ptp(self.months)) if len(self.months) > 1 else 0

    @property
    def last_level(self) -> float:
        return self.levels[-1] if self.levels else 0

    def line(self, matrix: np.ndarray) -> np.ndarray:
        return self.intercept + (self._terms(matrix) * self.slopes).sum(axis=1)

    def extension(self, matrix: np.ndarray) -> np.ndarray:
        """What the line adds beyond the training range."""
        factors = self.factors
        extension, outside = np.zeros(len(matrix)), ((matrix < factors.low) | (matrix > factors.high)).any(axis=1)
        extension[outside] = self.line(matrix[outside]) - self.line(np.clip(matrix[outside], factors.low, factors.high))
        return extension

    def offsets(self, packs: pd.DataFrame) -> np.ndarray:
        """Two columns: the level of each pack's type, and of its month. An undated pack is of the last month."""
        months = np.nan_to_num(month_of(packs["date"]), nan=np.inf)
        by_month = np.interp(months, self.months, self.levels) if self.months else np.zeros(len(packs))
        return np.column_stack([types_of(packs).map(self.types).astype(float).fillna(0), by_month])

    def _terms(self, matrix: np.ndarray) -> np.ndarray:
        factors, terms = self.factors, self.factors.scaled(matrix)
        for place in np.flatnonzero(np.isin(factors.names, POWERS)):
            terms[:, place] = np.log(np.clip(matrix[:, place], factors.low[place] / REACH, factors.high[place] * REACH))
        return terms

    def _refitted(self, matrix: np.ndarray, prices: np.ndarray, types: pd.Series) -> Self:
        """Each slope keeps its field's sign, and stays where it is if the packs say nothing of it."""
        from scipy.optimize import lsq_linear

        names = list(types[types != ""].value_counts().index[:MAX_TYPES])
        columns = np.column_stack([self._terms(matrix), *(types == name for name in names)])
        middle, count = columns.mean(axis=0), len(self.slopes)
        columns -= middle
        ridge, prior = np.r_[np.full(count, 0.01), np.ones(len(names))], np.r_[self.slopes, np.zeros(len(names))]
        root = np.linalg.cholesky(columns.T @ columns + np.diag(ridge))
        signs = np.r_[self.factors.directions, np.zeros(len(names))]
        most = np.where(np.isin([*self.factors.names, *[""] * len(names)], POWERS), MAX_POWER, np.inf)
        bounds = np.where(signs > 0, 0, -most), np.where(signs < 0, 0, most)
        found = lsq_linear(root.T, np.linalg.solve(root, columns.T @ prices + ridge * prior), bounds, "bvls").x
        found, shared = np.clip(found, *bounds), middle[count:] @ found[count:]
        changes = {
            "intercept": float(prices.mean() - middle @ found + shared),
            "slopes": found[:count].tolist(),
            "types": dict(zip(names, (found[count:] - shared).tolist(), strict=True)),
        }
        return self.model_copy(update=changes)


def _far(misses: np.ndarray) -> np.ndarray:
    """Beyond Tukey's outer fences, and by a wide margin in any case."""
    low, middle, high = np.quantile(misses, [0.25, 0.5, 0.75])
    return np.asarray(np.abs(misses - middle) > max(3.5 * (high - low), np.log(MIN_OUTLIER_FACTOR)))


def _levels(misses: np.ndarray, dates: pd.Series) -> dict[str, list[float]]:
    """Each month's median miss, shrunk to nothing where chance could explain it."""
    months = pd.Series(misses).groupby(month_of(dates)).agg(["median", "size"])
    months = months[months["size"] >= MIN_GROUP_ROWS]
    chance = 2.5 * 1.25 * without_market(misses, dates).std() / np.sqrt(months["size"])
    levels = months["median"] * (1 - (chance / months["median"]) ** 2).clip(lower=0).fillna(0)
    return {"months": months.index.tolist(), "levels": levels.tolist()}
