"""Training prices halved or divided by ten: what cleansing finds, and what the error loses."""

import numpy as np
import pandas as pd

from benchmarks.accuracy import MAIN
from benchmarks.product import context, typed
from benchmarks.splits import next_month
from revalue.training import fit, screen


def corrupted(sales: pd.DataFrame, share: float) -> tuple[pd.DataFrame, np.ndarray]:
    random = np.random.default_rng(0)
    wrong = random.random(len(sales)) < share
    return sales.assign(price=sales["price"] * np.where(wrong, random.choice([0.5, 0.1], len(sales)), 1)), wrong


def measure(full: bool) -> pd.DataFrame:
    rows = []
    for name in MAIN:
        split = next_month(name)
        sales, cars = typed(split.train, split.features), typed(split.test, split.features)
        for share in (0, 0.01, 0.05):
            spoilt, wrong = corrupted(sales, share)
            screening = screen(spoilt, context(split.features))
            flagged = pd.Series(100 * screening.flagged)
            found = {"found_%": flagged[wrong].mean(), "others_flagged_%": flagged[~wrong].mean()}
            rows.append(
                {"set": name, "corrupted_%": 100 * share, "mae": split.error(fit(screening).values(cars))} | found
            )
    table = pd.DataFrame(rows)
    return table.assign(**{"mae_rise_%": 100 * (table["mae"] / table.groupby("set")["mae"].transform("first") - 1)})
