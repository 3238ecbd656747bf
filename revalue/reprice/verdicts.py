"""A value, a range and a verdict for each open listing, from a model that never saw that car."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from revalue.defaults import DEFAULT_LEVEL
from revalue.fields import AGE_FIELDS, NAMES
from revalue.health.backtest import Trial, calibrate, with_ranges
from revalue.health.windows import Window
from revalue.listings.life import days_listed
from revalue.model.cars import car_key
from revalue.model.schema import money_decimals
from revalue.reprice.cars import PART, Stock
from revalue.reprice.learners import Backboned, learn
from revalue.reprice.paper import Gbrt
from revalue.reprice.rounds import Round

FOLDS = 5
DEALS = ("great", "good", "fair", "high", "overpriced")
FAIR_SHARE_OF_FLAG = 0.4
NO_PRICE = "no readable price"
UNSUPPORTED = "no other listing is of this make, or like it"
DOUBTFUL = "the price is under half or over twice the value: check the advert"
BELIEVABLE = (-0.5, 1)
VALUES = ["value", "value_low", "value_high"]


def verdicts(kept: Round, stock: Stock) -> pd.DataFrame:
    """`stock` is the latest, recrawl included."""
    settings, listings = stock.context.settings.reprice, stock.listings
    listings = listings.assign(days_listed=days_listed(listings))[listings["gone_on"].isna()]
    unpriced = listings["left_out"].str.startswith(NO_PRICE)
    aged = listings[list(AGE_FIELDS)].notna().any(axis=1)
    values = _values(
        listings[listings["left_out"].isna() | (unpriced & aged & (listings["mileage_km"] >= 0))], kept, stock
    )
    decimals = money_decimals(stock.cars["price"])
    rows = listings.assign(price=listings["price"].mask(unpriced)).join(values.round(decimals))
    over, fair = rows["price"] / rows["value"] - 1, FAIR_SHARE_OF_FLAG * settings.flag_above
    steps = [-np.inf, -settings.flag_above, -fair, fair, settings.flag_above, np.inf]
    overpriced = over > settings.flag_above
    rows = rows.assign(
        deal=pd.cut(over, steps, labels=DEALS).astype("str"),
        overpriced=overpriced,
        stale=overpriced & (rows["days_listed"] >= settings.stale_days),
        suggested_cut=((rows["price"] - rows["value"]) * overpriced).round(decimals).abs(),
        note=rows["left_out"]
        .fillna(rows["note"].mask(~over.fillna(0).between(*BELIEVABLE), DOUBTFUL))
        .astype("str")
        .replace("", None),
        round=kept.number,
    )
    verdict = ["price", *VALUES, "deal", "days_listed", "overpriced", "stale", "suggested_cut", "note"]
    return rows[["id", *verdict, "source", "vehicle_id", *NAMES, "mileage_km", "url", "date", "round"]]


def _values(listings: pd.DataFrame, kept: Round, stock: Stock) -> pd.DataFrame:
    # Ranges learn from observed prices, stale ones included.
    observed = stock.cars[stock.cars[PART] != "test"]
    taught, asked, checked = (car_key(rows) % np.uint64(FOLDS) for rows in (kept.cars, listings, observed))
    # Each fit hides this warning itself, but one thread's filter does not survive another's.
    quietly = warnings.catch_warnings(action="ignore", category=ConvergenceWarning)
    with quietly, ThreadPoolExecutor(stock.context.settings.threads) as pool:
        models = list(pool.map(lambda fold: learn(kept.cars[taught != fold], stock.context), range(FOLDS)))
    folds = [(model, listings[asked == fold], observed[checked == fold]) for fold, model in enumerate(models)]
    ranged = _by_quantiles if isinstance(models[0], Gbrt) else _by_calibration
    return pd.concat(ranged(folds))[[*VALUES, "note"]]  # type: ignore[arg-type]


def _by_calibration(folds: list[tuple[Backboned, pd.DataFrame, pd.DataFrame]]) -> list[pd.DataFrame]:
    ranges = calibrate([Trial.of(model.pricer, Window(seen[:0], seen, False)) for model, _, seen in folds])
    parts = []
    for model, listings, _ in folds:
        if len(listings):
            estimate = model.pricer.estimate(listings)
            notes = np.select([~estimate.supported, estimate.unseen], [UNSUPPORTED, "valued from similar models"], "")
            valued = listings.assign(value=np.where(estimate.supported, np.exp(estimate.log_value), np.nan), note=notes)
            parts.append(with_ranges(valued, estimate, model.pricer, ranges))
    return parts


def _by_quantiles(folds: list[tuple[Gbrt, pd.DataFrame, pd.DataFrame]]) -> list[pd.DataFrame]:
    ratios = np.concatenate([seen["price"] / model.values(seen) for model, _, seen in folds])
    low, high = np.quantile(ratios, [(1 - DEFAULT_LEVEL) / 2, (1 + DEFAULT_LEVEL) / 2])
    valued = [listings.assign(value=model.values(listings), note="") for model, listings, _ in folds if len(listings)]
    return [rows.assign(value_low=rows["value"] * low, value_high=rows["value"] * high) for rows in valued]
