"""What a contender learns in place of the price, and the way back."""

from typing import Literal

import numpy as np
import pandas as pd

from revalue.lab.names import Names
from revalue.reprice.paper import MIN_SHARE_OF_CHEAPEST
from revalue.settings.strict import Strict

# The price in standard deviations from its name's mean; the RV ratio; the log price.
Kind = Literal["by name", "ratio", "log"]


class Target(Strict):
    kind: Kind
    names: Names
    by_name: list[tuple[float, float]]  # the mean and standard deviation of the price, or of the new price
    centre: float = 0
    spread: float = 1
    ends: tuple[float, float]  # a network may extrapolate wildly, and is held within these

    @classmethod
    def learn(cls, kind: Kind, names: Names, rows: pd.DataFrame) -> "Target":
        known = rows.dropna(subset=(column := "new_price" if kind == "ratio" else "price"))
        ends = rows["price"].min() * MIN_SHARE_OF_CHEAPEST, rows["price"].max() / MIN_SHARE_OF_CHEAPEST
        plain = cls(kind=kind, names=names, by_name=names.moments(known, column).tolist(), ends=ends)
        raw = plain.of(rows)
        return plain.model_copy(update={"centre": raw.mean(), "spread": (kind == "ratio" and raw.std()) or 1.0})

    def of(self, rows: pd.DataFrame) -> np.ndarray:
        prices, (start, unit) = rows["price"].to_numpy(), self._line(rows)
        return ((np.log(prices) if self.kind == "log" else (prices - start) / unit) - self.centre) / self.spread

    def prices(self, rows: pd.DataFrame, learnt: np.ndarray) -> np.ndarray:
        raw, (start, unit) = self.centre + self.spread * learnt, self._line(rows)
        return np.clip(np.exp(raw) if self.kind == "log" else start + unit * raw, *self.ends)

    def _line(self, rows: pd.DataFrame) -> tuple[np.ndarray | float, np.ndarray]:
        mean, deviation = np.array(self.by_name)[self.names.places(rows)].T
        return (
            (0, np.where(rows["new_price"].isna(), mean, rows["new_price"]))
            if self.kind == "ratio"
            else (mean, deviation)
        )
