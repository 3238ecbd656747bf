"""Every command on a small and a large simulated market, with Prefect running; and what runs cost each other."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.flow import COMMAND, timed
from revalue.simulate.market import Market

SIZES = {"small": 2000, "large": 30_000}


def around_the_engine(*arguments: object) -> float:
    """A retrain's seconds before its scope rules and after its report: start-up, loading, validation and logging."""
    start, moments = time.perf_counter(), dict[str, float]()
    with subprocess.Popen([COMMAND, *map(str, arguments)], stderr=subprocess.PIPE, stdout=sys.stderr, text=True) as run:
        for line in run.stderr or ():
            moments |= {mark: time.perf_counter() for mark in ("in scope", "Logging to MLflow") if mark in line}
    return time.perf_counter() - start - (moments["Logging to MLflow"] - moments["in scope"])


def commands(folder: Path, rows: int) -> dict[str, float]:
    sales, home, out = (
        Market.create(24, 80, seed=21).sales(rows, 21),
        ("--home", folder / "home"),
        ("-o", folder / "o.csv"),
    )
    history, month, book = (folder / f"{name}.csv" for name in ("history", "month", "book"))
    is_last = sales["date"] >= sales["date"].max().replace(day=1)
    sales[~is_last].to_csv(history, index=False)
    sales[is_last].to_csv(month, index=False)
    sales.assign(term_months=24, contract_rv=sales["new_price"] * 0.3).drop(columns="date").to_csv(book, index=False)
    ui = [COMMAND, "ui", "--prefect-port", "0", "--mlflow-port", "0", "--json", *home]
    with subprocess.Popen(list(map(str, ui)), stdout=subprocess.PIPE) as servers, ExitStack() as ending:
        ending.callback(servers.terminate)
        assert servers.stdout and servers.stdout.readline()
        work: dict[str, tuple[object, ...]] = {
            "init": (history,),
            "ingest": (history,),
            "retrain": (),
            "status": (),
            "value": (book, *out),
            "forecast": (book, *out),
            "explain": (book, "--row", 1),
            "grid": (month, *out),
            "portfolio": (book,),
            "export": ("sales", *out),
            "backtest": ("--origins", 2),
            "rebuild": ("v1",),
            "backup": ("-o", folder / "backup.tar"),
        }
        found = {"--help": timed("--help")["seconds"]}
        found |= {name: timed(name, *options, *home)["seconds"] for name, options in work.items()}
        found["retrain, around the engine"] = around_the_engine("retrain", month, *home)
        work = {"rollback": (), "promote": ("v2",), "prune": (), "withdraw": (month,), "reinstate": (month,)}
        found |= {name: timed(name, *options, *home)["seconds"] for name, options in work.items()}
    return found


def side_by_side(file: Path, runs: int) -> float:
    with TemporaryDirectory() as name, ThreadPoolExecutor(runs) as pool:
        return max(pool.map(lambda run: timed("retrain", file, "--home", f"{name}/{run}")["seconds"], range(runs)))


def measure(full: bool) -> pd.DataFrame:
    found = {}
    for size, rows in SIZES.items():
        with TemporaryDirectory() as name:
            found[size] = commands(Path(name), rows)
            if size == "large":
                found[size] |= {
                    f"{runs} cold retrains at once": side_by_side(Path(name, "history.csv"), runs) for runs in (1, 2)
                }
    return pd.DataFrame(found).reset_index(names="seconds of")
