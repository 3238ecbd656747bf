"""Score models on later sales."""

import logging

import pandas as pd
from prefect import task
from prefect.artifacts import create_table_artifact

from revalue.health import backtest, replay
from revalue.health.arrivals import Blame
from revalue.health.backtest import Backtest, Choice
from revalue.health.checks import verdict
from revalue.health.gate import Evidence, judge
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


@task(name="health gate")
def judge_month(evidence: Evidence) -> tuple[dict[str, object], list[Blame]]:
    """A row of the gate's replay, with the error of the model that was live before."""
    checks, blames = judge(evidence)
    checks = [check for check in checks if check.name != "approval"]
    why = "; ".join(f"{check.name}: {check.detail}" for check in checks if check.outcome in ("failed", "held", "alert"))
    log.info("%s: %s", evidence.model.version, verdict(checks))
    error = live.model_dump(exclude={"version", "month"}) if (live := evidence.live_error) else {}
    return {"month": evidence.model.version, "gate": verdict(checks), "why": why} | error, blames
