"""Everything that needs a person. Each is worked out from what is stored, and its words stay the same until it ends."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from revalue.errors import RevalueError
from revalue.operations.inbox import Inbox
from revalue.operations.timetable import TRAINING_JOBS, Timetable
from revalue.store.ledger import Ledger
from revalue.store.listings import failing_crawls
from revalue.store.runs import Run
from revalue.store.workspace import Workspace

UNATTENDED_JOBS = (*TRAINING_JOBS, "crawl", "reprice")


def needs(workspace: Workspace) -> list[str]:
    """Of every asset in use."""
    runs, timetable = workspace.runs.all(), Timetable(workspace)
    found = list(_failed_runs(runs))
    try:
        assets = [asset for job, asset in TRAINING_JOBS.items() if timetable.is_in_use(job)]
        for each in (replace(workspace, asset=asset) for asset in assets):
            found += [*_models(each, runs), *_inbox(each)]
        found += [*failing_crawls(replace(workspace, asset="vehicle").tables), *_overdue(timetable, runs)]
        found += _no_new_data(timetable, runs)
    except RevalueError as error:
        found.append(str(error))
    return found


def when(moment: datetime | str) -> str:
    return f"{datetime.fromisoformat(str(moment)).astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def _failed_runs(runs: list[Run]) -> Iterator[str]:
    latest = {run.job: run for run in runs if run.job in UNATTENDED_JOBS and run.state not in ("running", "declined")}
    for run in latest.values():
        if not run.finished:
            yield f"The {run.job} run of {when(run.started)} {run.state}: {run.message}"


def _models(workspace: Workspace, runs: list[Run]) -> Iterator[str]:
    versions, events = workspace.versions, Ledger.read(workspace.tables).events
    if versions.live:
        try:
            versions.intact(versions.live)
        except RevalueError as error:
            yield str(error)
    # A promotion, a rollback, or a whole batch's withdrawal or reinstatement shows that a person has looked.
    on_batches = (event for event in events if event.action in ("withdrawn", "reinstated") and not event.key)
    acts = [*versions.pointer.changes, *on_batches]
    looked = max((act.at for act in acts), default="")
    last = versions.record(versions.names[-1]) if versions.names else None
    if last and last.status != "passed" and last.at > looked:
        promote = f"`revalue promote {last.version}{versions.option}`"
        cure = promote if last.status == "held" else "correct or withdraw the data, and retrain"
        whose = "Battery model " * (workspace.asset == "battery")
        yield f"{whose}{last.why_stopped}. Read {versions.report(last.version)}, then {cure}."
    for event in events:
        # The run that quarantined it ended before it could leave a version.
        unseen = event.action == "quarantined" and event.at > max(looked, last.at if last else "")
        if unseen and not any(run.state == "running" and run.started < event.at for run in runs):
            yield f"Batch {event.batch} was quarantined: {event.reason}. Load a corrected file, or reinstate it."


def _inbox(workspace: Workspace) -> Iterator[str]:
    for file, why in Inbox(workspace).refusals().items():
        yield f"A file in the inbox was refused. {why} Put a corrected one in the inbox, and remove {file}."


def _overdue(timetable: Timetable, runs: list[Run]) -> Iterator[str]:
    late = datetime.now(UTC) - timedelta(hours=timetable.workspace.settings.schedule.grace_hours)
    for job in timetable.jobs:
        if due := job.last_due(late):
            ends = [run.ended for run in runs if run.job == job.name and run.scheduled and run.ended]
            if not any(datetime.fromisoformat(end) >= due for end in ends):
                cure = "Look at its runs in Prefect" if timetable.is_served else "Start `revalue schedule`"
                yield f"The {job.name} run due at {when(due)} has not started, or not ended. {cure}."


def _no_new_data(timetable: Timetable, runs: list[Run]) -> Iterator[str]:
    for job in (job for job in timetable.jobs if job.name in TRAINING_JOBS):
        workspace = replace(timetable.workspace, asset=TRAINING_JOBS[job.name])
        finished = [run for run in runs if run.job == job.name and run.scheduled and run.finished]
        if finished and finished[-1].state == "nothing new":
            since = datetime.fromisoformat(finished[-2].ended) if len(finished) > 1 else job.since
            loads = [event for event in Ledger.read(workspace.tables).events if event.action == "loaded" and event.rows]
            if not any(datetime.fromisoformat(load.at) > since for load in loads):
                yield (
                    f"No new data came for the {job.name} run of {when(finished[-1].started)}. "
                    f"Put it in {Inbox(workspace).folder}, then run `revalue schedule --now`."
                )
