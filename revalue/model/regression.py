"""Fit the backbone: robustly, with each term's shrinkage learnt from the data."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd

from revalue.model.backbone import Backbone, Table, total
from revalue.model.cars import AGE, LOG_NEW_PRICE, MONTH, YEAR, Cars
from revalue.model.solver import Block, Design, lay_out
from revalue.model.terms import Stage, Term

ROUNDS = 6
FOLDS = 4
TOLERANCE = 1e-3
TAIL_DEGREES = 6  # of the Student-t that errors are taken to follow
HALF_LIFE_MONTHS = 12
OLD_SALES_WEIGHT = 0.25
YEAR_SHARE = 0.5
PRICE_BANDS = (0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.92)
RARE_MODEL_SALES = (1, 2, 4, 8, 20)
MIN_NOISE = 0.005
MIN_YEARLY_AGEING = 0.03
ASSUMED_YEARLY_AGEING = 0.1  # where every car is of one age
MAD_TO_SD = 1.4826


@dataclass(frozen=True)
class Peers:
    """How far each sale is from what the other sales say of it."""

    gap: np.ndarray  # in log price, out of fold
    scale: np.ndarray  # the size of an ordinary gap for such a car
    doubt: np.ndarray  # how many times wider that is, because its model is rare


class Regression:
    """A backbone being fitted. Cleansing looks at `peers`, then `finish` leaves out what it flagged."""

    def __init__(self, terms: list[Term], cars: Cars, target: np.ndarray, guessed: np.ndarray, threads: int) -> None:
        """`guessed` marks the rows whose new price was filled in, which are noisier."""
        self._cars, self._target, self._guessed, self._threads = cars, target, guessed, threads
        self._blocks = lay_out(terms, cars)
        self._spreads = {term: term.spread for term in terms}
        self._coefficients: dict[Term, np.ndarray] = {}
        months_old = cars[MONTH].max() - cars[MONTH]
        recency = OLD_SALES_WEIGHT + (1 - OLD_SALES_WEIGHT) * 0.5 ** (months_old / HALF_LIFE_MONTHS)
        self.recency = recency / recency.mean()
        self._reweigh(target - np.median(target))
        for stage in (Stage.MARKET, Stage.GROUP, Stage.MODEL):
            self._reweigh(target - self._solve(self._up_to(stage), self._coefficients, target))
        self._coarse = dict(self._coefficients)
        self._share_ageing_with_year()
        self._design = Design(self._blocks)

    def learn_shrinkage(self, random: np.random.Generator, rounds: int = ROUNDS) -> None:
        """Empirical Bayes: set each spread so that its term comes out as rough as on data drawn from the prior."""
        design, learnt = self._design, np.array([block.term.learnt for block in self._blocks])
        drawn, noise = design.draw(random), random.normal(size=self._cars.size)
        fitted, echo = design.join(self._coefficients), np.zeros(len(drawn))
        with ThreadPoolExecutor(self._threads) as pool:
            for _ in range(rounds):
                system = design.system(self._weights, self._spreads)
                spreads = np.array([*self._spreads.values()])
                simulated = design.matrix @ (drawn * (spreads * learnt)[design.term_of])
                simulated += noise / np.sqrt(self._weights)
                fitted, echo = pool.map(system.solve, (self._target, simulated), (fitted, echo), [TOLERANCE] * 2)
                # The constant steadies terms with few groups.
                real, expected = (design.roughness(vector) / spreads**2 + 3 for vector in (fitted, echo))
                spreads = np.where(learnt, spreads * (real / expected) ** 0.75, spreads)
                self._spreads = dict(zip(self._spreads, spreads, strict=True))
                # A fit hugs its own rows. The simulated data, whose noise is known, shows by how much.
                loosened = np.sqrt(1 + system.leverage())
                hugged = np.sqrt(np.mean(self._weights * ((simulated - design.matrix @ echo) * loosened) ** 2))
                self._reweigh((self._target - design.matrix @ fitted) * loosened / hugged)
        self._coefficients = design.part(fitted)

    def peers(self, car_keys: np.ndarray, model_sales: np.ndarray) -> Peers:
        design, folds = self._design, car_keys % np.uint64(FOLDS)
        start, gap = design.join(self._coefficients), np.empty(self._cars.size)

        def leave_out(fold: int) -> None:
            system = design.system(self._weights * (folds != fold), self._spreads)
            solution = system.solve(self._target, start, TOLERANCE / 2)
            gap[folds == fold] = (self._target - design.matrix @ solution)[folds == fold]

        with ThreadPoolExecutor(self._threads) as pool:
            list(pool.map(leave_out, range(FOLDS)))
        scale = self._noise(gap)
        # Peers say little of a rare model, and are now and then far off, so its allowance is set from the tail.
        doubt = _typical(np.abs(gap) / scale, np.searchsorted(RARE_MODEL_SALES, model_sales), 0.9)
        return Peers(gap, scale, np.maximum(doubt / np.quantile(np.abs(gap) / scale, 0.9).clip(0.1), 1))

    def finish(self, keep: np.ndarray, directions: dict[str, int]) -> tuple[Backbone, Backbone]:
        """The backbone, and a coarse one that knows nothing of vintages."""
        self._weights: np.ndarray = self._weights * keep
        self._solve(self._design, self._coefficients, self._target, TOLERANCE / 4)
        del self._design
        self._solve(self._up_to(Stage.MODEL), self._coarse, self._target, TOLERANCE / 4)
        # Flattening the curves moves some cars, so the other terms are fitted again around them.
        flattened = self._backbone(self._coefficients, directions, {}).parts(self._cars)
        fitted = [name for name in directions if name == AGE or name in flattened]
        tails = {name: self._tails(name, flattened[name], directions[name]) for name in fitted}
        curves = total({name: flattened[name] for name in directions})
        others = Design([block for block in self._blocks if block.term.variable not in directions])
        self._solve(others, self._coefficients, self._target - curves, TOLERANCE / 4)
        return self._backbone(self._coefficients, directions, tails), self._backbone(self._coarse, directions, tails)

    def _share_ageing_with_year(self) -> None:
        """Age is date less model year, so the data hardly say how a slope is split among the three.

        Starting with a share on model year leaves room for each model's own steps without breaking its sign.
        """
        curves = {term.variable: term for term in self._spreads if not term.keys}
        if YEAR in curves and AGE in curves:
            ageing = np.interp(self._cars[AGE], curves[AGE].knots, self._coefficients[curves[AGE]])
            slope = YEAR_SHARE * np.polyfit(self._cars[AGE], ageing, 1)[0]
            for name, months in ((AGE, 1), (YEAR, 12), (MONTH, -1)):
                if term := curves.get(name):
                    moved = slope * months * (term.knots - self._cars[name].mean())
                    self._coefficients[term] = self._coefficients.get(term, 0) - moved

    def _up_to(self, stage: Stage) -> Design:
        return Design([block for block in self._blocks if block.term.stage <= stage])

    def _solve(
        self,
        design: Design,
        coefficients: dict[Term, np.ndarray],
        target: np.ndarray,
        tolerance: float = TOLERANCE,
    ) -> np.ndarray:
        solution = design.system(self._weights, self._spreads).solve(target, design.join(coefficients), tolerance)
        coefficients |= design.part(solution)
        return design.matrix @ solution

    def _reweigh(self, residuals: np.ndarray) -> None:
        scale = self._noise(residuals)
        self._weights = self.recency * (TAIL_DEGREES + 1) / (TAIL_DEGREES * scale**2 + residuals**2)

    def _noise(self, residuals: np.ndarray) -> np.ndarray:
        """The size of an ordinary residual, among cars of like price and age."""
        fitted, ages = self._target - residuals + self._cars[LOG_NEW_PRICE], self._cars[AGE]
        kinds = 2 * np.searchsorted(np.quantile(fitted.round(6), PRICE_BANDS), fitted.round(6)) + (
            ages > np.median(ages)
        )
        typical = _typical(np.abs(residuals), np.where(self._guessed, -1, kinds), 0.5)
        return np.maximum(MAD_TO_SD * typical, MIN_NOISE)

    def _backbone(
        self,
        coefficients: dict[Term, np.ndarray],
        directions: dict[str, int],
        tails: dict[str, tuple[float, float]],
    ) -> Backbone:
        tables = [_table(block, coefficients[block.term]) for block in self._blocks if block.term in coefficients]
        return Backbone(tables, directions, tails)

    def _tails(self, name: str, effect: np.ndarray, direction: int) -> tuple[float, float]:
        """Past the data, a curve goes on as it ran through the nearer half of the data."""
        values = self._cars[name]
        if name == LOG_NEW_PRICE:
            return 0, 0
        if name == AGE and np.ptp(values) == 0:
            return (-ASSUMED_YEARLY_AGEING / 12,) * 2
        low, middle, high = np.quantile(values, [0.001, 0.5, 0.999])
        slopes = []
        for half in ((low <= values) & (values <= middle), (middle <= values) & (values <= high)):
            centred = values[half] - values[half].mean() if half.any() else values[half]
            slope = np.sum(centred * effect[half]) / max(np.sum(centred**2), 1e-9)
            slopes.append(direction * max(direction * float(slope), MIN_YEARLY_AGEING / 12 * (name == AGE)))
        return slopes[0], slopes[1]


def _typical(sizes: np.ndarray, kinds: np.ndarray, share: float) -> np.ndarray:
    """Each row's kind's quantile, drawn toward that of all rows where the kind is small."""
    places, _ = pd.factorize(kinds)
    trust = 1 - 20 / (20 + np.bincount(places))
    own = pd.Series(sizes).groupby(places).quantile(share).to_numpy()
    return (trust * own + (1 - trust) * np.quantile(sizes, share))[places]


def _table(block: Block, coefficients: np.ndarray) -> Table:
    term, values = block.term, coefficients.reshape(len(block.keys), -1)
    # A car of an unseen colour is an average car. A model's unseen trim is just that model.
    shares = np.bincount(block.groups) / len(block.groups) * (len(term.keys) < 2)
    return Table(term.part, term.keys, term.variable, term.knots, block.keys, np.vstack([values, shares @ values]))
