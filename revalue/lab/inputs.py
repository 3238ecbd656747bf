"""The same columns for every contender, as arrays. All of it is learnt from training rows."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import sparse

from revalue.model.cars import AGE, LOG_NEW_PRICE, MILEAGE, MONTH, YEAR
from revalue.model.equipment import option_table
from revalue.model.schema import Schema
from revalue.reading.mapping import Mapping
from revalue.settings.strict import Strict

MIN_ROWS_A_TEXT = 3
ENDS = 0.001  # numbers are held within these quantiles, or one mistyped cell would squash the scale
NAME, EQUIPMENT = "make and model", "equipment"
# Columns that say one thing are added and left out together.
FEATURES = {AGE: "age", YEAR: "age", MONTH: "date", LOG_NEW_PRICE: "new_price", "make": NAME, "model": NAME}


class Inputs(Strict):
    columns: Schema
    numbers: dict[str, tuple[float, float, float]]  # the low end, the median and the high end
    texts: dict[str, int]  # how many of the commonest have a code of their own
    options: tuple[str, ...]

    @classmethod
    def learn(cls, rows: pd.DataFrame, market: Mapping) -> "Inputs":
        schema = Schema.learn(rows, market)
        cars = schema.encode(rows)
        names = (AGE, YEAR, MILEAGE, LOG_NEW_PRICE, MONTH, *schema.numeric)
        numbers = {name: np.nanquantile(cars[name], [ENDS, 0.5, 1 - ENDS]).tolist() for name in names}
        texts = {name: int((np.bincount(cars[name]) >= MIN_ROWS_A_TEXT).sum()) for name in schema.levels}
        return cls(
            columns=schema,
            numbers={name: ends for name, ends in numbers.items() if ends[0] < ends[2]},
            texts={name: count for name, count in texts.items() if count and len(schema.levels[name]) > 1},
            options=schema.options,
        )

    @property
    def features(self) -> list[str]:
        names = [*self.numbers, *self.texts, *[EQUIPMENT] * bool(self.options)]
        return list(dict.fromkeys(FEATURES.get(name, name) for name in names))

    def only(self, features: Iterable[str]) -> "Inputs":
        kept = set(features)
        numbers, texts = (
            {name: part[name] for name in part if FEATURES.get(name, name) in kept}
            for part in (self.numbers, self.texts)
        )
        return self.model_copy(
            update={"numbers": numbers, "texts": texts, "options": self.options * (EQUIPMENT in kept)}
        )

    def without(self, *features: str) -> "Inputs":
        return self.only(set(self.features) - set(features))

    def arrays(self, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, sparse.csr_array]:
        """Numbers from 0 to 1, with the median in each gap; codes, with 0 for a rare text; and options."""
        cars = self.columns.encode(rows)
        numbers = [
            (np.clip(np.nan_to_num(cars[name], nan=middle), low, high) - low) / (high - low)
            for name, (low, middle, high) in self.numbers.items()
        ]
        codes = [np.where(cars[name] < count, np.maximum(cars[name] + 1, 0), 0) for name, count in self.texts.items()]
        shape = -1, len(rows)
        return (
            np.reshape(numbers, shape if numbers else (0, len(rows))).T.astype(np.float32),
            np.reshape(codes, shape if codes else (0, len(rows))).T.astype(int),
            option_table(rows[EQUIPMENT], self.options),
        )

    def one_hot(self, rows: pd.DataFrame) -> sparse.csr_matrix:
        """The numbers come first."""
        numbers, codes, options = self.arrays(rows)
        texts = [
            sparse.identity(count + 1, format="csr")[own]
            for own, count in zip(codes.T, self.texts.values(), strict=True)
        ]
        return sparse.csr_matrix(sparse.hstack([sparse.csr_matrix(numbers), *texts, options]), dtype=np.float32)

    def coded(self, rows: pd.DataFrame) -> sparse.csr_matrix:
        return sparse.csr_matrix(sparse.hstack([*map(sparse.csr_matrix, self.arrays(rows))]), dtype=np.float32)
