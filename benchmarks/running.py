"""Run the installed command: to time it, for its reply, or as a server."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from revalue.flows.environment import HOST, PRIVATE, QUIET
from revalue.flows.servers import Server, free_port

BIN = Path(sys.executable).parent
COMMAND = BIN / "revalue"


def timed(*arguments: object) -> dict[str, float]:
    """Memory is that of the command and its Prefect server together."""
    start, peak, status = time.perf_counter(), 0, None
    process = psutil.Popen([COMMAND, *map(str, arguments)], stdout=sys.stderr)
    while status is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
        with suppress(psutil.TimeoutExpired):
            status = process.wait(timeout=0.25)
    if status:
        raise subprocess.CalledProcessError(status, process.args)
    return {"seconds": time.perf_counter() - start, "peak_gib": peak / 2**30}


@contextmanager
def with_servers(home: Path) -> Iterator[None]:
    """As under `revalue ui`, so that no command starts a Prefect server of its own."""
    ui = [str(COMMAND), "ui", "--prefect-port", "0", "--mlflow-port", "0", "--json", "--home", str(home)]
    with subprocess.Popen(ui, stdout=subprocess.PIPE) as servers:
        try:
            assert servers.stdout and servers.stdout.readline()
            yield
        finally:
            servers.terminate()


def revalue(*arguments: object) -> Any:
    return json.loads(subprocess.check_output([COMMAND, *map(str, arguments), "--json"]))


@contextmanager
def serving(health: str, program: str, *arguments: str, **environment: str) -> Iterator[int]:
    port, environment = free_port(), environment | PRIVATE | QUIET | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    command = [str(BIN / program), *arguments, "--port", str(port)]
    with subprocess.Popen(command, env=os.environ | environment, stdout=subprocess.DEVNULL, process_group=0) as process:
        try:
            Server(f"http://{HOST}:{port}", health, process).wait()
            yield port
        finally:
            os.killpg(process.pid, signal.SIGTERM)
