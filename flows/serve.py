"""One server, as a child process that lives until its standard input closes. `servers` starts it."""

import gc
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

from filelock import FileLock

from revalue.flows.environment import HOST

SETTLE_SECONDS = 0.5


def serve_prefect(port: int, with_ui: bool) -> None:
    gc.set_threshold(100_000, 50)  # Prefect starts a quarter faster
    import uvicorn
    from prefect.server.api.server import create_app

    # Two servers must not create or migrate one database at once.
    starting = FileLock(Path(os.environ["PREFECT_HOME"], "start.lock"), thread_local=False)
    starting.acquire()
    server = uvicorn.Server(uvicorn.Config(create_app(ephemeral=not with_ui), HOST, port, log_level="warning"))

    def stop_with_parent() -> None:
        while not server.started:
            time.sleep(0.05)
        starting.release()
        sys.stdin.read()
        time.sleep(SETTLE_SECONDS)
        server.should_exit = True

    threading.Thread(target=stop_with_parent, daemon=True).start()
    server.run()
    gc.freeze()


def serve_mlflow(port: int, uri: str) -> None:
    options = ["--backend-store-uri", uri, f"--host={HOST}", f"--port={port}", "--workers=1", "--no-serve-artifacts"]
    subprocess.Popen([sys.executable, "-m", "mlflow", "server", *options], stdin=subprocess.DEVNULL)
    sys.stdin.read()
    os.killpg(0, signal.SIGTERM)  # this process leads a group of its own, which holds MLflow's workers


if __name__ == "__main__":
    if sys.argv[1] == "mlflow":
        serve_mlflow(int(sys.argv[2]), sys.argv[3])
    else:
        serve_prefect(int(sys.argv[2]), with_ui=sys.argv[1] == "prefect-ui")
