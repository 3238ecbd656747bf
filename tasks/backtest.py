"""Score models on later sales."""

import logging

import pandas as pd
from prefect import task
from prefect.artifacts import create_table_artifact

from revalue.health import backtest, replay
from revalue.health.backtest import Backtest, Choice
from revalue.health.windows import Window
from revalue.model.pricer import Pricer
from revalue.months import label
from revalue.training import Context

log = logging.getLogger(__name__)


@task(name="back-test")
def back_test(pricer: Pricer, window: Window, choice: Choice) -> Backtest:
    log.info("Back-testing %s on %s", choice.winner, window)
    tested = backtest.backtest(pricer, window, choice)
    create_table_artifact(
        [{"metric": name, "value": float(value)} for name, value in tested.metrics.items()], "back-test"
    )
    return tested


@task(name="replay")
def replay_origin(sales: pd.DataFrame, origin: int, context: Context) -> pd.DataFrame:
    log.info("Replaying from the end of %s", label(origin))
    return replay.replay_origin(sales, origin, context)
