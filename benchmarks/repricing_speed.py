"""Repricing 100,000 simulated listings beside one monthly retrain of 100,000 simulated sales, by the command line."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.running import timed
from revalue.simulate.adverts import Adverts
from revalue.simulate.market import Market

ROWS = 100_000


def measure(full: bool) -> pd.DataFrame:
    with TemporaryDirectory() as name:
        folder = Path(name)
        Market.create().sales(ROWS).to_parquet(folder / "sales.parquet")
        Adverts.create(int(1.1 * ROWS)).on(0).head(ROWS).to_parquet(folder / "listings.parquet", index=False)
        commands = {
            "retrain": ("retrain", folder / "sales.parquet", "--home", folder / "sales"),
            "ingest --listings": ("ingest", folder / "listings.parquet", "--listings", "--home", folder / "listings"),
            "reprice": ("reprice", "--home", folder / "listings"),
        }
        table = pd.DataFrame({"simulated": work} | timed(*command) for work, command in commands.items())
    return table.assign(retrains=table["seconds"] / table["seconds"].iloc[0])
