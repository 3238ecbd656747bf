"""Commands that run until interrupted: the scheduler, and Prefect's and MLflow's UIs."""

import contextlib
import logging
import os
from collections.abc import Callable
from typing import Annotated

import typer

from revalue.app.cli.common import Home, Reply
from revalue.errors import InputError, RevalueError

Port = Annotated[int, typer.Option(help="0 takes any free port.")]
log = logging.getLogger(__name__)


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
    from revalue.flows.orchestration import explaining_prefect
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
        stack.enter_context(explaining_prefect())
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
