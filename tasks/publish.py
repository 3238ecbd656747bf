"""Keep the version, make it live if it passed, and bring MLflow's alias into line."""

import logging
from pathlib import Path

from prefect import task

from revalue.store.publishing import go_live
from revalue.store.versions import Record
from revalue.store.workspace import Workspace
from revalue.tracking.tracker import Tracker

log = logging.getLogger(__name__)


@task
def publish(workspace: Workspace, draft: Path, record: Record) -> None:
    workspace.versions.keep(draft, record)
    if record.status == "passed":
        log.info("Publishing %s", record.version)
        go_live(workspace, record.version, "published")


@task(name="alias champion", retries=2, retry_delay_seconds=2)
def alias_champion(workspace: Workspace) -> None:
    if live := workspace.versions.live:
        Tracker(workspace).crown(workspace.versions.record(live))
