"""Serve the scheduled flows as Prefect deployments, and keep watch over them."""

import asyncio
import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from uuid import UUID

import httpx
from prefect import get_client
from prefect.client.schemas.objects import FlowRun, StateType
from prefect.exceptions import ObjectNotFound, PrefectException
from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.states import Cancelled
from prefect.types.entrypoint import EntrypointType
from prefect.utilities.services import ServiceErrorThresholdExceeded

from revalue.errors import InputError, RevalueError
from revalue.flows.scheduled import JOBS
from revalue.flows.servers import Server
from revalue.flows.watching import UNDER_WAY, close_dead_runs, flow_runs, mark_crashed
from revalue.operations.alerts import ping_heartbeat, tell
from revalue.operations.timetable import Job, Timetable
from revalue.store.workspace import Workspace

MAX_ATTEMPTS = 3
POLL_SECONDS = 10
log = logging.getLogger(__name__)


def serve(workspace: Workspace, server: Server, ready: Callable[[], None]) -> None:
    """Until interrupted. One run at a time; the schedules stay on when it stops, so that a missed run shows."""
    # Each run is a new process. It should log as a service does, and import nothing from the current folder.
    os.environ |= {"PYTHONSAFEPATH": "1", "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "INFO"}
    runner, watch = _set_up(workspace)
    ready()
    while asyncio.run(_loses_its_server(runner, watch, server)):
        log.warning("Prefect cannot be reached. Waiting for it to return.")
        while not watch.look():
            _check_own_server(server)
            time.sleep(workspace.settings.schedule.watch_seconds)
        runner, watch = _set_up(workspace)


def _set_up(workspace: Workspace) -> tuple[Runner, "Watch"]:
    poll = min(POLL_SECONDS, workspace.settings.schedule.watch_seconds)
    runner = Runner(limit=1, pause_on_shutdown=False, query_seconds=poll, prefetch_seconds=poll)
    watch = Watch(workspace, {job: _deploy(workspace, runner, job) for job in JOBS})
    Timetable(workspace).record(datetime.now(UTC))
    mark_crashed(workspace, flow_runs(UNDER_WAY, deployment_id={"any_": list(watch.deployments.values())}))
    watch.look()
    return runner, watch


async def _loses_its_server(runner: Runner, watch: "Watch", server: Server) -> bool:
    """Runs until then, or until it is told to stop."""
    running = asyncio.create_task(runner.start())
    while not (await asyncio.wait([running], timeout=watch.workspace.settings.schedule.watch_seconds))[0]:
        _check_own_server(server)
        await asyncio.to_thread(watch.look)
    error = running.exception()
    if isinstance(error, ExceptionGroup) and error.subgroup(ServiceErrorThresholdExceeded):
        return True
    running.result()
    return False


def _check_own_server(server: Server) -> None:
    """An outside server may return. The scheduler's own will not, until a service manager starts both again."""
    if server.stopped:
        raise RevalueError(f"The Prefect server stopped. See {server.log}.")


def start_now(workspace: Workspace, job: str) -> str:
    with get_client(sync_client=True) as client:
        return str(client.create_flow_run_from_deployment(client.read_deployment_by_name(_name(workspace, job)).id).id)


def _name(workspace: Workspace, job: str) -> str:
    return f"{JOBS[job].name}/{workspace.settings.servers.name}"


def _deploy(workspace: Workspace, runner: Runner, job: str) -> UUID:
    settings, cron = workspace.settings, Timetable(workspace).crons[job]
    with get_client(sync_client=True) as client, suppress(ObjectNotFound):
        if client.read_deployment_by_name(_name(workspace, job)).version != workspace.id:
            raise InputError(f"The deployment {_name(workspace, job)} is not this workspace's. Set servers.name.")
    deployment = JOBS[job].to_deployment(
        settings.servers.name,
        schedules=[Cron(cron, timezone=settings.schedule.timezone)] if cron else [],
        parameters={"home": str(workspace.home)},
        entrypoint_type=EntrypointType.MODULE_PATH,
        version=workspace.id,
    )
    return runner.add_deployment(deployment)  # type: ignore[arg-type, return-value]


@dataclass(frozen=True)
class Watch:
    workspace: Workspace
    deployments: dict[str, UUID]

    def look(self) -> bool:
        """Whether the scheduler can do its work. The heartbeat stops when it cannot, not only when it is dead."""
        try:
            flow_runs(UNDER_WAY)
            close_dead_runs(self.workspace)
            for job in Timetable(self.workspace).jobs:
                self._run_once_if_due(job)
        except (httpx.HTTPError, PrefectException, RevalueError, OSError) as error:
            log.warning("The schedules cannot be checked: %s", error)
            return False
        finally:
            tell(self.workspace)
        ping_heartbeat()
        return True

    def _run_once_if_due(self, job: Job) -> None:
        """However many times were missed. A run that crashed or failed is tried again."""
        now, own = datetime.now(UTC), {"any_": [self.deployments[job.name]]}
        if (due := job.last_due(now)) is None:
            return
        waiting = flow_runs([StateType.SCHEDULED], deployment_id=own, expected_start_time={"before_": now})
        with get_client(sync_client=True) as client:
            for run in [run for run in waiting if run.auto_scheduled and (run.expected_start_time or now) < due]:
                client.set_flow_run_state(run.id, Cancelled(message="A later run stands for this missed one."))
            attempts = flow_runs(None, deployment_id=own, expected_start_time={"after_": due, "before_": now})
            if len(attempts) < MAX_ATTEMPTS and all(map(self._has_failed, attempts)):
                log.info("Starting the %s that was due at %s", job.name, f"{due:%Y-%m-%d %H:%M} UTC")
                client.create_flow_run_from_deployment(self.deployments[job.name])

    def _has_failed(self, attempt: FlowRun) -> bool:
        """And long enough ago for a server to have come back."""
        finished = any(run.id == str(attempt.id) and run.finished for run in self.workspace.runs.all())
        if finished or attempt.state is None:
            return False
        pause = timedelta(minutes=self.workspace.settings.schedule.retry_minutes)
        return attempt.state.is_crashed() or (
            attempt.state.is_failed() and attempt.state.timestamp + pause < datetime.now(UTC)
        )
