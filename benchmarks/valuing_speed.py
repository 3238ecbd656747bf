"""Valuing simulated cars of 600 models: from file to file through the command line, and one at a time in Python."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.running import timed
from revalue import load
from revalue.reading.writing import write_chunks, write_table
from revalue.simulate.market import Market

MILLION = 1_000_000


def one_at_a_time(home: Path, cars: pd.DataFrame) -> dict[str, float]:
    valuer, seconds = load(home), []
    for row in range(len(cars)):
        car, start = cars[row : row + 1], time.perf_counter()
        valuer.value(car)
        seconds.append(time.perf_counter() - start)
    return {"seconds": float(np.median(seconds)), "p99": float(np.quantile(seconds[1:], 0.99))}


def measure(full: bool) -> pd.DataFrame:
    """With `full`, also ten million cars."""
    with TemporaryDirectory() as name:
        home, market = Path(name), Market.create(144, 600, start="2014-01")
        write_table(market.sales(60_000), home / "sales.parquet")
        timed("retrain", home / "sales.parquet", "--home", home)
        cars, rows = market.sales(MILLION, seed=1).loc[:, :"region"], []
        for count in (10, MILLION, *[10 * MILLION] * full):
            write_chunks([cars.tail(count)] * max(count // MILLION, 1), home / "cars.csv")
            for command in ("value", "forecast")[: 1 + (count == MILLION)]:
                cost = timed(command, home / "cars.csv", "-o", home / "out.csv", "--home", home)
                rows.append({"work": f"revalue {command}", "cars": count} | cost)
        return pd.DataFrame([*rows, {"work": "Valuer.value", "cars": 1} | one_at_a_time(home, cars.tail(300))])
