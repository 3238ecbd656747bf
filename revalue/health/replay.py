"""A rolling-origin replay: what models trained in past months said of the months after."""

import numpy as np
import pandas as pd

from revalue.cleanse.scope import MIN_SALES
from revalue.errors import InputError
from revalue.health.arrivals import Blame
from revalue.health.backtest import choose, sampled, with_ranges
from revalue.health.metrics import by_segment, metrics, scored
from revalue.model.cars import car_key
from revalue.months import label, month_of
from revalue.training import Context, train
from revalue.valuation.remarks import MIN_HISTORY_MONTHS

MAX_HORIZON = 36
DEFAULT_ORIGINS = 6
MAX_ROWS_A_MONTH = 5000
HORIZON_BANDS = {
    1: "1 month",
    6: "2 to 6 months",
    12: "7 to 12 months",
    24: "13 to 24 months",
    36: "25 to 36 months",
}


def origins(sales: pd.DataFrame, count: int = DEFAULT_ORIGINS) -> list[int]:
    """Last months of training, spread evenly over the history."""
    months, enough = _months(sales)
    usable = enough & (months - months[0] + 1 >= MIN_HISTORY_MONTHS)
    possible = months[:-1][usable[:-1] & (np.diff(months) <= MAX_HORIZON)]
    if not len(possible):
        raise InputError(
            f"A replay needs {MIN_HISTORY_MONTHS} months and {MIN_SALES} sales to train on, and a month after them. "
            f"The sales run from {label(months[0])} to {label(months[-1])}."
        )
    return np.unique(possible[np.linspace(0, len(possible) - 1, count).round().astype(int)]).tolist()


def retrain_months(sales: pd.DataFrame) -> list[int]:
    """Those that have sales, from the first with enough behind it to train on."""
    months, enough = _months(sales)
    return months[enough].tolist()


def _months(sales: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    months, sold = np.unique(month_of(sales["date"]).astype(int), return_counts=True)
    return months, sold.cumsum() >= MIN_SALES


def without_blamed(sales: pd.DataFrame, blames: list[Blame]) -> pd.DataFrame:
    """As the quarantine would leave them."""
    for blame in blames:
        in_months = np.isin(month_of(sales["date"]), month_of(blame.months)) if blame.months else True
        sales = sales[~((sales["batch"] == blame.batch) & in_months)]
    return sales


def replay_origin(sales: pd.DataFrame, origin: int, context: Context) -> pd.DataFrame:
    """Each later sale is valued at its real age and mileage, from the sales up to `origin` alone."""
    ahead, cars = month_of(sales["date"]) - origin, pd.Index(car_key(sales))
    past = sales[ahead <= 0]
    later = sales[(ahead > 0) & (ahead <= MAX_HORIZON) & ~cars.isin(cars[ahead <= 0])].sample(frac=1, random_state=0)
    later = later.groupby(month_of(later["date"])).head(MAX_ROWS_A_MONTH)
    choice = choose(past, context)
    pricer = train(sampled(past, context), context, choice.learners)
    estimate = pricer.estimate(later)
    scores = with_ranges(scored(later, estimate), estimate, pricer, choice.ranges)
    return scores.assign(origin=label(origin), horizon=(month_of(later["date"]) - origin).astype(int))


def summarise(scores: pd.DataFrame) -> pd.DataFrame:
    """One row for each horizon; then, for each band of horizons, one for each segment."""
    rows = [
        {"horizon": str(horizon), "by": "all", "group": "all", "origins": group["origin"].nunique()} | metrics(group)
        for horizon, group in scores.groupby("horizon")
    ]
    bands = pd.cut(scores["horizon"], [0, *HORIZON_BANDS], labels=list(HORIZON_BANDS.values()))
    segments = [
        by_segment(group).assign(horizon=band, origins=group["origin"].nunique())
        for band, group in scores.groupby(bands, observed=True)
    ]
    return pd.concat([pd.DataFrame(rows), *segments], ignore_index=True).astype({"sales": int})
