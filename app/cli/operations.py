"""Commands that run a workspace unattended, and look after it."""

import contextlib
import logging
import os
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from revalue.app.cli.common import NEEDS_A_PERSON, Asset, Home, Reply
from revalue.app.cli.data import check_files
from revalue.app.cli.models import describe
from revalue.errors import InputError, RevalueError

SHOWN_BATCHES = 12
Port = Annotated[int, typer.Option(help="0 takes any free port.")]
log = logging.getLogger(__name__)


def status(asset: Asset = "vehicle", home: Home = None) -> Reply:
    """Say what is live, how it is doing, and what ran. Exits 4 if a person is needed."""
    from revalue.operations import status
    from revalue.operations.needs import when
    from revalue.store.moving import follow_move
    from revalue.store.workspace import Workspace

    workspace = Workspace.at(home, asset)
    with contextlib.suppress(sqlite3.Error):  # a broken MLflow store must not hide the status
        follow_move(workspace)
    found = status.status(workspace)
    lines = [f"Workspace: {found.home}"]
    if found.model:
        change = found.changes[-1]
        age = {0: "today", 1: "a day ago"}.get(found.live_days or 0, f"{found.live_days} days ago")
        why = f": {change.reason}" * bool(change.reason)
        lines += [f"Live: {found.live}, {change.action} {change.at[:10]} ({age}) by {change.by}{why}."]
        lines += describe(found.model)
        lines.append(f"Since then: {found.live_error or 'no later sales to score it on'}.")
        if found.live_errors and not found.live_error:
            lines.append(f"Before it, {found.live_errors[-1].version} had a {found.live_errors[-1]}.")
        lines += [f"Alert: {check.detail}." for check in found.model.checks if check.outcome == "alert"]
        lines.append(f"Report: {found.report}")
    if found.last_load:
        lines.append(
            f"Data: last loaded {when(found.last_load)}" + f", up to {found.last_sale}" * bool(found.last_sale) + "."
        )
    if found.versions:
        lines.append("Versions: " + ", ".join(f"{name} {verdict}" for name, verdict in found.versions.items()))
    for place, batch in enumerate(found.batches, -len(found.batches)):
        if place >= -SHOWN_BATCHES or batch.state in ("withdrawn", "quarantined"):
            state = " ".join(filter(None, [batch.state, batch.months]))
            lines.append(
                f"Batch {batch.batch}: {batch.file}, {batch.rows:,} rows, {batch.rejected:,} rejected, {state}"
            )
    lines += [f"Last {run.job}: {when(run.started)}, {run.state}." for run in found.last_runs]
    unserved = "" if found.scheduler_running else ", but `revalue schedule` is not running"
    lines += [f"Next {job}: {when(due)}{unserved}." for job, due in found.next_runs.items()]
    lines += [f"Needs you: {need}" for need in found.needs_a_person]
    return Reply("\n".join(lines), found, NEEDS_A_PERSON * bool(found.needs_a_person))


def schedule(
    show: Callable[[Reply], None],
    now: Annotated[bool, typer.Option("--now", help="Also run the monthly jobs at once.")] = False,
    prefect_port: Port = 4200,
    home: Home = None,
) -> Reply | None:
    """Run the crawls, repricing and monthly retrain on their schedules, until interrupted."""
    from datetime import UTC, datetime

    from filelock import FileLock

    from revalue.crawl.sources import choose
    from revalue.flows import environment, servers
    from revalue.operations.inbox import Inbox
    from revalue.operations.needs import when
    from revalue.operations.timetable import TRAINING_JOBS, Timetable
    from revalue.store.workspace import Workspace

    workspace = Workspace.at(home)
    timetable, inbox, settings = Timetable(workspace), Inbox(workspace).folder, workspace.settings
    if settings.sources:
        choose(settings, None)  # a bad source should stop this now, not a crawl in the night
    if timetable.is_served and not now:
        raise InputError(f"`revalue schedule` is already serving {workspace.home}.")
    if not (timetable.is_served or settings.servers.prefect) and "prefect" in servers.links(workspace):
        raise InputError("`revalue ui` is serving this workspace. Stop it, start this, then start it again.")
    workspace.create()
    inbox.mkdir(parents=True, exist_ok=True)
    environment.configure(workspace)
    with contextlib.ExitStack() as stack:
        stack.enter_context(contextlib.suppress(KeyboardInterrupt))
        if is_first := not timetable.is_served:
            stack.enter_context(FileLock(timetable.lock, timeout=5))
        password = servers.lasting_password(workspace)
        server = stack.enter_context(servers.prefect_server(workspace, prefect_port, True, password))
        stack.enter_context(servers.explaining_prefect())
        from revalue.flows.scheduler import serve, start_now

        def start() -> list[str]:
            return [start_now(workspace, job) for job in TRAINING_JOBS if now and timetable.is_in_use(job)]

        def ready() -> None:
            due = {job.name: job.next_due(datetime.now(UTC)) for job in timetable.jobs}
            sign_in = f" (its password is in {workspace.home / servers.PASSWORD_FILE})" * (server.process is not None)
            lines = [f"Prefect: {server.url}{sign_in}", f"Inbox: {inbox}"]
            lines += [f"Next {job}: {when(moment)}" for job, moment in due.items()]
            data = {"prefect": server.url, "inbox": inbox, "next_runs": due, "started": start()}
            show(Reply("\n".join([*lines, "Press Ctrl-C to stop."]), data))

        server.wait()
        if not is_first:
            return Reply("The running scheduler has been told to start them.", {"started": start()})
        serve(workspace, server, ready)
    return None


def ui(show: Callable[[Reply], None], prefect_port: Port = 4200, mlflow_port: Port = 5000, home: Home = None) -> None:
    """Serve Prefect's and MLflow's UIs on loopback, until interrupted."""
    from revalue.flows import environment, servers
    from revalue.store.moving import follow_move
    from revalue.store.workspace import Workspace

    workspace = Workspace.at(home)
    workspace.create()
    if (url := servers.links(workspace).get("mlflow")) and not workspace.settings.servers.mlflow:
        raise InputError(f"`revalue ui` is already serving this workspace; MLflow is at {url}.")
    environment.configure(workspace)
    follow_move(workspace)
    log.info("Starting Prefect and MLflow")
    with (
        contextlib.suppress(KeyboardInterrupt),
        servers.prefect_server(workspace, prefect_port, with_ui=True) as prefect,
        servers.mlflow_server(workspace, mlflow_port) as mlflow,
    ):
        own = [server for server in (prefect, mlflow) if server.process]
        for server in own:
            server.wait()
        urls = {"prefect": prefect.url, "mlflow": mlflow.url}
        show(Reply(f"Prefect: {prefect.url}\nMLflow:  {mlflow.url}" + "\nPress Ctrl-C to stop." * bool(own), urls))
        if own:
            os.waitpid(-1, 0)
            raise RevalueError(f"A server stopped. See {' and '.join(str(server.log) for server in own)}.")


def rebuild(version: str, asset: Asset = "vehicle", home: Home = None) -> Reply:
    """Train a past version again, check that its values are the same, and restore its model if that is gone."""
    from revalue.flows.servers import orchestration
    from revalue.store.workspace import Workspace

    workspace = Workspace.at(home, asset)
    workspace.versions.resolve(version)
    with orchestration(workspace) as server:
        from revalue.flows.rebuild import rebuild

        server.wait()
        done = rebuild(workspace.home, version, asset)
    text = f"{done.version} was rebuilt, and gives the same {done.values:,} values."
    return Reply(text + " Its model was restored." * done.restored, done)


def backup(
    out: Annotated[Path, typer.Option("--out", "-o", help="The tar file to write.")], home: Home = None
) -> Reply:
    """Write the whole workspace to one file."""
    from revalue.operations.backup import back_up
    from revalue.store.workspace import Workspace

    files = back_up(Workspace.at(home), out)
    return Reply(f"Wrote {files:,} files, {out.stat().st_size / 1e6:,.1f} MB, to {out}.", {"files": files, "out": out})


def restore(file: Path, home: Home = None) -> Reply:
    """Unpack a backup into a new workspace."""
    from revalue.operations import backup
    from revalue.store.workspace import Workspace

    check_files(file)
    workspace = Workspace.at(home)
    backup.restore(file, workspace)
    live = workspace.versions.live
    return Reply(f"Restored {workspace.home}. {live or 'No model'} is live.", {"home": workspace.home, "live": live})


def prune(
    keep: Annotated[int, typer.Option(min=1, help="How many of the newest versions keep their models.")] = 12,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
    asset: Asset = "vehicle",
    home: Home = None,
) -> Reply:
    """Delete old versions' models and replaced table files. `rebuild` brings a model back."""
    from revalue.flows.environment import configure
    from revalue.operations import pruning
    from revalue.store.workspace import Workspace

    workspace = Workspace.at(home, asset)
    configure(workspace)
    from revalue.tracking.tracker import Tracker

    done = pruning.prune(workspace, keep, dry_run, Tracker(workspace).delete_models)
    models = f"the models of {', '.join(done.versions)}" if done.versions else "no model"
    return Reply(f"{'Would delete' if dry_run else 'Deleted'} {models}, and {done.table_files:,} table files.", done)
