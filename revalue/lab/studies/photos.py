"""The deep-learning paper's networks with photos."""

from collections.abc import Iterator

import pandas as pd

from revalue.lab.albums import with_photos
from revalue.lab.filters import fixed_filters
from revalue.lab.inputs import Inputs
from revalue.lab.network import Design, Network
from revalue.lab.plots import quantile_plot
from revalue.lab.study import Entry, Exhibit, Findings, Fold, Study
from revalue.lab.vision import Backbone

TABULAR = "tabular alone"


def contend(fold: Fold) -> Iterator[Entry]:
    yield fold.production()
    bench, rows = fold.bench, fold.train
    inputs, backbone = Inputs.learn(rows, bench.context.market), Backbone(bench.options.backbone, bench.cache)
    yield fold.entry(TABULAR, Network(Design.of(inputs, rows)).trained(rows, bench, TABULAR))
    for name, columns in (("photos alone", inputs.only([])), ("both", inputs)):
        network = Network(Design.of(columns, rows, backbone=bench.options.backbone), backbone=backbone)
        yield fold.entry(name, network.trained(rows, bench, name), against=TABULAR)


def exhibit(findings: Findings) -> Iterator[Exhibit]:
    scores = {name: result.scores for name, result in findings.results.items()}
    yield Exhibit("Quantiles", "On the diagonal, values are spread as prices are.", [quantile_plot(scores)])
    if skipped := findings.bench.skipped:
        yield Exhibit("Skipped photos", "", pd.DataFrame(skipped.items(), columns=["file", "reason"]))


STUDY = Study(
    "Do photos say what the columns do not?",
    "A pretrained backbone turns each photo into features. Every network also knows the make and model, by which the "
    "paper scales prices. Each photo is one training example, and a car's value is the mean over its photos.",
    contend,
    exhibit,
    lambda bench: with_photos(fixed_filters(bench)),
)
