"""The flows that `revalue schedule` serves. Each runs another flow's work as its own."""

import logging
from inspect import unwrap
from pathlib import Path
from typing import Any

from prefect import Flow
from prefect.deployments import run_deployment

from revalue.errors import InputError
from revalue.flows.ingest import load_files
from revalue.flows.retrain import Outcome, retrain
from revalue.flows.watching import watched
from revalue.operations.inbox import Inbox
from revalue.operations.timetable import TRAINING_JOBS, Timetable
from revalue.store.workspace import Workspace

log = logging.getLogger(__name__)


def load_inbox(workspace: Workspace) -> None:
    """A bad file is set aside with its reason, and keeps neither the others nor the retrain waiting."""
    inbox = Inbox(workspace)
    files = inbox.settled()
    with workspace.writing():
        for file in files:
            market = file.parent == inbox.market_folder  # one table, which both assets read
            try:
                load_files(
                    Workspace(workspace.home) if market else workspace, [file], inbox.mapping(file), None, market
                )
            except InputError as error:
                log.warning("%s", error)
                inbox.file_away(file, str(error))
            else:
                inbox.file_away(file)


def _train(job: str, home: Path, flow: Flow[..., Outcome]) -> Outcome:
    workspace = Workspace.at(home, TRAINING_JOBS[job])
    if not Timetable(workspace).is_in_use(job):
        return Outcome([])
    load_inbox(workspace)
    return unwrap(flow.fn)(home, [])


@watched
def scheduled_retrain(home: Path) -> Outcome:
    return _train("retrain", home, retrain)


@watched
def scheduled_train_batteries(home: Path) -> Outcome:
    from revalue.flows.battery import train_batteries

    return _train("train batteries", home, train_batteries)


@watched
def scheduled_crawl(home: Path) -> None:
    from revalue.flows.crawl import Failed, crawl

    workspace, failed = Workspace.at(home), None
    try:
        records = unwrap(crawl.fn)(home)
    except Failed as error:
        records, failed = error.records, error
    if any(record.stored for record in records):  # one broken source must not leave the others' prices stale
        run_deployment(f"scheduled-reprice/{workspace.settings.servers.name}", timeout=0, as_subflow=False)
    if failed:
        raise failed


@watched
def scheduled_reprice(home: Path) -> None:
    from revalue.flows.reprice import reprice

    unwrap(reprice.fn)(home)


JOBS: dict[str, Flow[..., Any]] = {
    "retrain": scheduled_retrain,
    "train batteries": scheduled_train_batteries,
    "crawl": scheduled_crawl,
    "reprice": scheduled_reprice,
}
