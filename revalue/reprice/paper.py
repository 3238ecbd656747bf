"""The circular-pricing paper's own cleaning rules, features and gradient-boosted trees."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from revalue.cleanse.scope import first_broken
from revalue.model.cars import AGE, LOG_NEW_PRICE, MILEAGE, car_key
from revalue.model.schema import Schema
from revalue.reading.mapping import Features, Mapping
from revalue.training import Context

SIZES = ["length_mm", "width_mm", "height_mm"]
TORQUE = "torque_nm"
RPM_PER_KW_OVER_NM = 9549
MIN_KM = 0.1
FOLDS = 5
TREES = 500
GBRT = {"max_depth": 5, "learning_rate": 0.1, "subsample": 0.8, "reg_lambda": 0, "seed": 42}
MIN_SHARE_OF_CHEAPEST = 0.5  # trees on raw prices can go below zero


def cleaning(cars: pd.DataFrame, bands: tuple[float, ...]) -> pd.Series:
    """The reason for each car that leaves. A rule is skipped where no car has its field."""
    rules = {
        "never registered": _lacks(cars, ["registered_on"]),
        "no mileage on the clock": cars[MILEAGE] < MIN_KM,
        "no dimensions": _lacks(cars, SIZES),
        "price outside the bands": ~cars["price"].between(*((bands[0], bands[-1]) if bands else (0, np.inf))),
    }
    return first_broken(rules, cars.index)


def _lacks(cars: pd.DataFrame, names: list[str]) -> pd.Series:
    return cars.reindex(columns=names).dropna(axis=1, how="all").isna().any(axis=1)


def with_features(listings: pd.DataFrame, market: Mapping) -> tuple[pd.DataFrame, Mapping]:
    """Volume stands for the three dimensions, and motor speed for power and torque, where the listings have them."""
    numeric = dict.fromkeys(market.features.numeric)
    if numeric.keys() >= set(SIZES):
        listings = listings.assign(volume_m3=listings[SIZES].prod(axis=1, skipna=False) / 1e9)
        numeric = dict.fromkeys([*(name for name in numeric if name not in SIZES), "volume_m3"])
    if TORQUE in numeric:
        speed = RPM_PER_KW_OVER_NM * listings["power_kw"] / listings[TORQUE].where(listings[TORQUE] > 0)
        listings = listings.assign(motor_rpm=speed, power_kw=np.nan)
        numeric = dict.fromkeys([*(name for name in numeric if name != TORQUE), "motor_rpm"])
    features = Features(numeric=tuple(numeric), categorical=market.features.categorical)
    return listings, market.model_copy(update={"features": features})


class Gbrt:
    """Squared error on raw prices, with text one-hot. Min-max scaling is left out: it changes no tree."""

    def __init__(self, cars: pd.DataFrame, context: Context) -> None:
        self._cars, self._context, self._schema = cars, context, Schema.learn(cars, context.market)

    def values(self, cars: pd.DataFrame) -> np.ndarray:
        values = self._booster.inplace_predict(self._features(cars)).astype(float)
        return np.maximum(values, MIN_SHARE_OF_CHEAPEST * self._cars["price"].min())

    def out_of_fold(self) -> np.ndarray:
        folds, values = car_key(self._cars) % np.uint64(FOLDS), np.empty(len(self._cars))
        for fold in np.unique(folds):
            values[folds == fold] = Gbrt(self._cars[folds != fold], self._context).values(self._cars[folds == fold])
        return values

    @cached_property
    def _booster(self) -> Any:
        import xgboost

        table = xgboost.QuantileDMatrix(self._features(self._cars), self._cars["price"])
        return xgboost.train(GBRT | {"nthread": self._context.settings.threads}, table, TREES)

    def _features(self, rows: pd.DataFrame) -> sparse.csr_matrix:
        schema, cars = self._schema, self._schema.encode(rows)
        numbers = np.column_stack([cars[name] for name in (AGE, MILEAGE, LOG_NEW_PRICE, *schema.numeric)])
        # A sparse zero counts as missing, so each number is moved off it. Code -1, unseen, takes a spare column.
        blocks = [sparse.csr_matrix(numbers + 1)]
        for name in ("make", "model", *schema.categorical):
            blocks.append(sparse.identity(len(schema.levels[name]) + 1, format="csr")[cars[name]])
        return sparse.hstack(blocks, format="csr")
