"""The whole retrain as users run it: from a cold start, two at once, and what it costs around the engine."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.running import COMMAND, timed, with_servers
from benchmarks.splits import DATA, ROOT

RETRAIN = ("retrain", DATA / "58com" / "sales.csv.gz", "--mapping", ROOT / "examples" / "58com.toml")
RUNS = 3


def cold(at_once: int) -> dict[str, float]:
    with TemporaryDirectory() as name, ThreadPoolExecutor(at_once) as pool:
        costs = pool.map(lambda run: timed(*RETRAIN, "--home", f"{name}/{run}"), range(at_once))
        return max(costs, key=lambda cost: cost["seconds"])


def around_the_engine() -> dict[str, float]:
    """The seconds before the scope rules and after the report: start-up, loading, validation and logging."""
    with TemporaryDirectory() as home, with_servers(Path(home)):
        start, moments, command = (
            time.perf_counter(),
            dict[str, float](),
            list(map(str, [COMMAND, *RETRAIN, "--home", home])),
        )
        with subprocess.Popen(command, stderr=subprocess.PIPE, stdout=sys.stderr, text=True) as run:
            for line in run.stderr or ():
                moments |= {mark: time.perf_counter() for mark in ("in scope", "Logging to MLflow") if mark in line}
        return {"seconds": time.perf_counter() - start - (moments["Logging to MLflow"] - moments["in scope"])}


def measure(full: bool) -> pd.DataFrame:
    works = {"cold": lambda: cold(1), "cold, two at once": lambda: cold(2), "around the engine": around_the_engine}
    runs = pd.DataFrame({"58com": name} | work() for name, work in list(works.items()) * RUNS)
    return runs.groupby("58com", as_index=False, sort=False).median()
