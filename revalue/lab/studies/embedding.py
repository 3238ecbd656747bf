"""The residual-value paper's embedding of the vehicle model."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

from revalue.lab import probes
from revalue.lab.inputs import Inputs
from revalue.lab.learners import OnRatio, ratio_kind
from revalue.lab.names import MIN_ROWS, Names
from revalue.lab.network import Design, Network
from revalue.lab.plots import line_plot, map_plot
from revalue.lab.study import PRODUCTION, Bench, Entry, Exhibit, Findings, Fold, Study
from revalue.model.cars import MILEAGE
from revalue.model.embedding import CLUSTERS

NETWORK = "network alone"
MIN_NAMES = 3


def prepare(bench: Bench) -> Bench:
    if bench.rows["model"].value_counts().ge(MIN_ROWS).sum() < MIN_NAMES:
        wanted = f"a column 'model', with {MIN_NAMES} vehicle models of {MIN_ROWS} rows or more"
        raise bench.lacks(wanted, "Add one, or name it in a --mapping.")
    return bench


def contend(fold: Fold) -> Iterator[Entry]:
    def swept(entry: Entry) -> Entry:
        return replace(entry, measures={"not_monotone": probes.ever_rises(entry.model, fold.test)})

    yield swept(fold.production())
    bench, rows = fold.bench, fold.train
    inputs = Inputs.learn(rows, bench.context.market).without("trim", "equipment")
    network = Network(Design.of(inputs, rows, ratio_kind(inputs), name_size=2)).trained(rows, bench, NETWORK)
    yield swept(fold.entry(NETWORK, network))
    codes = {"one-hot": np.eye(len(network.name_points)), "embedding": network.name_points}
    for learner, code, constrained in product(("XGBoost", "CatBoost"), codes, (True, False)):
        name, ending = f"{learner}, {code}", "" if constrained else ", unconstrained"
        against = name if ending else f"{learner}, one-hot" if code == "embedding" else NETWORK
        model = OnRatio.fit(learner, inputs, rows, bench, codes[code], constrained)
        yield swept(fold.entry(name + ending, model, against))


def exhibit(findings: Findings) -> Iterator[Exhibit]:
    (window,), network = findings.windows, findings.results[NETWORK].model
    names: Names = network.design.target.names
    points = pd.DataFrame(network.name_points, columns=["x", "y"]).join(names.table(window.train), how="inner")
    clusters = KMeans(min(CLUSTERS, int(np.sqrt(len(points)))), n_init=5, random_state=findings.bench.seed)
    points["cluster"] = clusters.fit_predict(points[["x", "y"]])
    yield Exhibit("Map of the models", "Colour is the cluster, and size is sales.", [map_plot(points)])
    members = points.sort_values("sales", ascending=False).groupby("cluster")["name"]
    table = pd.DataFrame({"best sold": members.agg(lambda own: ", ".join(own[:6])), "models": members.size()})
    yield Exhibit("Clusters", "", table.reset_index().astype({"cluster": str}))

    shown = PRODUCTION, NETWORK, "CatBoost, embedding", "CatBoost, embedding, unconstrained"
    curves = {name: probes.sweep(findings.results[name].model, window.test, MILEAGE).iloc[:, 0] for name in shown}
    plot = line_plot("One car's value", "mileage, km", "value", pd.DataFrame(curves))
    yield Exhibit("Constraints", "The first test car, with nothing but its mileage changed.", [plot])


STUDY = Study(
    "Does a two-number embedding of the vehicle model help the trees?",
    "As in the residual-value paper, a network learns the RV ratio (the log price, with no new prices) through an "
    "embedding of two numbers, which XGBoost and CatBoost then get in place of a one-hot model. “Not monotone” is the "
    "share of test cars whose value rises somewhere as age or mileage does.",
    contend,
    exhibit,
    prepare,
)
