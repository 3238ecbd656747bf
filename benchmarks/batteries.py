"""The six battery contenders on simulated packs, each fitted to the same 5,000 and scored on others."""

import numpy as np
import pandas as pd
from sklearn.svm import SVR

from revalue.battery import contenders
from revalue.battery.contenders import Lesson
from revalue.battery.packs import pack_key
from revalue.battery.training import Candidate, Sales, compare, finish
from revalue.fields import BATTERY
from revalue.health.metrics import metrics
from revalue.model.series import no_series
from revalue.reading.mapping import Mapping
from revalue.reading.rows import with_all_fields
from revalue.settings import Settings
from revalue.simulate.batteries import retired_packs
from revalue.training import Context

PACKS = 5000
SEEDS = (0, 1, 2)


def simulated(rows: int, seed: int, later: bool = False) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`rows` packs from three years; and as many others from those years, or those of the next six months."""
    packs = retired_packs(rows * 7 // 6, 42, seed=seed) if later else retired_packs(2 * rows, seed=seed)
    packs = with_all_fields(packs, BATTERY).assign(batch="simulated")
    order = np.arange(len(packs)) if later else np.random.default_rng(seed).permutation(len(packs))
    train, test = packs.iloc[np.sort(order[:rows])], packs.iloc[order[rows:]]
    return train, test[~np.isin(pack_key(test), pack_key(train))]


def trained(packs: pd.DataFrame, **battery: object) -> Candidate:
    settings = Settings.model_validate({"threads": 1, "battery": battery})
    sales = Sales.of(packs, Context(Mapping(), no_series(), settings))
    return finish(sales, compare(sales), "v1")


def textbook_svr(lesson: Lesson, test: pd.DataFrame) -> np.ndarray:
    """The paper's preparation and no more: scikit-learn's defaults, on min-max scaled factors and prices."""
    factors, prices = lesson.trend.factors, lesson.packs["price"].to_numpy()
    known, asked = (factors.scaled(factors.matrix(rows))[:, factors.kept] for rows in (lesson.packs, test))
    return prices.min() + np.ptp(prices) * SVR().fit(known, (prices - prices.min()) / np.ptp(prices)).predict(asked)


def measure(full: bool) -> pd.DataFrame:
    rows = []
    for split in ("same months", "next six months"):
        for seed in SEEDS:
            train, test = simulated(PACKS, seed, later=split != "same months")
            new = trained(train)
            lesson = Lesson.prepare(new.sales.packs, new.sales.context)
            values = {"textbook SVR": textbook_svr(lesson, test), "true value": test["true_value"]}
            for name, trial in new.choice.trials.items():
                values[name] = contenders.fit(name, lesson, trial.fitted.tuning).pricer.values(test)
            scores = {name: test.assign(value=value) for name, value in values.items()}
            scores[f"published ({new.choice.winner})"] = test.join(new.model.appraise(test))
            found = {name: metrics(each) for name, each in scores.items()}
            for name, figures in found.items():
                ratios = {f"of {plain}": figures["mape"] / found[plain]["mape"] for plain in ("SVR", "textbook SVR")}
                rows.append({"simulated": split, "model": name} | figures | ratios)
    table = pd.DataFrame(rows).assign(mape=lambda found: 100 * found["mape"])
    groups = table.groupby(["simulated", "model"], sort=False)
    means = groups[["mape", "rmse", "coverage", "of SVR", "of textbook SVR"]].mean()
    return means.join(groups["of SVR"].agg(["min", "max"]).add_prefix("of SVR, ")).reset_index()
