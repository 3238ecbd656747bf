"""What a command sets up around a flow, and how Prefect's failures are told. Import this before Prefect."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import httpx

from revalue.errors import RevalueError
from revalue.flows.environment import configure
from revalue.flows.servers import STOP_SECONDS, Server, new_password, prefect_server
from revalue.store.workspace import Workspace


@contextmanager
def orchestration(workspace: Workspace, lock: bool = True) -> Iterator[Server]:
    """Give flows a server, and lock the workspace. Import the flow, then `wait`, so that the two overlap."""
    _ = workspace.settings  # a bad setting should stop the command before anything is made
    workspace.create()
    with workspace.writing() if lock else nullcontext():
        configure(workspace)
        with prefect_server(workspace, password=new_password()) as server, explaining_prefect():
            try:
                yield server
            finally:
                _flush()


@contextmanager
def explaining_prefect() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = next((each for each in (error, error.__cause__) if isinstance(each, httpx.HTTPError)), None)
        if cause is None or isinstance(error, RevalueError):
            raise
        status = cause.response.status_code if isinstance(cause, httpx.HTTPStatusError) else None
        cure = "Check PREFECT_API_AUTH_STRING." if status == 401 else "Check it and its database, then run this again."
        fault = f"answers {status}" if status else "cannot be reached"
        raise RevalueError(f"Prefect at {os.environ['PREFECT_API_URL']} {fault}. {cure}") from error


def _flush() -> None:
    """Prefect sends logs and task states in the background; they must arrive before the server stops."""
    if "prefect" in sys.modules:
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker

        APILogWorker.drain_all(STOP_SECONDS)
        EventsWorker.drain_all(STOP_SECONDS)
