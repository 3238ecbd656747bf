"""The ways in which a study may split its rows. One car is never on both sides."""

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold

from revalue.errors import InputError
from revalue.health.windows import Window, last_window, one_in

UNIT = "_unit"  # equal for the rows of one car
FOLDS = 5


def latest(rows: pd.DataFrame, seed: int) -> list[Window]:
    """The retrain's own test window."""
    _enough_cars(rows)
    return [last_window(rows, seed)]


def five_folds(rows: pd.DataFrame, seed: int) -> list[Window]:
    _enough_cars(rows)
    folds = GroupKFold(FOLDS, shuffle=True, random_state=seed).split(rows, groups=rows[UNIT])
    return [Window(rows.iloc[train], rows.iloc[test], by_time=False) for train, test in folds]


def for_stopping(rows: pd.DataFrame, seed: int) -> np.ndarray:
    """A tenth of the training cars, which tell a learner when to stop."""
    return one_in(10, rows[UNIT].to_numpy(), seed)


def describe(windows: list[Window]) -> str:
    if len(windows) > 1:
        return f"{sum(len(window.test) for window in windows):,} rows, each tested once in {len(windows)} random folds"
    (window,) = windows
    test = window if window.by_time else f"{len(window.test):,} drawn at random"
    return f"{len(window.train):,} rows to train on, and for the test {test}"


def _enough_cars(rows: pd.DataFrame) -> None:
    if (cars := rows[UNIT].nunique()) < FOLDS**2:
        raise InputError(f"These rows are of only {cars} different cars. Check the columns vehicle_id and mileage_km.")
