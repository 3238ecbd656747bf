"""The contenders that are no network: the circular-pricing paper's five, and the other two papers' trees."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso
from sklearn.svm import LinearSVR
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

from revalue.lab.inputs import NAME, Inputs
from revalue.lab.names import Names
from revalue.lab.splits import for_stopping
from revalue.lab.study import Bench
from revalue.lab.targets import Kind, Target
from revalue.model.trees import CatBoost, Examples, Trees, XGBoost
from revalue.reprice.paper import GBRT, MIN_SHARE_OF_CHEAPEST, TREES

FOREST, BOOSTED = "random forest", "GBRT"
PAPER_MEAN_PRICE = 15.4  # in its unit of 10,000 yuan, which its penalties of 0.1 depend on
XGBOOST = {"max_depth": 6, "learning_rate": 0.05, "subsample": 0.8, "colsample_bytree": 0.8}
FOREST_TREES = 200
MAX_TREES = 2000


def regressors(bench: Bench) -> dict[str, Any]:
    seed, threads = bench.seed, bench.threads
    return {
        "lasso": Lasso(alpha=0.1, max_iter=20_000),
        "regression tree": DecisionTreeRegressor(random_state=seed),
        "linear SVR": LinearSVR(C=0.1, max_iter=5000, random_state=seed),
        FOREST: RandomForestRegressor(
            FOREST_TREES, max_depth=30, max_features=1 / 3, random_state=seed, n_jobs=threads
        ),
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
    """XGBoost. Held-out cars choose the number of trees, and then it learns from every row."""

    table: Callable[[pd.DataFrame], sparse.csr_matrix]
    target: Target
    estimator: XGBRegressor

    @classmethod
    def fit(cls, inputs: Inputs, rows: pd.DataFrame, bench: Bench, as_in_paper: bool = False) -> "Boosted":
        """The deep-learning paper's learns the price from codes; else it learns the log price from one-hot text."""
        table = inputs.coded if as_in_paper else inputs.one_hot
        target = Target.learn("by name" if as_in_paper else "log", Names(known=("",)), rows)
        features, wanted, held = table(rows), target.of(rows), for_stopping(rows, bench.seed)
        settings = XGBOOST | {"random_state": bench.seed, "n_jobs": bench.threads}
        trial = XGBRegressor(n_estimators=MAX_TREES, early_stopping_rounds=50, eval_metric="mae", **settings)
        trial.fit(features[~held], wanted[~held], eval_set=[(features[held], wanted[held])], verbose=False)
        return cls(table, target, XGBRegressor(n_estimators=trial.best_iteration + 1, **settings).fit(features, wanted))

    def values(self, rows: pd.DataFrame) -> np.ndarray:
        return self.target.prices(rows, self.estimator.predict(self.table(rows)).astype(float))


def ratio_kind(inputs: Inputs) -> Kind:
    return "ratio" if inputs.columns.uses_new_price else "log"


@dataclass(frozen=True)
class OnRatio:
    """The residual-value paper's trees, with a row of `codes` for each name."""

    inputs: Inputs
    target: Target
    codes: np.ndarray
    trees: Trees | None = None

    @classmethod
    def fit(
        cls,
        learner: str,
        inputs: Inputs,
        rows: pd.DataFrame,
        bench: Bench,
        codes: np.ndarray | None = None,
        constrained: bool = True,
    ) -> "OnRatio":
        target = Target.learn(ratio_kind(inputs), Names.learn(rows), rows)
        model = cls(inputs.without(NAME), target, np.eye(len(target.names.known)) if codes is None else codes)
        features, directions = model._features(rows), inputs.columns.directions if constrained else {}
        signs = [directions.get(name, 0) for name in inputs.numbers] + [0] * (features.shape[1] - len(inputs.numbers))
        given = Examples(features, signs, target.of(rows), np.ones(len(rows))), bench.seed, bench.threads
        if learner == "XGBoost":
            return replace(model, trees=XGBoost.fit(*given, TREES, max_depth=6, min_child_weight=1, reg_lambda=1))
        return replace(
            model, trees=CatBoost.fit(*given, iterations=TREES, depth=6, learning_rate=0.12, border_count=254)
        )

    def values(self, rows: pd.DataFrame) -> np.ndarray:
        assert self.trees
        return self.target.prices(rows, self.trees.predict(self._features(rows)))

    def _features(self, rows: pd.DataFrame) -> np.ndarray:
        names = self.codes[self.target.names.places(rows)]
        return np.hstack([self.inputs.one_hot(rows).toarray(), names], dtype=np.float32)
