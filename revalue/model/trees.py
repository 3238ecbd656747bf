"""Monotone boosted trees, behind one face for CatBoost and XGBoost."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self

import numpy as np

EVERY_CORE = -1  # threads, as both libraries take it
# Hundreds of options, each with little to say, need more and deeper trees that each see few of them.
EQUIPMENT_ROUNDS = 400
EQUIPMENT_XGBOOST = {
    "max_depth": 12,
    "learning_rate": 0.04,
    "colsample_bynode": 0.15,
    "subsample": 0.8,
    "reg_lambda": 10,
}
OPTION_CHANCE = 1 / 3  # of being tried at a split, against another feature's


@dataclass(frozen=True)
class Examples:
    features: np.ndarray
    signs: list[int]
    target: np.ndarray
    weights: np.ndarray
    options: int = 0  # how many of the last features are options


class Trees(Protocol):
    file: ClassVar[str]

    @classmethod
    def fit(cls, examples: Examples, seed: int, threads: int) -> Self: ...
    @classmethod
    def load(cls, folder: Path, threads: int) -> Self: ...
    def save(self, folder: Path) -> None: ...
    def predict(self, features: np.ndarray) -> np.ndarray: ...


# Both use squared error on a clipped target: their absolute and quantile losses break the constraints.
@dataclass(frozen=True)
class XGBoost:
    booster: Any
    file: ClassVar[str] = "xgboost.ubj"

    @classmethod
    def fit(cls, examples: Examples, seed: int, threads: int, rounds: int = 150, **changes: float) -> Self:
        import xgboost

        settings = {
            "max_depth": 8,
            "learning_rate": 0.08,
            "min_child_weight": 25,
            "colsample_bynode": 0.6,
            "reg_lambda": 20,
            "monotone_constraints": tuple(examples.signs),
            "seed": seed,
            "nthread": threads,
        }
        chances = None
        if examples.options:
            rounds, smallest = EQUIPMENT_ROUNDS, max(2, len(examples.target) / 5000)
            settings |= EQUIPMENT_XGBOOST | {"min_child_weight": smallest}
            chances = np.r_[np.ones(len(examples.signs) - examples.options), np.full(examples.options, OPTION_CHANCE)]
        table = xgboost.QuantileDMatrix(
            examples.features,
            examples.target,
            weight=examples.weights,
            feature_weights=chances,
            nthread=threads,
        )
        return cls(xgboost.train(settings | changes, table, rounds))

    @classmethod
    def load(cls, folder: Path, threads: int) -> Self:
        import xgboost

        return cls(xgboost.Booster({"nthread": threads}, model_file=folder / cls.file))

    def save(self, folder: Path) -> None:
        self.booster.save_model(folder / self.file)

    def predict(self, features: np.ndarray) -> np.ndarray:
        return self.booster.inplace_predict(features).astype(float)


@dataclass(frozen=True)
class CatBoost:
    booster: Any
    threads: int
    file: ClassVar[str] = "catboost.cbm"

    @classmethod
    def fit(cls, examples: Examples, seed: int, threads: int, categorical: int = 0, **settings: float) -> Self:
        """The first `categorical` features are codes."""
        from catboost import CatBoostRegressor

        rounds = EQUIPMENT_ROUNDS if examples.options else 150
        booster = CatBoostRegressor(
            **({"iterations": rounds, "depth": 6, "learning_rate": 0.12, "border_count": 64} | settings),
            monotone_constraints=examples.signs,
            max_ctr_complexity=1,  # crosses of categories with numbers escape the constraints
            model_shrink_rate=0,
            random_seed=seed,
            thread_count=threads,
            allow_writing_files=False,
            allow_const_label=True,
            verbose=False,
        )
        table = _with_codes(examples.features, categorical)
        booster.fit(table, examples.target, list(range(categorical)), sample_weight=examples.weights)
        return cls(booster, threads)

    @classmethod
    def load(cls, folder: Path, threads: int) -> Self:
        from catboost import CatBoostRegressor

        return cls(CatBoostRegressor().load_model(str(folder / cls.file)), threads)

    def save(self, folder: Path) -> None:
        self.booster.save_model(str(folder / self.file))

    def predict(self, features: np.ndarray) -> np.ndarray:
        if not len(features):  # CatBoost would print a complaint
            return np.zeros(0)
        table = _with_codes(features, len(self.booster.get_cat_feature_indices()))
        return self.booster.predict(table, thread_count=self.threads)


def _with_codes(features: np.ndarray, categorical: int) -> Any:
    if not categorical:
        return features
    import pandas as pd

    return pd.DataFrame(features).astype(dict.fromkeys(range(categorical), int))


LEARNERS: dict[str, type[Trees]] = {"catboost": CatBoost, "xgboost": XGBoost}
