"""Support vector regression with an RBF kernel, and the wolves' search for its C and sigma."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from revalue.battery.wolves import hunt
from revalue.settings.battery import Battery
from revalue.settings.strict import Strict

KERNEL_CELLS = 2**17  # at once, so that they stay in the processor's cache


@dataclass(frozen=True)
class Tuning:
    c: float
    sigma: float
    curve: list[float]  # the best cross-validated R² so far, by iteration


class Svr(Strict):
    vectors: list[list[float]]
    weights: list[float]
    intercept: float
    sigma: float

    @classmethod
    def fit(cls, features: np.ndarray, target: np.ndarray, c: float = 1, sigma: float | None = None) -> "Svr":
        """The defaults are scikit-learn's."""
        from sklearn.svm import SVR

        sigma = sigma or float(np.sqrt(features.shape[1] * features.var() / 2)) or 1
        fitted = SVR(C=c, gamma=0.5 / sigma**2).fit(features, target)
        vectors, weights = fitted.support_vectors_.tolist(), fitted.dual_coef_[0].tolist()
        return cls(vectors=vectors, weights=weights, intercept=fitted.intercept_[0], sigma=sigma)

    def predict(self, features: np.ndarray) -> np.ndarray:
        # With two more columns each, one product gives minus half of every squared distance.
        vectors, points = (np.reshape(part, (-1, features.shape[1])) / self.sigma for part in (self.vectors, features))
        right = np.column_stack([vectors, np.ones(len(vectors)), -(vectors**2).sum(axis=1) / 2]).T
        left = np.column_stack([points, -(points**2).sum(axis=1) / 2, np.ones(len(points))])
        weights, blocks = np.array(self.weights), np.array_split(left, len(left) * len(vectors) // KERNEL_CELLS + 1)
        return np.concatenate([np.exp(block @ right) @ weights for block in blocks]) + self.intercept


def tune(
    features: np.ndarray, target: np.ndarray, groups: np.ndarray, plan: Battery, seed: int, threads: int
) -> Tuning:
    """The wolves move in the logs of C and sigma. Rows of one group share a fold."""
    folds = np.unique(groups, return_inverse=True)[1] % plan.folds

    def unexplained(place: np.ndarray) -> float:
        misses = total = 0.0
        for fold in np.unique(folds):
            out = folds == fold
            svr = Svr.fit(features[~out], target[~out], *np.exp(place))
            misses += ((target[out] - svr.predict(features[out])) ** 2).sum()
            total += target[out].var() * out.sum()
        return misses / total if total else 1

    with ThreadPoolExecutor(threads) as pool:
        bounds = np.log([plan.c_range, plan.sigma_range])
        found = hunt(lambda pack: pool.map(unexplained, pack), bounds, plan.wolves, plan.iterations, seed)
    c, sigma = np.exp(found.best).tolist()
    return Tuning(c, sigma, [1 - cost for cost in found.curve])
