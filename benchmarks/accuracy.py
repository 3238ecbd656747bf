"""Next month's prices: error and time to fit, beside the peers."""

import sys

import pandas as pd

from benchmarks.contenders import contend
from benchmarks.splits import next_month

MAIN = ("58com", "uk", "carvana")
UNSEEN = ("che168", "autovit", "bilbasen-ev", "kuiper")


def measure(full: bool) -> pd.DataFrame:
    plan = {"xgboost": MAIN, "catboost": MAIN + UNSEEN, "default": MAIN + UNSEEN}
    if full:
        plan = {"autogluon": MAIN} | plan | {"paper": ("58com",)}
    rows = []
    for contender, sets in plan.items():
        for name in sets:
            split = next_month(name)
            result = contend(contender, split)
            error = split.error(result.values)
            rows.append({"set": name, "contender": contender, "mae": error, "fit_s": result.seconds})
            print(rows[-1], file=sys.stderr, flush=True)
    table = pd.DataFrame(rows).set_index(["set", "contender"]).sort_index()
    ours = table.xs("default", level="contender")
    table["our_mae_is_lower_by_%"] = 100 * (1 - table["mae"].rdiv(ours["mae"], level="set"))
    table["our_fit_is_faster_x"] = table["fit_s"].div(ours["fit_s"], level="set")
    return table.reset_index()
