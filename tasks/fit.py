"""Train the candidates, and the winner on everything."""

import logging

from prefect import task

from revalue import training
from revalue.health import backtest
from revalue.health.backtest import Backtest, Choice
from revalue.health.windows import Window, last_window
from revalue.model.comparables import latest_sales
from revalue.model.published import Model
from revalue.tasks.cleanse import Cleansed

log = logging.getLogger(__name__)


@task(name="fit candidates")
def fit_candidates(cleansed: Cleansed) -> tuple[Choice, Window]:
    """Also gives the later window, which no candidate has seen."""
    log.info("Fitting the candidates")
    context = cleansed.snapshot.context
    window = last_window(cleansed.screening.sales, context.settings.training.seed)
    return backtest.choose(window.train, context), window


@task(name="fit")
def fit_winner(cleansed: Cleansed, choice: Choice, tested: Backtest, version: str) -> Model:
    log.info("Fitting %s on all sales", choice.winner)
    screening, kept = cleansed.screening, ~cleansed.screening.flagged
    comparables = latest_sales(screening.sales[kept], screening.cars.take(kept), screening.catalogue)
    return Model(version, training.fit(screening, choice.learners), tested.ranges, comparables)
