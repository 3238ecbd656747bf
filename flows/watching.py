"""What every flow does around its own work: note how it ended, close runs that died, and send alerts."""

import json
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import wraps
from inspect import signature
from typing import ParamSpec, TypeVar
from uuid import UUID

from prefect import Flow, flow, get_client
from prefect.client.schemas import filters
from prefect.client.schemas.objects import FlowRun, StateType
from prefect.runtime import deployment, flow_run
from prefect.states import Crashed

from revalue.disk import explaining_a_full_disk
from revalue.errors import Halted, InputError, RevalueError
from revalue.flows.orchestration import explaining_prefect
from revalue.operations.alerts import tell
from revalue.store.ledger import now
from revalue.store.runs import Run
from revalue.store.workspace import Workspace

Given = ParamSpec("Given")
Result = TypeVar("Result")
UNDER_WAY = [StateType.PENDING, StateType.RUNNING]
JUST_STARTED = timedelta(seconds=10)  # Prefect knows of a run a moment before the run can note itself
log = logging.getLogger(__name__)


def watched(work: Callable[Given, Result]) -> Flow[Given, Result]:
    """A Prefect flow, from a function that takes `home`."""

    @wraps(work)
    def run(*arguments: Given.args, **named: Given.kwargs) -> Result:
        workspace = Workspace.at(signature(work).bind(*arguments, **named).arguments["home"])
        with _watching(workspace, work.__name__.removeprefix("scheduled_").replace("_", " ")) as ending:
            result = work(*arguments, **named)
            if getattr(result, "nothing_new", False):
                ending["state"] = "nothing new"
            return result

    return flow(flow_run_name="{name}" if "name" in signature(work).parameters else None)(run)


@contextmanager
def _watching(workspace: Workspace, job: str) -> Iterator[dict[str, object]]:
    run = Run(id=str(flow_run.id), job=job, scheduled=deployment.id is not None)
    os.environ["MLFLOW_RUN_CONTEXT"] = json.dumps({"prefect_flow_run": run.id})  # tags every MLflow run
    ending: dict[str, object] = {"state": "done", "closed": True}
    workspace.create()
    with workspace.runs.living(run):
        try:
            with explaining_a_full_disk(workspace.home), explaining_prefect():
                tell(workspace)  # of a crash, before this run's success hides it
                close_dead_runs(workspace)
                yield ending
        except BaseException as error:
            at_the_keyboard = isinstance(error, InputError | KeyboardInterrupt) and not run.scheduled
            state = "stopped" if isinstance(error, Halted) else "declined" if at_the_keyboard else "failed"
            message = str(error) if isinstance(error, RevalueError) else f"{type(error).__name__}: {error}"
            ending = {"state": state, "message": message, "closed": state != "failed"}
            raise
        finally:
            with suppress(OSError):  # on a full disk, the run's own error says more
                workspace.runs.note(run, ended=now(), **ending)
            tell(workspace)


def close_dead_runs(workspace: Workspace) -> None:
    """A killed process leaves its runs Running in Prefect and MLflow, and so does one that lost its servers."""
    runs, noted = workspace.runs, workspace.runs.all()
    dead = [run for run in noted if not (run.closed or runs.is_alive(run.id)) and run.state != "running"]
    ids = [UUID(run.id) for run in dead]
    if not workspace.settings.servers.prefect:  # then every run on the server is this workspace's
        known, long_ago = {run.id for run in noted}, datetime.now(UTC) - JUST_STARTED
        ids += [
            run.id
            for run in flow_runs(UNDER_WAY)
            if str(run.id) not in known
            and run.state
            and run.state.timestamp < long_ago
            and not (run.deployment_id and run.state.is_pending())
        ]
    if ids:
        mark_crashed(workspace, flow_runs(UNDER_WAY, id=filters.FlowRunFilterId(any_=ids)))
    if dead:
        from revalue.tracking.tracker import Tracker

        try:
            Tracker(workspace).close_dead_runs(run.id for run in dead)
        except RevalueError as error:
            log.warning("Dead runs stay open in MLflow until the next run. %s", error)
        else:
            for run in dead:
                runs.note(run, closed=True)


def flow_runs(states: list[StateType] | None, **more: object) -> list[FlowRun]:
    wanted = filters.FlowRunFilter.model_validate(more | ({"state": {"type": {"any_": states}}} if states else {}))
    with get_client(sync_client=True) as client:
        return client.read_flow_runs(flow_run_filter=wanted)


def mark_crashed(workspace: Workspace, runs: list[FlowRun]) -> None:
    """With their tasks, unless they are alive."""
    with get_client(sync_client=True) as client:
        for run in (run for run in runs if not workspace.runs.is_alive(str(run.id))):
            log.info("Closing the run %s, which died", run.name)
            own = filters.FlowRunFilter(id=filters.FlowRunFilterId(any_=[run.id]))
            for task in client.read_task_runs(flow_run_filter=own):
                if task.state_type in UNDER_WAY:
                    client.set_task_run_state(task.id, Crashed(message="Its flow run died."), force=True)
            client.set_flow_run_state(run.id, Crashed(message="Its process died, or lost this server."), force=True)
