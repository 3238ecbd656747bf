"""A smooth, monotone surface through the log prices, from which the trees start.

Monotone boosting can never take back an effect that it has spread too widely: health counts for nothing in a
deformed pack, but no later tree may fall with health to say so. This surface is fitted all at once instead. Each
factor becomes a few rising ramps, and those feed a few bends, with no weight below zero anywhere.
"""

from itertools import pairwise
from typing import Self

import numpy as np

from revalue.settings.strict import Strict

BENDS = 8
RAMPS = 4
BULGE = np.resize([1, -1], BENDS)  # half the bends curve up, and half down
RIDGE = 0.1
SQUARED_UP_TO = 0.15  # of the target's deviation; larger misses count by their size
STARTS, STEPS = 4, 600  # each start ends in a local minimum of its own, and their mean is better than any


class Surface(Strict):
    knots: list[list[float]]  # of each factor
    signs: list[int]
    weights: list[list[float]] = []  # from each start
    centre: float
    spread: float

    @classmethod
    def fit(cls, matrix: np.ndarray, target: np.ndarray, signs: list[int], straight: np.ndarray, seed: int) -> Self:
        """A factor of sign 0 may rise or fall. The `straight` ones get one ramp."""
        from scipy.optimize import Bounds, minimize

        knots = [_knots(column, 1 if one else RAMPS) for column, one in zip(matrix.T, straight, strict=True)]
        surface = cls(knots=knots, signs=signs, centre=target.mean(), spread=target.std() or 1)
        ramps, target = surface._ramps(matrix), (target - surface.centre) / surface.spread
        random, count = np.random.default_rng(seed), ramps.shape[1]
        free = np.r_[np.repeat(np.equal(signs, 0), [len(each) - 1 for each in knots]), True]
        shrunk = RIDGE * np.r_[np.repeat(np.arange(count) < count - 1, BENDS + 1), np.ones(BENDS)]

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            guess, bends, slopes = _through(ramps, weights)
            sizes = np.sqrt((guess - target) ** 2 + SQUARED_UP_TO**2)
            pull = (guess - target) / sizes
            inner = ramps.T @ np.column_stack([slopes * pull[:, None], pull])
            return sizes.sum() + shrunk @ weights**2, np.r_[inner.ravel(), pull @ bends] + 2 * shrunk * weights

        bounds = Bounds(np.r_[np.repeat(np.where(free, -np.inf, 0), BENDS + 1), np.zeros(BENDS)])
        options = {"method": "L-BFGS-B", "jac": True, "bounds": bounds, "options": {"maxiter": STEPS}}
        found = [minimize(loss, _start(ramps, random), **options).x.tolist() for _ in range(STARTS)]
        return surface.model_copy(update={"weights": found})

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        ramps = self._ramps(matrix)
        return self.centre + self.spread * np.mean(
            [_through(ramps, each)[0] for each in np.array(self.weights)], axis=0
        )

    def _ramps(self, matrix: np.ndarray) -> np.ndarray:
        """Each runs from -1 to 1 between two knots, the way that the price does. A last column is constant."""
        steps = [(place, *ends) for place, knots in enumerate(self.knots) for ends in pairwise(knots)]
        places, starts, ends = np.reshape(steps, (-1, 3)).T
        places = places.astype(int)
        ramps = np.clip((matrix[:, places] - (starts + ends) / 2) * (2 / (ends - starts)), -1, 1)
        return np.column_stack([ramps * np.where(np.less(self.signs, 0), -1, 1)[places], np.ones(len(matrix))])


def _start(ramps: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Each bend begins on a few of the ramps, and near the middle of the packs."""
    inner = random.exponential(0.4, (ramps.shape[1] - 1, BENDS)) * (random.random((ramps.shape[1] - 1, BENDS)) < 0.4)
    inner = np.vstack([inner, random.normal(0, 0.5, BENDS) - ramps[:, :-1].mean(axis=0) @ inner])
    return np.r_[np.column_stack([inner, np.zeros(len(inner))]).ravel(), np.full(BENDS, 0.1)]


def _through(ramps: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The surface's height; each bend's; and the height's slope along what goes into each bend."""
    sums, outer = ramps @ weights[:-BENDS].reshape(-1, BENDS + 1), weights[-BENDS:]
    inner = sums[:, :-1]
    radius = BULGE * np.sqrt(inner**2 + 0.25)
    bends = (inner + radius) / 2
    return bends @ outer + sums[:, -1], bends, outer * bends / radius


def _knots(column: np.ndarray, ramps: int) -> list[float]:
    """A grade has a knot at each of its levels."""
    levels = np.unique(column)
    few = len(levels) <= 1.5 * ramps
    return (levels if few else np.unique(np.quantile(column, np.linspace(0, 1, ramps + 1)))).tolist()
