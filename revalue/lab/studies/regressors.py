"""The circular-pricing paper's five regressors."""

from collections.abc import Iterator

import pandas as pd

from revalue.health.metrics import metrics
from revalue.lab import probes
from revalue.lab.inputs import Inputs
from revalue.lab.learners import BOOSTED, FOREST, OnPrices, regressors
from revalue.lab.plots import bar_plot, line_plot
from revalue.lab.splits import five_folds
from revalue.lab.study import PRODUCTION, Entry, Exhibit, Findings, Fold, Study
from revalue.model.cars import AGE, MILEAGE
from revalue.reprice.scores import band_edges, in_bands

SHOWN_FEATURES = 15


def contend(fold: Fold) -> Iterator[Entry]:
    yield fold.production()
    inputs = Inputs.learn(fold.train, fold.bench.context.market)
    for name, estimator in regressors(fold.bench).items():
        yield fold.entry(name, OnPrices.fit(estimator, inputs, fold.train), against=FOREST if name == BOOSTED else None)


def exhibit(findings: Findings) -> Iterator[Exhibit]:
    bench, results, test = findings.bench, findings.results, findings.windows[0].test
    bands = in_bands(bench.rows["price"], band_edges(bench.rows["price"], bench.context.settings.reprice.bands))
    by_band = pd.DataFrame(
        {"price": band, "contender": name} | metrics(result.scores.loc[rows.index])
        for band, rows in bench.rows.groupby(bands)
        for name, result in results.items()
    )
    by_band = by_band.filter(["price", "contender", "sales", "mae", "rmse", "r2", "within_5", "within_10"])
    yield Exhibit("By price band", "Bands are of the observed price. reprice.bands in revalue.toml sets them.", by_band)

    models = {name: results[name].model for name in (PRODUCTION, FOREST, BOOSTED)}
    features = models[BOOSTED].inputs.features
    table = pd.DataFrame({name: probes.importance(model, test, features, bench.seed) for name, model in models.items()})
    plot = bar_plot("Importance", "rise in MAE, %", 100 * table.nlargest(SHOWN_FEATURES, PRODUCTION))
    yield Exhibit("Importances", "One feature is shuffled among the first fold's test cars.", [plot])

    plots = []
    for column in (AGE, MILEAGE, *(name for name in ("new_price", "power_kw") if name in features)):
        if test[column].nunique() > 1 or column == AGE:
            means = pd.DataFrame(
                {name: probes.sweep(model, test, column).mean(axis=1) for name, model in models.items()}
            )
            plots.append(line_plot(f"Value by {column}", column, "mean value", means))
    yield Exhibit("Partial dependence", "The same cars are valued with one number changed.", plots)


STUDY = Study(
    "Which regressor prices these cars best?",
    "The circular-pricing paper's five regressors, with its settings, learn the price itself from numbers scaled to "
    "0–1 and one-hot text. The folds are random, as in the paper, so these errors say nothing of next month.",
    contend,
    exhibit,
    split=five_folds,
)
