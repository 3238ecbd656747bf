"""Ask any fitted contender what it goes by."""

import numpy as np
import pandas as pd

from revalue.fields import AGE_FIELDS
from revalue.lab.inputs import NAME
from revalue.lab.study import Predictor
from revalue.model.cars import AGE, MILEAGE, YEAR, age_at
from revalue.model.schema import DEFAULT_REGISTRATION_LAG

STEPS = 20
ROUNDING = 1e-6
SWEPT_CARS = 200
SOURCES = {"age": list(AGE_FIELDS), NAME: ["make", "model"]}


def importance(model: Predictor, rows: pd.DataFrame, features: list[str], seed: int) -> pd.Series:
    """How many times larger the error is when one feature is shuffled among the cars, less one."""
    rows, order = _aged(rows), np.random.default_rng(seed).permutation(len(rows))

    def error(columns: list[str]) -> float:
        shuffled = rows.assign(**{name: rows[name].array[order] for name in columns})
        return np.abs(model.values(shuffled) - rows["price"]).mean()

    return pd.Series({name: error(SOURCES.get(name, [name])) for name in features}) / error([]) - 1


def sweep(model: Predictor, rows: pd.DataFrame, column: str) -> pd.DataFrame:
    """Some cars' values, one a column, as one number of theirs runs over its usual range."""
    rows = _aged(rows)
    low, high = rows[column].quantile([0.02, 0.98])
    steps = np.unique(np.linspace(low, high, STEPS))
    cars = rows.iloc[:: len(rows) // SWEPT_CARS + 1]
    swept = cars.iloc[np.tile(np.arange(len(cars)), len(steps))].assign(**{column: np.repeat(steps, len(cars))})
    if column == AGE:  # an older car is of an earlier year
        swept[YEAR] -= np.round((swept[AGE].to_numpy() - np.tile(cars[AGE], len(steps))) / 12)
    return pd.DataFrame(model.values(swept.reset_index(drop=True)).reshape(len(steps), -1), steps, cars.index)


def ever_rises(model: Predictor, rows: pd.DataFrame) -> pd.Series:
    """For some of the cars, whether the value rises anywhere with age or mileage."""
    changes = pd.concat(sweep(model, rows, column).pct_change() for column in (AGE, MILEAGE))
    return (changes > ROUNDING).any()


def _aged(rows: pd.DataFrame) -> pd.DataFrame:
    """With the age stated in one column, so that it can be changed."""
    age = np.maximum(age_at(rows, DEFAULT_REGISTRATION_LAG), 0)
    return rows.assign(**{AGE: age}, registered_on=rows["registered_on"].mask(age >= 0))
