"""The workspace's Prefect and MLflow servers: those in its settings, or its own on loopback.

Import this before Prefect or MLflow.
"""

import json
import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import httpx
from filelock import FileLock

from revalue.disk import is_held, write_text
from revalue.errors import InputError, RevalueError
from revalue.flows.environment import HOST
from revalue.store.workspace import Workspace

PASSWORD_FILE = "prefect/password"
START_SECONDS = 180
ANSWER_SECONDS = 15
STOP_SECONDS = 20


@dataclass(frozen=True)
class Server:
    url: str
    health: str
    process: subprocess.Popen[bytes] | None = None
    log: Path | None = None

    @property
    def stopped(self) -> bool:
        return self.process is not None and self.process.poll() is not None

    def wait(self) -> None:
        deadline = time.monotonic() + (START_SECONDS if self.log else ANSWER_SECONDS)
        with httpx.Client(trust_env=not self.url.startswith(f"http://{HOST}:")) as client:
            while time.monotonic() < deadline and not self.stopped:
                try:
                    if client.get(self.url + self.health).status_code < 500:
                        return
                except httpx.TransportError:
                    pass
                time.sleep(0.05 if self.process else 1)
        cure = f"See {self.log}." if self.log else "Start it, or correct servers.prefect in revalue.toml."
        raise RevalueError(f"The server at {self.url} does not answer. {cure}")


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
def prefect_server(
    workspace: Workspace, port: int = 0, with_ui: bool = False, password: str | None = None
) -> Iterator[Server]:
    """The one in the settings, else the one that another command shares, else a new one."""
    log = workspace.home / "prefect" / "server.log"
    if api := workspace.settings.servers.prefect:
        url = api.removesuffix("/api")
        os.environ["PREFECT_API_URL"] = api if "/api/" in api else f"{url}/api"
        yield Server(url, "/api/health")
    elif running := _shared(workspace, "prefect"):
        os.environ |= running
        yield Server(running["PREFECT_API_URL"].removesuffix("/api"), "/api/health", log=log)
    else:
        port = free_port(port)
        url = f"http://{HOST}:{port}"
        client = {"PREFECT_API_URL": f"{url}/api"} | ({"PREFECT_API_AUTH_STRING": password} if password else {})
        settings = {"PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": url}
        settings |= {"PREFECT_SERVER_API_AUTH_STRING": password} if password else {}
        settings |= {"PREFECT_UI_STATIC_DIRECTORY": str(log.with_name(f"ui-{port}"))} if with_ui else {}
        os.environ |= client
        with (
            _child(url, "/api/health", log, "prefect-ui" if with_ui else "prefect", str(port), **settings) as server,
            _sharing(workspace, "prefect", client) if with_ui else nullcontext(),
        ):
            yield server


@contextmanager
def mlflow_server(workspace: Workspace, port: int) -> Iterator[Server]:
    if url := workspace.settings.servers.mlflow:
        yield Server(url, "/health")
        return
    port = free_port(port)
    url, log = f"http://{HOST}:{port}", workspace.mlflow / "server.log"
    with (
        _sharing(workspace, "mlflow", {"url": url}),
        _child(url, "/health", log, "mlflow", str(port), workspace.mlflow_uri) as server,
    ):
        yield server


def new_password() -> str:
    """Other users of this machine can reach loopback too."""
    return f"revalue:{secrets.token_hex(16)}"


def lasting_password(workspace: Workspace) -> str:
    """For a server that runs deployments: whoever can change one can run code as this user."""
    file = workspace.home / PASSWORD_FILE
    if not file.exists():
        write_text(file, new_password(), 0o600)
    return file.read_text().strip()


def links(workspace: Workspace) -> dict[str, str]:
    """The address of each UI that is set or running."""
    servers = workspace.settings.servers
    found = {
        "prefect": (servers.prefect or _shared(workspace, "prefect").get("PREFECT_API_URL", "")).removesuffix("/api"),
        "mlflow": servers.mlflow or _shared(workspace, "mlflow").get("url", ""),
    }
    return {name: url for name, url in found.items() if url}


@contextmanager
def _sharing(workspace: Workspace, name: str, how_to_reach: dict[str, str]) -> Iterator[None]:
    """Tell the workspace's other commands of a server, for as long as this process lives."""
    write_text(workspace.home / name / "shared.json", json.dumps(how_to_reach), 0o600)
    with FileLock(workspace.home / name / "shared.lock", timeout=5):
        yield


def _shared(workspace: Workspace, name: str) -> dict[str, str]:
    folder = workspace.home / name
    return json.loads((folder / "shared.json").read_bytes()) if is_held(folder / "shared.lock") else {}
