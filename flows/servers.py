"""The workspace's own Prefect and MLflow servers, on loopback. Import this before Prefect or MLflow."""

import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
from filelock import FileLock, Timeout

from revalue.errors import InputError, RevalueError
from revalue.store.workspace import Workspace

HOST = "127.0.0.1"
START_SECONDS = 180
STOP_SECONDS = 20
PRIVATE = {
    "DO_NOT_TRACK": "1",
    "GX_ANALYTICS_ENABLED": "false",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_ENABLE_AI_GATEWAY": "false",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "MLFLOW_SKIP_PIP_REQUIREMENTS_CHECK": "true",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
}
QUIET = {
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_UV_AUTO_DETECT": "false",
    "PREFECT_LOGGING_EXTRA_LOGGERS": "revalue",
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_TO_API_WHEN_MISSING_FLOW": "ignore",
    "PREFECT_TASKS_DEFAULT_NO_CACHE": "true",
}


def configure(workspace: Workspace) -> None:
    """Settings meant for the user's other Prefect and MLflow projects must not send this one's data there."""
    for name in [name for name in os.environ if name.startswith(("PREFECT_", "MLFLOW_"))]:
        del os.environ[name]
    bypass = ",".join(filter(None, [HOST, os.environ.get("no_proxy") or os.environ.get("NO_PROXY")]))
    os.environ |= PRIVATE | QUIET | {"PREFECT_HOME": str(workspace.home / "prefect"), "no_proxy": bypass}


@dataclass(frozen=True)
class Server:
    url: str
    health: str
    process: subprocess.Popen[bytes] | None = None
    log: Path | None = None

    def wait(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        with httpx.Client(trust_env=False) as client:
            while time.monotonic() < deadline and (self.process is None or self.process.poll() is None):
                try:
                    if client.get(self.url + self.health).is_success:
                        return
                except httpx.TransportError:
                    time.sleep(0.05)
        raise RevalueError(f"The server at {self.url} did not start. See {self.log or 'its log'}.")


def free_port(wanted: int = 0) -> int:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((HOST, wanted))
        except (OSError, OverflowError) as error:
            raise InputError(f"Cannot use port {wanted} ({error}). Choose another, or 0 for any free one.") from error
        return int(probe.getsockname()[1])


@contextmanager
def _child(url: str, health: str, log: Path, *arguments: str, **environment: str) -> Iterator[Server]:
    """The child stops when its standard input closes, so even a killed parent leaves no server behind."""
    log.parent.mkdir(parents=True, exist_ok=True)
    command = [sys.executable, "-P", "-m", "revalue.flows.serve", *arguments]
    with log.open("wb") as output:
        process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            env=os.environ | environment,
            start_new_session=True,
        )
    try:
        yield Server(url, health, process, log)
    finally:
        try:
            process.communicate(timeout=STOP_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()


@contextmanager
def prefect_server(workspace: Workspace, port: int = 0, with_ui: bool = False) -> Iterator[Server]:
    port = free_port(port)
    url, log = f"http://{HOST}:{port}", workspace.home / "prefect" / "server.log"
    settings = {"PREFECT_API_URL": f"{url}/api", "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": url}
    if with_ui:
        settings["PREFECT_UI_STATIC_DIRECTORY"] = str(log.with_name(f"ui-{port}"))
    with _child(url, "/api/health", log, "prefect-ui" if with_ui else "prefect", str(port), **settings) as server:
        yield server


@contextmanager
def mlflow_server(workspace: Workspace, port: int) -> Iterator[Server]:
    port = free_port(port)
    log = workspace.mlflow / "server.log"
    with _child(f"http://{HOST}:{port}", "/health", log, "mlflow", str(port), workspace.mlflow_uri) as server:
        yield server


@contextmanager
def shared(workspace: Workspace, server: Server) -> Iterator[None]:
    """Tell the workspace's other commands to use this server, for as long as this process lives."""
    with FileLock(workspace.home / "prefect" / "shared.lock", timeout=5):
        (workspace.home / "prefect" / "shared.url").write_text(server.url)
        yield


def shared_server(workspace: Workspace) -> Server | None:
    (workspace.home / "prefect").mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(workspace.home / "prefect" / "shared.lock", timeout=0):
            return None
    except Timeout:
        return Server((workspace.home / "prefect" / "shared.url").read_text(), "/api/health")


@contextmanager
def orchestration(workspace: Workspace) -> Iterator[Server]:
    """Lock the workspace and give its flows a server. Import the flow, then `wait`, so that the two overlap."""
    _ = workspace.settings  # a bad setting should stop the command before a server starts
    with workspace.writing():
        configure(workspace)
        if running := shared_server(workspace):
            os.environ["PREFECT_API_URL"] = f"{running.url}/api"
            yield running
            return
        # Other users of this machine can reach loopback too.
        password = f"revalue:{secrets.token_hex()}"
        os.environ |= {"PREFECT_SERVER_API_AUTH_STRING": password, "PREFECT_API_AUTH_STRING": password}
        with prefect_server(workspace) as server:
            os.environ["PREFECT_API_URL"] = f"{server.url}/api"
            try:
                yield server
            finally:
                _flush()


def _flush() -> None:
    """Prefect sends logs and task states in the background; they must arrive before the server stops."""
    if "prefect" in sys.modules:
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker

        APILogWorker.drain_all(STOP_SECONDS)
        EventsWorker.drain_all(STOP_SECONDS)
