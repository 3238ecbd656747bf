"""Two simulated years through the scheduled deployment, a month to each minute of its cron, with faults."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import TypeVar

import numpy as np
import pandas as pd
import psutil

import revalue
from benchmarks.running import COMMAND
from revalue.simulate.market import Market
from revalue.store.exporting import export
from revalue.store.runs import Run
from revalue.store.workspace import Workspace

Found = TypeVar("Found")
HISTORY, MONTHS, KILLS = 12, 24, 5
WRONG_UNIT, SHOCK, MISSING = 6, 12, 18
SETTINGS = '[schedule]\nretrain = "* * * * *"\nsettle_seconds = 0\nwatch_seconds = 3\n'


@contextmanager
def webhook() -> Iterator[tuple[str, list[str]]]:
    """An address on loopback, and what it has heard: each message's text, or the path of a heartbeat."""
    heard: list[str] = []

    class Listener(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            heard.append(json.loads(body)["text"] if body else self.path)
            self.send_response(204)
            self.end_headers()

        do_POST = do_GET

        def log_message(self, *_: object) -> None: ...

    with ThreadingHTTPServer(("127.0.0.1", 0), Listener) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", heard
        finally:
            server.shutdown()


def until(look: Callable[[], Found | None], seconds: float = 400, pause: float = 0.05) -> Found:
    deadline = time.monotonic() + seconds
    while not (found := look()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds} s in vain")
        time.sleep(pause)
    return found


class Scheduler:
    def __init__(self, home: Path, **environment: str) -> None:
        self.home, self.environment = home, os.environ | environment

    def start(self, *options: str) -> dict[str, str]:
        command = [COMMAND, "schedule", "--prefect-port", "0", "--home", self.home, "--json", *options]
        with (self.home / "schedule.log").open("a") as log:
            self.process = psutil.Popen(command, stdout=subprocess.PIPE, stderr=log, env=self.environment)
        return dict(json.loads(self.process.stdout.readline()))

    def kill(self, whole: bool) -> None:
        """The flow's process, or as in a power cut, everything."""
        for each in [self.process, *self.process.children(recursive=True)]:
            if whole or "prefect.engine" in each.cmdline():
                each.kill()

    def stop(self) -> None:
        self.process.terminate()
        self.process.communicate(timeout=100)


def monthly_files() -> list[pd.DataFrame]:
    """The first holds the history."""
    sales = Market.create(HISTORY + MONTHS, 30, seed=11).sales(400 * (HISTORY + MONTHS), seed=11)
    month = (sales["date"].dt.to_period("M").rank(method="dense") - HISTORY).clip(0)
    sales["price"] = (sales["price"] * np.where(month >= SHOCK, 0.9, 1) / np.where(month == WRONG_UNIT, 100, 1)).round(
        2
    )
    return [sales[(month == number) & (number != MISSING)] for number in range(MONTHS + 1)]


def _new_run(workspace: Workspace, known: set[str], finished: bool) -> Run | None:
    runs = [run for run in workspace.runs.all() if run.job == "retrain"]
    return next((run for run in runs if run.id not in known and (run.finished or not finished)), None)


def measure(full: bool) -> pd.DataFrame:
    random, files, rows = np.random.default_rng(0), monthly_files(), []
    doomed = list(np.sort(random.choice(np.arange(1, MONTHS - 1), KILLS, replace=False)))
    with TemporaryDirectory() as folder, webhook() as (url, heard), ExitStack() as ending:
        workspace = Workspace.at(folder)
        (workspace.home / "revalue.toml").write_text(SETTINGS)
        (workspace.home / "inbox").mkdir()
        scheduler, cars = Scheduler(workspace.home, REVALUE_WEBHOOK_URL=url), files[SHOCK].drop(columns="price")
        for month, sales in enumerate(files):
            before, told, killed = {run.id for run in workspace.runs.all()}, len(heard), ""

            new_run = partial(_new_run, workspace, before)
            if len(sales):
                sales.to_csv(workspace.home / "inbox" / f"{month}.csv", index=False)
            if month == 0:
                scheduler.start()
                ending.callback(scheduler.stop)
            if doomed and doomed[0] <= month and len(sales):
                until(partial(new_run, False))
                time.sleep(delay := random.uniform(0, 12))
                if not new_run(True):
                    scheduler.kill(whole := doomed.pop(0) % 2 == 0)
                    killed = f"{'everything' if whole else 'the flow'} at {delay:.0f} s"
                    assert revalue.load(folder).value(cars)["value"].notna().all()
                    if whole:
                        scheduler.start()
            last = until(partial(new_run, True))
            time.sleep(2)
            alerts = [text.split("\n")[1] for text in heard[told:] if "needs you" in text]
            level = (revalue.load(folder).value(cars)["value"] / cars["true_value"]).median()
            rows.append((month, killed, last.state, workspace.versions.live, level, " | ".join(alerts)[:150]))
            print(*rows[-1], file=sys.stderr)
        honest = pd.concat(files[:WRONG_UNIT] + files[WRONG_UNIT + 1 :])
        stored = export(workspace, "sales")
        assert sorted(stored["id"]) == sorted(honest["id"]), "rows were lost or doubled"
    return pd.DataFrame(rows, columns=["month", "killed", "run", "live", "level_of_shock_month", "alerts"])
