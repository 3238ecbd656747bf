"""The grey wolf optimiser (Mirjalili, Mirjalili and Lewis, 2014)."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

LEADERS = 3  # alpha, beta and delta


@dataclass(frozen=True)
class Hunt:
    best: np.ndarray
    curve: list[float]  # the lowest cost so far: at the start, and after each iteration


def hunt(
    costs: Callable[[np.ndarray], Iterable[float]], bounds: ArrayLike, wolves: int, iterations: int, seed: int
) -> Hunt:
    """Minimises within `bounds`, a low and a high for each dimension. `costs` scores a whole pack, a wolf a row."""
    random, (low, high) = np.random.default_rng(seed), np.asarray(bounds, float).T
    # The steps scale with a leader's distance from the origin, so the box is centred on it, whatever its units.
    pack = random.uniform(-1, 1, (wolves, len(low)))
    leaders, lowest, curve = pack[:0], np.zeros(0), []

    def placed(points: np.ndarray) -> np.ndarray:
        return low + (points + 1) / 2 * (high - low)

    for step in range(iterations + 1):
        if step:
            a = 2 * (1 - (step - 1) / iterations)
            stride, weight = random.random((2, LEADERS, *pack.shape))
            distance = np.abs(2 * weight * leaders[:, None] - pack)
            pack = np.clip((leaders[:, None] - a * (2 * stride - 1) * distance).mean(axis=0), -1, 1)
        seen = np.r_[lowest, list(costs(placed(pack)))]
        best = np.argsort(seen, kind="stable")[:LEADERS]
        leaders, lowest = np.r_[leaders, pack][best], seen[best]
        curve.append(float(lowest[0]))
    return Hunt(placed(leaders[0]), curve)
