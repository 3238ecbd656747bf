"""Ranges, by conformal calibration on errors that were made out of time."""

from statistics import NormalDist

import numpy as np

from revalue.errors import InputError
from revalue.model.outlook import Outlook
from revalue.model.pricer import Estimate
from revalue.settings.strict import Strict

MAX_SCORES = 2001
DROP_SHARES = (0, 0.25, 0.5, 0.7, 0.85, 0.95, 0.995)
MAX_WIDENING = 0.95  # a range widens by less than its value falls, so its top never rises
MIN_EXAMPLES = 15
ASSUMED_BLIND_ERROR = 0.12
TAIL_POWER = 1 / 4  # past the worst error seen, errors thin out like a Student-t's
# An ordinary error's size at least grows by this much of itself for each sign of thin support.
MIN_THINNESS_WEIGHTS = np.array([0.1, 0.1, 0.5, 0.1, 0.25])


class Scores(Strict):
    """Errors that were made on unseen sales, about their median, as quantiles."""

    scores: list[float]
    count: int

    @staticmethod
    def of(errors: np.ndarray) -> "Scores":
        shares = np.linspace(0, 1, min(len(errors), MAX_SCORES))
        return Scores(scores=np.quantile(errors - np.median(errors), shares).tolist(), count=len(errors))

    def score(self, share: float) -> float:
        """The conformal rank, which allows for a finite sample."""
        tail, least = min(share, 1 - share), 1 / (self.count + 1)
        rank = (max(tail, least) - least) / max(1 - 2 * least, least)
        score = np.interp(rank if share < 0.5 else 1 - rank, np.linspace(0, 1, len(self.scores)), self.scores)
        return float(score) * max(least / tail, 1) ** TAIL_POWER


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise InputError(f"The level must be between 0 and 1, as in 0.9 for a 90% range; it is {level:g}.")


class Ranges(Scores):
    """An error's expected size is a constant, plus a curve in `drop`, plus weights on thin support."""

    base: float
    knots: list[float]
    slopes: list[float]
    thinness: list[float]

    @classmethod
    def learn(cls, errors: np.ndarray, drop: np.ndarray, thin: np.ndarray, natural: np.ndarray) -> "Ranges":
        """All rows shape the size. Only `natural` ones, with nothing hidden from the model, are ranked."""
        from scipy.optimize import nnls

        knots = np.unique(np.quantile(drop, DROP_SHARES if len(drop) > 500 else (0, 0.5, 1)))
        causes = np.column_stack([np.ones(len(drop)), _ramps(knots, drop), thin])
        typical = max(float(np.median(np.abs(errors[natural]))), 1e-3)
        floor = np.r_[typical / 4, np.zeros(len(knots) - 1), typical * MIN_THINNESS_WEIGHTS]
        # With too few examples to learn from, an unseen model or a guessed new price is assumed to cost much.
        floor[-2:] = np.where(thin[:, -2:].sum(axis=0) < MIN_EXAMPLES, ASSUMED_BLIND_ERROR, floor[-2:])
        size = np.full(len(drop), typical)
        for _ in range(4):
            capped = np.minimum(np.abs(errors), 3 * size)  # a mistyped price must not widen its whole class
            weights = floor + nnls(causes / size[:, None], (capped - causes @ floor) / size)[0]
            size = causes @ weights
        return cls(
            base=weights[0],
            knots=knots.tolist(),
            slopes=weights[1 : len(knots)].tolist(),
            thinness=weights[len(knots) :].tolist(),
            **Scores.of((errors / size)[natural]).model_dump(),
        )

    def size(self, estimate: Estimate) -> np.ndarray:
        return self._width(1, estimate, np.inf)

    def ends(self, level: float, estimate: Estimate, outlook: Outlook) -> tuple[np.ndarray, np.ndarray]:
        """The range's two ends, as logs over the value."""
        variance = outlook.variance(estimate.ahead)
        return self.offset((1 - level) / 2, estimate, variance), self.offset((1 + level) / 2, estimate, variance)

    def offset(self, share: float, estimate: Estimate, variance: np.ndarray) -> np.ndarray:
        """The log of the price that this share of sales falls below, over the value."""
        score = self.score(share)
        own = self._width(abs(score), estimate, MAX_WIDENING if share > 0.5 else np.inf)
        return np.sign(share - 0.5) * np.sqrt(own**2 + NormalDist().inv_cdf(share) ** 2 * variance)

    def log_mean_over_median(self, estimate: Estimate) -> np.ndarray:
        """The outer half-percent of errors is capped, as mistyped prices rather than sales."""
        scores, sizes = np.clip(self.scores, *np.quantile(self.scores, [0.005, 0.995])), np.linspace(0, 1, 51)
        return np.interp(self.size(estimate), sizes, np.log(np.exp(np.outer(sizes, scores)).mean(axis=1)))

    def _width(self, score: float, estimate: Estimate, steepest: float) -> np.ndarray:
        by_wear = _ramps(np.array(self.knots), estimate.drop) @ np.minimum(score * np.array(self.slopes), steepest)
        return score * (self.base + thinness(estimate) @ self.thinness) + by_wear


def thinness(estimate: Estimate) -> np.ndarray:
    rare_trim, rare_model = (1 / np.sqrt(1 + sales) for sales in (estimate.trim_sales, estimate.model_sales))
    rare_make = estimate.unseen / (1 + estimate.make_sales) ** 0.25  # an unseen model leans on its make
    return np.column_stack([rare_trim, rare_model, rare_make, estimate.unseen, estimate.guessed_new_price])


def _ramps(knots: np.ndarray, drop: np.ndarray) -> np.ndarray:
    return np.clip(drop[:, None] - knots[:-1], 0, np.diff(knots))
