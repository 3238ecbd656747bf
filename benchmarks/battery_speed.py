"""The whole battery training and its gate, on one thread. --full adds the paper's settings, which are slow."""

import time

import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.batteries import PACKS, simulated, trained
from revalue.battery.contenders import BDAE, GWO_SVR
from revalue.battery.gate import Evidence, judge
from revalue.health.metrics import metrics

PAPER_PACKS = 2000  # the paper's search grows with their square


def measure(full: bool) -> pd.DataFrame:
    trained(simulated(200, 0)[0], epochs=1, iterations=1)  # so that no run pays for imports
    rows = []
    side_by_side = [(PAPER_PACKS, "default"), (PAPER_PACKS, "paper")] * full
    for packs, recipe in [*side_by_side, (PACKS, "default"), (10 * PACKS, "default")]:
        train, test = simulated(packs, 0)
        with threadpool_limits(1):
            start = time.process_time()
            new = trained(train, recipe=recipe)
            judge(Evidence(new, None, set()))
            seconds = time.process_time() - start
        pricers = {name: new.choice.trials[name].fitted.pricer for name in (GWO_SVR, BDAE)}
        pricers["published"] = new.model.pricer
        errors = {name: metrics(test.assign(value=each.values(test)))["mape"] for name, each in pricers.items()}
        rows.append(
            {"simulated packs": packs, "recipe": recipe, "cpu_seconds": seconds, "winner": new.choice.winner}
            | {f"MAPE, {name}": 100 * error for name, error in errors.items()}
        )
        print(rows[-1], flush=True)
    return pd.DataFrame(rows)
