"""A smooth, monotone surface through the log prices, from which the trees start.

Monotone boosting can never take back an effect that it has spread too widely: health counts for nothing in a
deformed pack, but no later tree may fall with health to say so. This surface is fitted all at once instead. Each
factor becomes a few rising ramps, and those feed a few bends, with no weight below zero anywhere.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from typing import Self

import numpy as np

from revalue.settings.strict import Strict

BENDS = 8
RAMPS = 4
BULGE = np.resize([1, -1], BENDS)  # half the bends curve up, and half down
RIDGE = 0.1
SQUARED_UP_TO = 0.15  # of the target's deviation; larger misses count by their size
BLOCK_ROWS = 16_384  # so that the work on them stays in the processor's cache
STARTS, STEPS = 4, 600  # each start ends in a local minimum of its own, and their mean is better than any


class Surface(Strict):
    knots: list[list[float]]  # of each factor
    signs: list[int]
    weights: list[list[float]] = []  # from each start
    centre: float
    spread: float

    @classmethod
    def fit(
        cls, matrix: np.ndarray, target: np.ndarray, signs: list[int], straight: np.ndarray, seed: int, threads: int
    ) -> Self:
        """A factor of sign 0 may rise or fall. The `straight` ones get one ramp."""
        from scipy.optimize import Bounds, minimize

        knots = [_knots(column, 1 if one else RAMPS) for column, one in zip(matrix.T, straight, strict=True)]
        surface = cls(knots=knots, signs=signs, centre=target.mean(), spread=target.std() or 1)
        target = (target - surface.centre) / surface.spread
        blocks = [(surface._ramps(matrix[rows]), target[rows]) for rows in _blocks(len(target))]
        free = np.r_[np.repeat(np.equal(signs, 0), [len(each) - 1 for each in knots]), True]
        shrunk = RIDGE * np.r_[np.repeat(np.arange(len(free)) < len(free) - 1, BENDS + 1), np.ones(BENDS)]

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            sizes, gradients = zip(*(_misses(ramps, wanted, weights) for ramps, wanted in blocks), strict=True)
            return sum(sizes) + shrunk @ weights**2, sum(gradients) + 2 * shrunk * weights

        random, middle = np.random.default_rng(seed), np.hstack([ramps for ramps, _ in blocks]).mean(axis=1)
        starts = [_start(middle, random) for _ in range(STARTS)]
        bounds = Bounds(np.r_[np.repeat(np.where(free, -np.inf, 0), BENDS + 1), np.zeros(BENDS)])
        descend = partial(minimize, loss, method="L-BFGS-B", jac=True, bounds=bounds, options={"maxiter": STEPS})
        with ThreadPoolExecutor(threads) as pool:
            return surface.model_copy(update={"weights": [found.x.tolist() for found in pool.map(descend, starts)]})

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        weights, heights = np.array(self.weights), np.empty(len(matrix))
        for rows in _blocks(len(matrix)):
            ramps = self._ramps(matrix[rows])
            heights[rows] = np.mean([_through(ramps, each)[0] for each in weights], axis=0)
        return self.centre + self.spread * heights

    def _ramps(self, matrix: np.ndarray) -> np.ndarray:
        """A row for each. It runs from -1 to 1 between two knots, the way that the price does. The last is constant."""
        steps = [(place, *ends) for place, knots in enumerate(self.knots) for ends in pairwise(knots)]
        places, starts, ends = np.reshape(steps, (-1, 3)).T
        places = places.astype(int)
        slopes = np.where(np.less(self.signs, 0), -2, 2)[places] / (ends - starts)
        ramps = np.clip((matrix.T[places] - (starts + ends)[:, None] / 2) * slopes[:, None], -1, 1)
        return np.vstack([ramps, np.ones(len(matrix))])


def _blocks(rows: int) -> list[slice]:
    return [slice(first, first + BLOCK_ROWS) for first in range(0, rows, BLOCK_ROWS)]


def _start(middle: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Each bend begins on a few of the ramps, and near the middle of the packs."""
    inner = random.exponential(0.4, (len(middle) - 1, BENDS)) * (random.random((len(middle) - 1, BENDS)) < 0.4)
    inner = np.vstack([inner, random.normal(0, 0.5, BENDS) - middle[:-1] @ inner])
    return np.r_[np.column_stack([inner, np.zeros(len(inner))]).ravel(), np.full(BENDS, 0.1)]


def _through(ramps: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The surface's height; twice each bend's; and the radius that gives a bend its slope."""
    sums = weights[:-BENDS].reshape(-1, BENDS + 1).T @ ramps
    radius = np.sqrt(sums[:-1] ** 2 + 0.25)
    radius *= BULGE[:, None]
    bends = sums[:-1] + radius
    return weights[-BENDS:] / 2 @ bends + sums[-1], bends, radius


def _misses(ramps: np.ndarray, target: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """Their summed size, and its gradient in the weights."""
    guess, bends, radius = _through(ramps, weights)
    sizes = np.sqrt((guess - target) ** 2 + SQUARED_UP_TO**2)
    pull = (guess - target) / sizes
    inner = ramps @ np.vstack([bends / radius * pull, pull]).T * np.r_[weights[-BENDS:] / 2, 1]
    return sizes.sum(), np.r_[inner.ravel(), bends @ pull / 2]


def _knots(column: np.ndarray, ramps: int) -> list[float]:
    """A grade has a knot at each of its levels."""
    levels = np.unique(column)
    few = len(levels) <= 1.5 * ramps
    return (levels if few else np.unique(np.quantile(column, np.linspace(0, 1, ramps + 1)))).tolist()
