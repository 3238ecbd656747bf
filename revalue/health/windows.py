"""Split sales into those to learn from and later ones to be scored on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from revalue.model.cars import car_key
from revalue.months import month_of

Key = Callable[[pd.DataFrame], np.ndarray]  # equal for rows of one car or pack, which no split may part
WINDOW_ROWS = 1000
WINDOW_SHARE = 0.15
MAX_WINDOW_SHARE = 0.6


@dataclass(frozen=True)
class Window:
    train: pd.DataFrame
    test: pd.DataFrame
    by_time: bool

    def __str__(self) -> str:
        if not self.by_time:
            return f"{len(self.test):,} sales drawn at random, as the dates allow no split by time"
        return f"{len(self.test):,} sales from {self.test['date'].min():%Y-%m-%d} to {self.test['date'].max():%Y-%m-%d}"


def last_window(sales: pd.DataFrame, seed: int, key: Key = car_key) -> Window:
    """The latest whole months that hold enough sales; else the latest days; else a random fifth of the cars."""
    cars, needed = key(sales), max(min(WINDOW_ROWS, int(WINDOW_SHARE * len(sales))), 1)
    dates = sales["date"].fillna(np.datetime64(0, "s"))  # an undated sale counts as early
    for times in (month_of(dates), dates.to_numpy()):
        late = times >= np.sort(times)[-needed]
        early = ~late & ~pd.Index(cars).isin(cars[late])
        if early.mean() >= 1 - MAX_WINDOW_SHARE:
            return Window(sales[early], sales[late], by_time=True)
    drawn = one_in(5, cars, seed)
    return Window(sales[~drawn], sales[drawn], by_time=False)


def one_in(parts: int, cars: np.ndarray, seed: int) -> np.ndarray:
    """Marks all the rows of a random share of the cars."""
    places, distinct = pd.factorize(cars)
    return np.random.default_rng(seed).permutation(len(distinct))[places] % parts == 0
