"""The whole retrain from a cold start, as users run it: its time and its peak memory."""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import psutil

from benchmarks.splits import DATA, ROOT

COMMAND = Path(sys.executable).with_name("revalue")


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


def measure(full: bool) -> pd.DataFrame:
    rows = []
    for attempt in range(1, 4):
        with TemporaryDirectory() as home:
            files = (DATA / "58com" / "sales.csv.gz", "--mapping", ROOT / "examples" / "58com.toml")
            rows.append({"set": "58com", "run": attempt} | timed("retrain", *files, "--home", home))
    return pd.DataFrame(rows)
