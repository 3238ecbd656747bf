"""Fit one peer. This file runs in the peers' own environment, so it imports nothing of revalue.

Usage: peers.py PEER FOLDER. It reads train.parquet and test.parquet there, and writes result.json.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

MONOTONE = {"age_months": -1, "mileage_km": -1, "new_price": -1, "model_year": 1}
Predict = Callable[[pd.DataFrame], np.ndarray]


def columns(rows: pd.DataFrame) -> pd.DataFrame:
    born = rows.get("registered_on")
    if born is None:
        born = pd.to_datetime(rows["model_year"].astype(int).astype(str), format="%Y")
    table = rows.drop(columns=["id", "vehicle_id", "price", "registered_on"], errors="ignore").assign(
        age_months=(rows["date"] - born).dt.days / 30.4375, date=(rows["date"] - pd.Timestamp(0)).dt.days
    )
    text = table.select_dtypes(exclude="number").columns
    return (
        table.astype(dict.fromkeys(text, object))
        .fillna(dict.fromkeys(text, ""))
        .astype(dict.fromkeys(text, "category"))
    )


def autogluon(folder: Path) -> Callable[[pd.DataFrame, np.ndarray], Predict]:
    from autogluon.tabular import TabularPredictor

    def fit(table: pd.DataFrame, target: np.ndarray) -> Predict:
        predictor = TabularPredictor(
            "target", "regression", "mean_absolute_error", path=str(folder / "models"), verbosity=2
        )
        return predictor.fit(table.assign(target=target), presets="medium_quality", time_limit=600).predict

    return fit


def catboost(folder: Path) -> Callable[[pd.DataFrame, np.ndarray], Predict]:
    from catboost import CatBoostRegressor

    def fit(table: pd.DataFrame, target: np.ndarray) -> Predict:
        model = CatBoostRegressor(verbose=0, train_dir=str(folder / "models"))
        return model.fit(table, target, cat_features=list(table.select_dtypes("category"))).predict

    return fit


def xgboost(folder: Path) -> Callable[[pd.DataFrame, np.ndarray], Predict]:
    import xgboost

    def fit(table: pd.DataFrame, target: np.ndarray) -> Predict:
        signs = tuple(MONOTONE.get(name, 0) for name in table)
        settings = {"max_depth": 6, "learning_rate": 0.1, "max_cat_threshold": 8, "monotone_constraints": signs}
        model = xgboost.train(settings, xgboost.DMatrix(table, target, enable_categorical=True), 1000)
        return model.inplace_predict

    return fit


def main(peer: str, folder: Path) -> None:
    fit = {"autogluon": autogluon, "catboost": catboost, "xgboost": xgboost}[peer](folder)
    train, test = (pd.read_parquet(folder / f"{part}.parquet") for part in ("train", "test"))
    rows = pd.concat([train, test], ignore_index=True)
    table, known = columns(rows), len(train)
    base = rows["new_price"].to_numpy() if "new_price" in rows else np.ones(len(rows))
    start = time.perf_counter()
    predict = fit(table[:known], np.log(train["price"].to_numpy() / base[:known]))
    seconds = time.perf_counter() - start
    values = np.exp(np.asarray(predict(table[known:]))) * base[known:]
    (folder / "result.json").write_text(json.dumps({"seconds": seconds, "values": values.tolist()}))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
