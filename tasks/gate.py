"""Judge the candidate, and quarantine what the gate blames."""

import logging
from collections.abc import Callable
from pathlib import Path

from prefect import task
from prefect.artifacts import create_table_artifact

from revalue.errors import RevalueError
from revalue.health.arrivals import Blame
from revalue.health.backtest import Backtest, Choice
from revalue.health.checks import Check
from revalue.health.gate import AnyModel, Evidence, Live, judge
from revalue.model.published import Model
from revalue.store.ledger import Event, Ledger
from revalue.store.workspace import Workspace
from revalue.tasks.cleanse import Cleansed

log = logging.getLogger(__name__)


@task(name="health gate")
def health_gate(
    workspace: Workspace, model: Model, cleansed: Cleansed, choice: Choice, tested: Backtest
) -> tuple[Evidence, list[Check], list[str]]:
    """Also gives the batches that it quarantined."""
    log.info("Running the health checks")
    evidence = cleansed.evidence(model, choice, tested, live_model(workspace, Model.load))
    checks, blames = judge(evidence)
    return evidence, checks, enforce(workspace, checks, blames)


def enforce(workspace: Workspace, checks: list[Check], blames: list[Blame]) -> list[str]:
    """Shows the checks in Prefect, quarantines what they blame, and gives those batches."""
    ledger = Ledger.read(workspace.tables)
    for blame in blames:
        months = " ".join(blame.months and [*ledger.batches[blame.batch].months.split(), *blame.months])
        event = Event(batch=blame.batch, action="quarantined", months=months, reason=blame.reason, by="health gate")
        ledger = ledger.commit(workspace.tables, event)
    create_table_artifact([check.model_dump(exclude={"value"}) for check in checks], "health-checks")
    return [blame.batch for blame in blames]


def live_model(workspace: Workspace, load: Callable[[Path, int], AnyModel]) -> Live[AnyModel] | None:
    versions = workspace.versions
    if versions.live is None:
        return None
    record = versions.record(versions.live)
    try:
        return Live(workspace.model(record.version, load), record.batches, record.metrics)
    except RevalueError as error:
        log.warning("Judging this model as a first one, since the live one is unusable. %s", error)
        return None
