"""Numbers against text, from the circular-pricing paper; one feature out or in, from the deep-learning paper."""

from collections.abc import Iterator

import pandas as pd

from revalue.lab.inputs import FEATURES, NAME, Inputs
from revalue.lab.learners import BOOSTED, FOREST, OnPrices, regressors
from revalue.lab.plots import bar_plot
from revalue.lab.study import Bench, Entry, Exhibit, Findings, Fold, Study

NAMES_ALONE = f"{NAME} alone"


def prepare(bench: Bench) -> Bench:
    if NAME not in Inputs.learn(bench.rows, bench.context.market).features:
        raise bench.lacks("a column for make or model, with two or more names", "Add one, or name it in a --mapping.")
    return bench


def contend(fold: Fold) -> Iterator[Entry]:
    yield fold.production()
    every = Inputs.learn(fold.train, fold.bench.context.market)
    numbers = [FEATURES.get(name, name) for name in every.numbers]

    def entry(name: str, inputs: Inputs, against: str | None, learner: str = BOOSTED) -> Entry:
        return Entry(
            name, OnPrices.fit(regressors(fold.bench)[learner], inputs, fold.train).values(fold.test), against=against
        )

    for learner in (FOREST, BOOSTED):
        yield entry(learner, every, None, learner)
        yield entry(f"{learner}, numbers only", every.only(numbers), learner, learner)
        yield entry(f"{learner}, text only", every.without(*numbers), learner, learner)
    features = [feature for feature in every.features if feature != NAME]
    for feature in features:
        yield entry(f"without {feature}", every.without(feature), BOOSTED)
    yield entry(NAMES_ALONE, every.only([NAME]), None)
    for feature in features:
        yield entry(f"{NAME} with {feature}", every.only([NAME, feature]), NAMES_ALONE)


def exhibit(findings: Findings) -> Iterator[Exhibit]:
    errors = pd.Series({name: result.metrics["mae"] for name, result in findings.results.items()})
    plots = []
    for title, start, base in (("Leave one out", "without ", BOOSTED), ("Add one in", f"{NAME} with ", NAMES_ALONE)):
        changes = 100 * (errors[errors.index.str.startswith(start)] / errors[base] - 1)
        changes = changes.set_axis(changes.index.str.removeprefix(start)).sort_values(key=abs, ascending=False)
        plots.append(bar_plot(title, "change in MAE, %", changes.to_frame(f"against {base}")))
    yield Exhibit("Each feature", "A feature that others can stand in for costs little to leave out.", plots)


STUDY = Study(
    "Which features matter?",
    "The circular-pricing paper's random forest and GBRT are fitted on numbers alone and on text alone. Then, as in "
    "the deep-learning paper, one feature is left out, or added to the make and model; the learner for those is GBRT.",
    contend,
    exhibit,
    prepare,
)
