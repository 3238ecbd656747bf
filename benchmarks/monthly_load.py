"""Adding one simulated month to tables of 1.8 million sales, and to empty ones: read, validate, check and store."""

import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from revalue.expectations.validation import validate
from revalue.reading.delivery import read_sales
from revalue.reading.mapping import Mapping
from revalue.settings.training import Ingest
from revalue.simulate.market import Market
from revalue.store import loading, peers
from revalue.store.ledger import Ledger
from revalue.store.tables import Tables

RUNS = 5


def load(tables: Tables, file: Path, mapping: Mapping, as_of: pd.Timestamp | None = None) -> loading.Loaded:
    """What `revalue ingest` does, without the seconds that Prefect takes to start."""
    checked = validate(read_sales(file, mapping, as_of, Ledger.read(tables).market), Ingest())
    peers.check_units(tables, [checked], gated=False)
    return loading.load(tables, checked)


def seconds(stored: Path, file: Path) -> float:
    with TemporaryDirectory() as scratch:
        tables = Tables(shutil.copytree(stored, Path(scratch, "tables")))
        start = time.perf_counter()
        load(tables, file, Mapping())
        return time.perf_counter() - start


def measure(full: bool) -> pd.DataFrame:
    with TemporaryDirectory() as name:
        folder, sales = Path(name), Market.create(145, 600, start="2014-01").sales(1_812_500)
        is_new = sales["date"] >= "2026-01-01"
        sales[~is_new].to_parquet(folder / "history.parquet")
        sales[is_new].to_csv(folder / "with ids.csv", index=False)
        sales[is_new].drop(columns="id").to_csv(folder / "without ids.csv", index=False)
        load(Tables(folder / "full"), folder / "history.parquet", Mapping())
        (folder / "empty").mkdir()
        runs = pd.DataFrame(
            {"month": file.stem} | {tables: seconds(folder / tables, file) for tables in ("empty", "full")}
            for file in sorted(folder.glob("*.csv")) * RUNS
        )
    return runs.groupby("month", as_index=False).median().eval("ratio = full / empty")
