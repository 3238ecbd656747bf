"""The deep-learning paper's ways of reading an equipment list."""

from collections.abc import Iterator

import pandas as pd

from revalue.health.metrics import metrics
from revalue.lab.filters import fixed_filters, usual_prices
from revalue.lab.inputs import EQUIPMENT, Inputs
from revalue.lab.learners import Boosted
from revalue.lab.network import Design, Network
from revalue.lab.plots import bar_plot, quantile_plot
from revalue.lab.study import PRODUCTION, Bench, Entry, Exhibit, Findings, Fold, Study
from revalue.model.equipment import MIN_CARS, learn_options

XGBOOST, BLIND, MEAN = "XGBoost", "network, no equipment", "network, mean embeddings"
NETWORKS = {BLIND: "none", "network, ±1 projection": "projection", MEAN: "mean", "network, self-attention": "attention"}
SHOWN_MAKES = 15


def prepare(bench: Bench) -> Bench:
    bench = fixed_filters(bench)
    if not learn_options(bench.rows[EQUIPMENT]):
        wanted = f"a column 'equipment', with options that at least {MIN_CARS} cars have and as many lack"
        raise bench.lacks(wanted, "List each car's there, parted by commas, or name the column in a --mapping.")
    return bench


def contend(fold: Fold) -> Iterator[Entry]:
    yield fold.production()
    bench, inputs = fold.bench, Inputs.learn(fold.train, fold.bench.context.market)
    yield fold.entry(XGBOOST, Boosted.fit(inputs, fold.train, bench, as_in_paper=True))
    yield fold.entry(f"{XGBOOST}, log price", Boosted.fit(inputs, fold.train, bench), against=XGBOOST)
    for name, equipment in NETWORKS.items():
        network = Network(Design.of(inputs, fold.train, equipment=equipment)).trained(fold.train, bench, name)
        yield fold.entry(name, network, against=XGBOOST if name == BLIND else BLIND)
    name, filtered = f"{MEAN}, price filter", usual_prices(fold.train, fold.train, bench.context.market.currency)
    network = Network(Design.of(inputs, fold.train, equipment="mean")).trained(filtered, bench, name)
    yield fold.entry(name, network, against=MEAN)


def exhibit(findings: Findings) -> Iterator[Exhibit]:
    results, (window,) = findings.results, findings.windows
    best = min(NETWORKS, key=lambda name: results[name].metrics["mae"])
    shown = {name: results[name].scores for name in (PRODUCTION, XGBOOST, best)}
    yield Exhibit("Quantiles", "On the diagonal, values are spread as prices are.", [quantile_plot(shown)])

    makes = window.test["make"].fillna("no make")
    errors = pd.DataFrame(
        {name: (own["value"] - own["price"]).abs().groupby(makes).mean() for name, own in shown.items()}
    )
    plot = bar_plot("Error per make", "MAE", errors.loc[makes.value_counts().index[:SHOWN_MAKES]])
    yield Exhibit("Error per make", "The makes with the most test cars.", [plot])

    usual = usual_prices(window.train, window.test, findings.bench.context.market.currency).index
    table = pd.DataFrame(
        {"contender": name, "MAE, all": own.metrics["mae"], "MAE, filtered": metrics(own.scores.loc[usual]).get("mae")}
        for name, own in results.items()
    )
    caption = (
        "The paper also drops test cars whose price is over one standard deviation from their model's mean. That "
        f"leaves {len(usual):,} of {len(window.test):,}, chosen by the very price to be predicted, so it flatters."
    )
    yield Exhibit("With test prices filtered", caption, table)


STUDY = Study(
    "What is an equipment list worth to a model?",
    "XGBoost meets the deep-learning paper's networks, which learn each price in standard deviations from its model's "
    "mean (its make's, under 20 rows). The first XGBoost is the paper's, on the price with text as codes; the second "
    "has one-hot text. The paper's price filter cuts only the last contender's training rows. No network is monotone.",
    contend,
    exhibit,
    prepare,
)
