"""One set of error measures, for every back-test and comparison."""

import numpy as np
import pandas as pd

from revalue.model.cars import AGE
from revalue.model.pricer import Estimate
from revalue.months import month_of

AGE_BANDS = {36: "under 3 years", 72: "3 to 6 years", 108: "6 to 9 years", np.inf: "9 years and over"}
MAX_GROUPS = 12
MIN_MONTH_ROWS = 10
MAX_LOG_ERROR = 1.0  # comparisons cap each error, so that one mistyped price cannot decide them


def scored(sales: pd.DataFrame, estimate: Estimate) -> pd.DataFrame:
    """Observed prices beside a model's values, with the segments that errors are reported by."""
    bands = pd.cut(estimate.cars[AGE], [-np.inf, *AGE_BANDS], right=False, labels=list(AGE_BANDS.values()))
    columns = sales[["date", "price", "new_price", "make", "model", "segment", "fuel"]]
    support = np.where(estimate.unseen, "similar models", "own sales")
    return columns.assign(value=np.exp(estimate.log_value), age=bands, support=support, ahead=estimate.ahead)


def log_errors(scores: pd.DataFrame) -> np.ndarray:
    return np.log(scores["price"] / scores["value"]).to_numpy()


def without_market(errors: np.ndarray, dates: pd.Series) -> np.ndarray:
    """Errors less each month's median: the market's move is no model's fault, and is judged apart."""
    months = pd.Series(errors).groupby(month_of(dates))
    return errors - np.where(months.transform("size") >= MIN_MONTH_ROWS, months.transform("median"), np.median(errors))


def sizes(errors: np.ndarray) -> np.ndarray:
    return np.minimum(np.abs(errors), MAX_LOG_ERROR)


def interval(sample: np.ndarray) -> tuple[float, float]:
    """Of the mean, at 95%."""
    margin = 1.96 * sample.std() / np.sqrt(max(len(sample) - 1, 1))
    return float(sample.mean() - margin), float(sample.mean() + margin)


def metrics(scores: pd.DataFrame) -> dict[str, float]:
    price, miss = scores["price"], scores["value"] - scores["price"]
    share, points = miss / price, 100 * miss / scores.get("new_price", np.nan)
    in_points = points if points.notna().any() else miss
    names = [scores[name] for name in ("make", "model") if name in scores]
    found = {
        "sales": len(scores),
        "mae_ratio_points": points.abs().mean(),
        "mae": miss.abs().mean(),
        # The paper's second measure: how far each vehicle model's mean value is from its mean price.
        "mae_by_model": in_points.groupby(names, dropna=False).mean().abs().mean() if names else np.nan,
        "mape": share.abs().mean(),
        "median_error": share.abs().median(),
        "bias": share.median(),
        "rmse": np.sqrt((miss**2).mean()),
        "r2": 1 - (miss**2).mean() / price.var(ddof=0) if price.nunique() > 1 else np.nan,
        "within_5": (share.abs() <= 0.05).mean(),
        "within_10": (share.abs() <= 0.10).mean(),
    }
    if "value_low" in scores:
        found["coverage"] = price.between(scores["value_low"], scores["value_high"]).mean()
    return {name: float(number) for name, number in found.items() if np.isfinite(number)}


def by_segment(scores: pd.DataFrame) -> pd.DataFrame:
    rows = [{"by": "all", "group": "all"} | metrics(scores)]
    for by in scores.filter(["age", "health", "support", "segment", "fuel", "make", "battery_type"]):
        largest = scores[by].value_counts().index[:MAX_GROUPS]
        groups = scores[scores[by].isin(largest)].groupby(by, observed=True)
        rows += [{"by": by, "group": str(name)} | metrics(group) for name, group in groups if len(groups) > 1]
    return pd.DataFrame(rows).astype({"sales": int})
