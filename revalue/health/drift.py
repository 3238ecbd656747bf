"""How the latest sales differ from earlier ones, and how the live model did on them. Neither stops a model."""

import numpy as np
import pandas as pd

from revalue.defaults import DEFAULT_LEVEL
from revalue.health.metrics import metrics, scored
from revalue.model.cars import age_at
from revalue.model.published import Model
from revalue.months import label, month_of
from revalue.settings.strict import Strict

INPUTS = ("price", "new_price", "age_months", "mileage_km", "make", "model")
REFERENCE_MONTHS = 12
MAX_ROWS = 5000
MIN_ROWS = 30
BINS = 10
MODERATE, LARGE = 0.1, 0.25  # lenders' usual marks for a population stability index


class Drift(Strict):
    input: str
    psi: float

    @property
    def size(self) -> str:
        return "large" if self.psi >= LARGE else "moderate" if self.psi >= MODERATE else "small"


class LiveError(Strict):
    version: str
    month: str  # of the last of the sales
    sales: int
    median_error: float
    bias: float
    coverage: float

    @classmethod
    def of(cls, version: str, scores: pd.DataFrame) -> "LiveError":
        found = metrics(scores)
        figures = {name: found[name] for name in ("median_error", "bias", "coverage")}
        return cls(version=version, month=label(month_of(scores["date"]).max()), sales=len(scores), **figures)

    def __str__(self) -> str:
        return (
            f"median error {self.median_error:.1%}, bias {self.bias:+.1%} and {self.coverage:.0%} in its 80% range, "
            f"on {self.sales:,} later sales up to {self.month}"
        )


def live_error(model: Model, sales: pd.DataFrame) -> LiveError | None:
    """`sales` are in scope, from files that the model has not seen. Those of its own months may be corrections."""
    sales = sales[month_of(sales["date"]) > model.pricer.schema.last_month]
    if sales.empty:
        return None
    some = _some(sales)
    estimate = model.pricer.estimate(some)
    low, high = np.exp(estimate.log_value + model.ranges.ends(DEFAULT_LEVEL, estimate, model.pricer.outlook))
    return LiveError.of(model.version, scored(some, estimate).assign(value_low=low, value_high=high))


def input_drift(sales: pd.DataFrame, features: tuple[str, ...]) -> tuple[Drift, ...]:
    """The last month of sales against the twelve before it, largest first."""
    months = month_of(sales["date"])
    ago = months.max() - months
    periods = [_some(sales[rows]) for rows in ((ago > 0) & (ago <= REFERENCE_MONTHS), ago == 0)]
    if min(map(len, periods)) < MIN_ROWS:
        return ()
    before, after = (rows.assign(age_months=age_at(rows)) if "age_months" in rows else rows for rows in periods)
    names = [name for name in dict.fromkeys([*INPUTS, *features]) if name in before and before[name].notna().any()]
    found = [Drift(input=name, psi=_psi(before[name], after[name])) for name in names]
    return tuple(sorted(found, key=lambda drift: -drift.psi))


def _some(sales: pd.DataFrame) -> pd.DataFrame:
    return sales.iloc[:: len(sales) // MAX_ROWS + 1]


def _psi(before: pd.Series, after: pd.Series) -> float:
    """Less what two samples of these sizes show by chance. Empty cells have a bin of their own."""
    both = pd.concat([before, after])
    if both.dtype.kind == "f":
        bins = np.searchsorted(before.quantile(np.arange(1, BINS) / BINS), both)
    else:
        bins = before.value_counts().index[:BINS].get_indexer(both)
    counts = pd.crosstab(np.where(both.isna(), -2, bins), np.arange(len(both)) < len(before)) + 0.5
    now, then = (counts / counts.sum()).to_numpy().T
    chance = (len(counts) - 1) * (1 / len(before) + 1 / len(after))
    return max(float((now - then) @ np.log(now / then)) - chance, 0.0)
