"""The two real dated histories, month by month through the default gate."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.running import timed
from benchmarks.splits import DATA, ROOT

FILES = {"58com": "sales.csv.gz", "carvana": "auctions.csv.gz"}


def measure(full: bool) -> pd.DataFrame:
    tables = []
    for name, file in FILES.items():
        with TemporaryDirectory() as home:
            mapping, out = ROOT / "examples" / f"{name}.toml", Path(home, "months.csv")
            timed("ingest", DATA / name / file, "--mapping", mapping, "--home", home)
            timed("backtest", "--gate", "-o", out, "--home", home)
            tables.append(pd.read_csv(out).assign(set=name))
    return pd.concat(tables)
