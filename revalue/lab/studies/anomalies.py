"""The residual-value paper's three detectors of wrong prices."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.neighbors import LocalOutlierFactor

from revalue import training
from revalue.cleanse.forest import PAPER_CUT, paper_cut
from revalue.errors import InputError
from revalue.lab.benches import column
from revalue.lab.inputs import Inputs
from revalue.lab.learners import OnRatio, ratio_kind
from revalue.lab.names import Names
from revalue.lab.study import PRODUCTION, Bench, Entry, Fold, Study
from revalue.lab.targets import Target
from revalue.model.cars import AGE, MILEAGE, age_at

WRONG, FOREST, RAW = "_wrong", "Extended Isolation Forest", "no cleansing"
MARKS = dict.fromkeys(["1", "true", "yes"], True) | dict.fromkeys(["0", "false", "no", ""], False)
SLIPS = 0.1, 0.5, 2, 10  # a digit lost or gained, and a price halved or doubled


def prepare(bench: Bench) -> Bench:
    if (name := bench.options.labels) is None:
        return bench
    if (cells := column(bench, name)) is None:
        raise bench.lacks(f"the column '{name}' that --labels names", "Give a file that has it, or leave --labels out.")
    wrong = cells.fillna("").str.lower().map(MARKS)
    if wrong.hasnans or not wrong.any():
        found = f"holds '{cells[wrong.isna()].iloc[0][:40]}'" if wrong.hasnans else "marks no row in scope"
        raise InputError(
            f"The column '{name}' {found}. Mark a wrong price 1, true or yes, and leave the rest empty or 0."
        )
    return replace(bench, rows=bench.rows.assign(**{WRONG: wrong.astype(bool)}))


def contend(fold: Fold) -> Iterator[Entry]:
    bench, rows = fold.bench, fold.train if WRONG in fold.train else _planted(fold.train, fold.bench)

    def found(flagged: np.ndarray) -> dict[str, pd.Series]:
        flags = pd.Series(flagged, rows.index)
        return {"precision": rows[WRONG][flags], "recall": flags[rows[WRONG]], "flagged": flags}

    screening = training.screen(rows, bench.context)
    yield fold.entry(PRODUCTION, training.fit(screening), **found(screening.flagged))
    unflagged = replace(training.screen(rows, bench.context), flagged=np.zeros(len(rows), bool))
    yield fold.entry(f"{PRODUCTION}, {RAW}", training.fit(unflagged))

    inputs = Inputs.learn(rows, bench.context.market).without("trim", "equipment")
    yield fold.entry(RAW, OnRatio.fit("XGBoost", inputs, rows, bench))
    for name, flagged in _flags(_within_models(rows, inputs), bench):
        model = OnRatio.fit("XGBoost", inputs, rows[~flagged], bench)
        yield fold.entry(name, model, RAW, **found(flagged))


def _planted(rows: pd.DataFrame, bench: Bench) -> pd.DataFrame:
    random = np.random.default_rng(bench.seed)
    wrong = random.permutation(len(rows)) < np.ceil(bench.options.planted * len(rows))
    factors = np.where(wrong, random.choice(SLIPS, len(rows)), 1)
    # The scope rules would catch a price above the new price, so such a slip goes the other way.
    caught = rows["price"] * factors > bench.context.settings.scope.max_ratio * rows["new_price"]
    return rows.assign(price=rows["price"] * np.where(caught, 1 / factors, factors), **{WRONG: wrong})


def _within_models(rows: pd.DataFrame, inputs: Inputs) -> np.ndarray:
    """The paper tests on one vehicle model, so each number is in standard deviations from its model's mean."""
    names = Names.learn(rows)
    rows = rows.assign(_ratio=Target.learn(ratio_kind(inputs), names, rows).of(rows), **{AGE: age_at(rows)})
    return np.column_stack([names.standard(rows, rows, name) for name in ("_ratio", AGE, MILEAGE)])


def _flags(features: np.ndarray, bench: Bench) -> Iterator[tuple[str, np.ndarray]]:
    def top(scores: np.ndarray) -> np.ndarray:
        return scores > np.quantile(scores, 1 - PAPER_CUT)

    yield FOREST, paper_cut(features, bench.seed, bench.threads)
    yield "LOF", top(-LocalOutlierFactor().fit(features).negative_outlier_factor_)
    low, high = np.quantile(features, [0.25, 0.75], axis=0)
    yield "IQR", top((np.maximum(low - features, features - high) / (high - low + 1e-9)).max(axis=1))


STUDY = Study(
    "Which detector finds wrong prices, and does removing them help?",
    "Wrong prices are those that --labels marks. Without it they are planted in the training rows, at 2 or 10 times "
    "too high or low, and a real error that is found counts against precision. The paper's three detectors see ratio, "
    "age and mileage, and each flags 0.3%; constrained XGBoost then learns from the rest. The production model's own "
    "cleanser flags as many as it doubts. No test price is changed.",
    contend,
    prepare=prepare,
)
