"""The paper's preparation: medians for gaps, min-max scaling and Spearman screening."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from revalue.battery.packs import CAPACITY, TYPE
from revalue.fields import BATTERY, BATTERY_SERIES
from revalue.model.schema import folded_cells
from revalue.months import month_of
from revalue.settings.strict import Strict


def types_of(packs: pd.DataFrame) -> pd.Series:
    """However each is spelt; empty text for none."""
    return pd.Series(folded_cells(packs[TYPE]), packs.index)


class Factors(Strict):
    names: list[str]  # those that any training row had
    typical: list[float]  # the median; for a market factor, that of its last month
    capacities: dict[str, float]  # the median of each type
    low: list[float]
    high: list[float]
    correlations: list[float]  # Spearman's, with the price
    kept: list[int]  # by the screening

    @classmethod
    def learn(cls, packs: pd.DataFrame, names: Sequence[str], min_correlation: float) -> "Factors":
        table = packs[list(names)].dropna(axis=1, how="all")
        typical = table.median()
        for name in table.columns.intersection(BATTERY_SERIES):
            typical[name] = table[name].groupby(month_of(packs["date"]), dropna=False).median().dropna().iloc[-1]
        with np.errstate(invalid="ignore", divide="ignore"):  # a constant factor has no correlation
            correlations = table.rank().corrwith(packs["price"].rank()).fillna(0)
        strength = correlations.abs()
        return cls(
            names=list(table),
            typical=typical.tolist(),
            capacities=packs[CAPACITY].groupby(types_of(packs)).median().dropna().to_dict(),
            low=table.min().tolist(),
            high=table.max().tolist(),
            correlations=correlations.tolist(),
            kept=np.flatnonzero(strength >= min(min_correlation, strength.max())).tolist(),
        )

    @property
    def directions(self) -> list[int]:
        return [BATTERY[name].direction if name in BATTERY else 0 for name in self.names]

    @property
    def screened_out(self) -> list[str]:
        return [name for place, name in enumerate(self.names) if place not in self.kept]

    @property
    def span(self) -> np.ndarray:
        span = np.subtract(self.high, self.low)
        return np.where(span > 0, span, np.maximum(np.abs(self.high), 1))

    def matrix(self, packs: pd.DataFrame) -> np.ndarray:
        """Packs by factors, with no gaps."""
        table = packs[self.names].fillna({CAPACITY: types_of(packs).map(self.capacities).astype(float)})
        return np.where(table.isna(), self.typical, table.to_numpy(float))

    def beyond(self, matrix: np.ndarray) -> np.ndarray:
        """How far above the training range each factor is, in spans of that range; negative below it."""
        return (matrix - np.clip(matrix, self.low, self.high)) / self.span

    def scaled(self, matrix: np.ndarray) -> np.ndarray:
        """From 0 to 1 over the training range, and held there beyond it."""
        return (np.clip(matrix, self.low, self.high) - self.low) / self.span
