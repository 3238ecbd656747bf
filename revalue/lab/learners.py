"""The contenders that are no network: the circular-pricing paper's five, and XGBoost."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso
from sklearn.svm import LinearSVR
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

from revalue.lab.inputs import Inputs
from revalue.lab.splits import for_stopping
from revalue.lab.study import Bench
from revalue.reprice.paper import GBRT, MIN_SHARE_OF_CHEAPEST, TREES

FOREST, BOOSTED = "random forest", "GBRT"
PAPER_MEAN_PRICE = 15.4  # in its unit of 10,000 yuan, which its penalties of 0.1 depend on


def regressors(bench: Bench) -> dict[str, Any]:
    seed, threads = bench.seed, bench.threads
    return {
        "lasso": Lasso(alpha=0.1, max_iter=20_000),
        "regression tree": DecisionTreeRegressor(random_state=seed),
        "linear SVR": LinearSVR(C=0.1, max_iter=5000, random_state=seed),
        FOREST: RandomForestRegressor(200, max_depth=30, max_features=1 / 3, random_state=seed, n_jobs=threads),
        BOOSTED: XGBRegressor(n_estimators=TREES, n_jobs=threads, **GBRT),
    }


@dataclass(frozen=True)
class OnPrices:
    inputs: Inputs
    estimator: Any
    unit: float
    floor: float

    @classmethod
    def fit(cls, estimator: Any, inputs: Inputs, rows: pd.DataFrame) -> "OnPrices":
        unit = rows["price"].mean() / PAPER_MEAN_PRICE
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            estimator.fit(inputs.one_hot(rows), rows["price"] / unit)
        return cls(inputs, estimator, unit, MIN_SHARE_OF_CHEAPEST * rows["price"].min())

    def values(self, rows: pd.DataFrame) -> np.ndarray:
        return np.maximum(self.unit * self.estimator.predict(self.inputs.one_hot(rows)), self.floor)


@dataclass(frozen=True)
class Boosted:
    """XGBoost on the log price. Held-out cars choose the number of trees, and then it learns from every row."""

    inputs: Inputs
    estimator: XGBRegressor

    @classmethod
    def fit(cls, inputs: Inputs, rows: pd.DataFrame, bench: Bench) -> "Boosted":
        table, target, held = inputs.one_hot(rows), np.log(rows["price"].to_numpy()), for_stopping(rows, bench.seed)
        settings = {"max_depth": 6, "learning_rate": 0.05, "subsample": 0.8, "colsample_bytree": 0.8}
        settings |= {"random_state": bench.seed, "n_jobs": bench.threads}
        trial = XGBRegressor(n_estimators=2000, early_stopping_rounds=50, eval_metric="mae", **settings)
        trial.fit(table[~held], target[~held], eval_set=[(table[held], target[held])], verbose=False)
        return cls(inputs, XGBRegressor(n_estimators=trial.best_iteration + 1, **settings).fit(table, target))

    def values(self, rows: pd.DataFrame) -> np.ndarray:
        return np.exp(self.estimator.predict(self.inputs.one_hot(rows)).astype(float))
