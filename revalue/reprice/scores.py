"""Each round's errors, on untouched prices and in the paper's way."""

from itertools import pairwise

import numpy as np
import pandas as pd

from revalue.health.metrics import log_errors, metrics
from revalue.reprice.cars import PART, Stock
from revalue.reprice.rounds import Round, flagged

MAX_CHOOSING_ERROR = 0.15  # uncapped, stale validation prices would favour the round that they inflated most
MEASURES = ["cars", "mse", "rmse", "mae", "r2", "within_5", "within_10", "median_error"]


def scores(rounds: list[Round], stock: Stock) -> pd.DataFrame:
    """`honest` is on the same observed prices in every round. `paper` is on prices corrected or removed by then."""
    edges, rows = band_edges(stock.cars["price"], stock.context.settings.reprice.bands), []
    for each in rounds:
        for figure, cars in (("honest", each.untouched), ("paper", each.cars)):
            test = cars[cars[PART] == "test"]
            for band, scored in [("all", test), *test.groupby(in_bands(test["price"], edges))]:
                rows.append({"round": each.number, "figure": figure, "band": band} | _measures(scored))
    return pd.DataFrame(rows, columns=["round", "figure", "band", *MEASURES])


def band_edges(prices: pd.Series, chosen: tuple[float, ...]) -> list[float]:
    quartiles = [0, *(float(f"{edge:.2g}") for edge in prices.quantile([0.25, 0.5, 0.75])), np.inf]
    return list(chosen or np.unique(quartiles))


def in_bands(prices: pd.Series, edges: list[float]) -> pd.Series:
    labels = [f"{low:.12g}-{high:.12g}".replace("-inf", "-up") for low, high in pairwise(edges)]
    return pd.cut(prices, edges, labels=labels, include_lowest=True)


def validation_error(each: Round) -> float:
    errors = log_errors(each.untouched[each.untouched[PART] == "validation"])
    return float(np.minimum(np.abs(errors), MAX_CHOOSING_ERROR).mean())


def best(rounds: list[Round]) -> Round:
    return min(rounds, key=validation_error)


def summarise(rounds: list[Round], repricings: pd.DataFrame, stock: Stock) -> dict[str, float]:
    first, second, third = rounds
    summary: dict[str, float] = {
        "cars": len(first.cars),
        "flagged": len(flagged(first, stock)),
        "dropped": len(second.cars) - len(third.cars),
        "kept_round": best(rounds).number,
        "listings": len(repricings),
        "valued": int(repricings["value"].count()),
        **{name: int(repricings[name].sum()) for name in ("overpriced", "stale")},
    }
    # No range was calibrated on a test car.
    tested = repricings[repricings["vehicle_id"].isin(stock.cars.index[stock.cars[PART] == "test"])]
    if len(tested := tested.dropna(subset=["price", "value"]).drop_duplicates("vehicle_id")):
        summary["range_coverage"] = float(tested["price"].between(tested["value_low"], tested["value_high"]).mean())
    return summary


def _measures(scored: pd.DataFrame) -> dict[str, float]:
    found = metrics(scored)
    return found | {"cars": len(scored), "mse": found.get("rmse", np.nan) ** 2}
