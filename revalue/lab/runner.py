"""Run a study's contenders on each fold, score them, and say how sure their differences are."""

import logging
from dataclasses import replace
from time import perf_counter

import numpy as np
import pandas as pd

from revalue.errors import RevalueError
from revalue.health.metrics import metrics
from revalue.health.windows import Window
from revalue.lab.splits import UNIT
from revalue.lab.study import Bench, Entry, Findings, Fold, Result, Study

DRAWS = 1000
DIFFERENCES = ["contender", "against", "measure", "difference", "low", "high"]
Timed = list[tuple[Entry, float]]
log = logging.getLogger(__name__)


def run_fold(study: Study, bench: Bench, windows: list[Window], fold: int) -> Timed:
    window, entries, start = windows[fold], [], perf_counter()
    # The bench too is cut down, so that no contender can reach a test price.
    for entry in study.contend(Fold(replace(bench, rows=window.train), window.train, window.test.assign(price=np.nan))):
        if entry.values is not None and not np.isfinite(entry.values).all():
            raise RevalueError(f"{entry.name} gave no value for some test rows, so it cannot be compared.")
        entries.append((replace(entry, model=None) if fold else entry, perf_counter() - start))
        log.info("Fold %s of %s: %s took %.1f s", fold + 1, len(windows), *(entry.name, entries[-1][1]))
        start = perf_counter()
    return entries


def judge(bench: Bench, windows: list[Window], folds: list[Timed]) -> Findings:
    tested = pd.concat(window.test for window in windows).reindex(columns=["price", "new_price", "make", "model"])
    results, measures = {}, {}
    for timed in zip(*folds, strict=True):
        entries, seconds = zip(*timed, strict=True)
        first, scores, found = entries[0], tested[:0], {}
        own = {name: pd.concat(entry.measures[name] for entry in entries).astype(float) for name in first.measures}
        if first.values is not None:
            scores = tested.assign(value=np.concatenate([entry.values for entry in entries]))
            found, own = metrics(scores), {"mae": (scores["value"] - scores["price"]).abs()} | own
        measures[first.name] = {name: rows for name, rows in own.items() if len(rows)}
        found |= {name: float(rows.mean()) for name, rows in measures[first.name].items()}
        results[first.name] = Result(first.name, found | {"seconds": sum(seconds)}, scores, first.model)
    differences = _differences(measures, {entry.name: entry.against for entry, _ in folds[0]}, bench)
    for row in differences.drop_duplicates(["contender", "measure"]).itertuples():
        ends = {"": row.difference, "_low": row.low, "_high": row.high}
        results[row.contender].metrics.update({f"{row.measure}_difference{end}": ends[end] for end in ends})
    return Findings(bench, windows, results, differences)


def _differences(
    measures: dict[str, dict[str, pd.Series]], against: dict[str, str | None], bench: Bench
) -> pd.DataFrame:
    """A paired bootstrap at 95%: cars are drawn with replacement, and every contender gets the same draws."""
    rows = []
    for measure in dict.fromkeys(name for own in measures.values() for name in own):
        by_car = {
            name: own[measure].groupby(bench.rows[UNIT][own[measure].index].to_numpy()).agg(["sum", "count"])
            for name, own in measures.items()
            if measure in own
        }
        table, names = pd.concat(by_car, axis=1).fillna(0).to_numpy(float), list(by_car)
        random, cars = np.random.default_rng(bench.seed), len(table)
        draws = [np.bincount(random.integers(cars, size=cars), minlength=cars) @ table for _ in range(DRAWS)]
        totals = np.array([table.sum(axis=0), *draws])
        means = pd.DataFrame(totals[:, ::2], columns=names) / totals[:, 1::2]
        for name in names[1:]:
            for other in dict.fromkeys(each for each in (names[0], against[name]) if each in names):
                gaps = means[name] - means[other]
                rows.append((name, other, measure, gaps[0], *gaps[1:].quantile([0.025, 0.975])))
    return pd.DataFrame(rows, columns=DIFFERENCES)
