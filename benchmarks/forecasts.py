"""On real sales: a year ahead, unseen models, and how often next month's ranges hold."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.contenders import contend
from benchmarks.product import context, published, typed
from benchmarks.splits import Split, next_month, sales
from revalue.health.backtest import with_ranges
from revalue.health.metrics import by_segment, scored
from revalue.months import label, month_of
from revalue.valuation.remarks import MIN_HISTORY_MONTHS

DATED = ("58com", "carvana")
Row = dict[str, object]


def _versus(split: Split, peers: tuple[str, ...]) -> Row:
    row: Row = {"sales": len(split.test)}
    ours = contend("default", split).values
    row |= {"mae": split.error(ours), "bias_%": 100 * np.median(ours / split.test["price"] - 1)}
    for peer in peers:
        theirs = split.error(contend(peer, split).values)
        row |= {f"{peer}_mae": theirs, f"below_{peer}_%": 100 * (1 - split.error(ours) / theirs)}
    return row


def _year_ahead(name: str) -> Iterator[Row]:
    """Every origin with half a year behind it and a year ahead of it. Each test car has its real age and mileage."""
    whole = sales(name)
    months = pd.Series(month_of(whole.train["date"]))
    rows = []
    for origin in np.arange(months.min() + MIN_HISTORY_MONTHS - 1, months.max() - 11):
        rows.append(_versus(whole.cut(months <= origin, months == origin + 12), ("xgboost",)))
        yield {"set": name, "question": f"12 months from {label(origin)}"} | rows[-1]
    yield {"set": name, "question": "12 months, mean of origins"} | pd.DataFrame(rows).mean().to_dict()


def _coverage(name: str, split: Split, question: str, groups: tuple[str, ...]) -> Iterator[Row]:
    model = published(typed(split.train, split.features), context(split.features))
    cars = typed(split.test, split.features)
    estimate = model.pricer.estimate(cars)
    table = by_segment(with_ranges(scored(cars, estimate), estimate, model.pricer, model.ranges))
    for row in table[table["by"].isin(groups)].itertuples():
        yield {"set": name, "question": f"{question}: {row.group}", "sales": row.sales, "covered_%": 100 * row.coverage}


def _withheld(name: str) -> Split:
    """A tenth of the models: in 58com those whose code ends in 3, else every tenth name."""
    split = next_month(name)
    names = np.sort(sales(name).train["model"].dropna().unique())
    hidden = [model for model in names if model.endswith("3")] if name == "58com" else names[3::10]
    train, test = split.train, split.test
    return Split(train[~train["model"].isin(hidden)], test[test["model"].isin(hidden)], split.features)


def measure(full: bool) -> pd.DataFrame:
    rows = [{"set": "58com", "question": "withheld models"} | _versus(_withheld("58com"), ("xgboost", "catboost"))]
    for name in DATED:
        rows += _year_ahead(name)
        rows += _coverage(name, next_month(name), "80% range", ("all", "age", "support"))
        rows += _coverage(name, _withheld(name), "80% range, withheld models", ("all",))
    return pd.DataFrame(rows).astype({"sales": int})
