"""Each round's errors, on untouched prices and in the paper's way."""

from itertools import pairwise

import numpy as np
import pandas as pd

from revalue.health.metrics import log_errors, metrics, sizes
from revalue.reprice.cars import PART, Stock
from revalue.reprice.rounds import Round

MEASURES = ["cars", "mse", "rmse", "mae", "r2", "within_5", "within_10", "median_error"]


def scores(rounds: list[Round], stock: Stock) -> pd.DataFrame:
    """`honest` is on the same observed prices in every round. `paper` is on prices corrected or removed by then."""
    quartiles = [0, *(float(f"{edge:.2g}") for edge in stock.cars["price"].quantile([0.25, 0.5, 0.75])), np.inf]
    edges = list(stock.context.settings.reprice.bands or np.unique(quartiles))
    labels = [f"{low:.12g}-{high:.12g}".replace("-inf", "-up") for low, high in pairwise(edges)]
    rows = []
    for each in rounds:
        for figure, cars in (("honest", each.untouched), ("paper", each.cars)):
            test = cars[cars[PART] == "test"]
            bands = test.groupby(pd.cut(test["price"], edges, labels=labels, include_lowest=True))
            for band, scored in [("all", test), *bands]:
                rows.append({"round": each.number, "figure": figure, "band": band} | _measures(scored))
    return pd.DataFrame(rows, columns=["round", "figure", "band", *MEASURES])


def validation_error(each: Round) -> float:
    return float(sizes(log_errors(each.untouched[each.untouched[PART] == "validation"])).mean())


def best(rounds: list[Round]) -> Round:
    return min(rounds, key=validation_error)


def _measures(scored: pd.DataFrame) -> dict[str, float]:
    found = metrics(scored)
    return found | {"cars": len(scored), "mse": found.get("rmse", np.nan) ** 2}
