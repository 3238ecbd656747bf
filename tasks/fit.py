"""Train the candidates, and the winner on everything."""

import logging

from prefect import task

from revalue import training
from revalue.health import backtest
from revalue.health.backtest import Backtest, Choice
from revalue.model.comparables import latest_sales
from revalue.model.pricer import Pricer
from revalue.model.published import Model
from revalue.tasks.cleanse import Cleansed, Scoped

log = logging.getLogger(__name__)


@task(name="fit candidates")
def fit_candidates(scoped: Scoped) -> Choice:
    log.info("Fitting the candidates")
    return backtest.choose(scoped.window.train, scoped.snapshot.context)


@task(name="fit for the back-test")
def fit_before_window(scoped: Scoped) -> Pricer:
    context = scoped.snapshot.context
    return training.train(backtest.sampled(scoped.window.train, context), context)


@task(name="fit")
def fit_winner(cleansed: Cleansed, choice: Choice, tested: Backtest, version: str) -> Model:
    log.info("Fitting %s on all sales", choice.winner)
    screening, kept = cleansed.screening, ~cleansed.screening.flagged
    pricer = training.fit(screening, choice.learners)  # first, as it frees the solver's memory
    comparables = latest_sales(screening.sales[kept], screening.cars.take(kept), screening.catalogue)
    return Model(version, pricer, tested.ranges, comparables)
