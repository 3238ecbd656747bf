"""The paper's size, simulated: 1.8 million sales of 600 models over 12 years, through the command line."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.flow import timed
from revalue.simulate.market import Market


def measure(full: bool) -> pd.DataFrame:
    with TemporaryDirectory() as name:
        folder, home = Path(name), ("--home", Path(name, "home"))
        sales = Market.create(144, 600, start="2014-01").sales(1_800_000)
        sales.to_parquet(folder / "sales.parquet")
        for count in (10, 1_000_000):
            sales.tail(count).iloc[:, :-3].to_csv(folder / f"{count}.csv", index=False)
        del sales
        commands = {
            "retrain, 1,800,000 sales": ("retrain", folder / "sales.parquet"),
            "value, 10 cars": ("value", folder / "10.csv", "-o", folder / "out.csv"),
            "value, 1,000,000 cars": ("value", folder / "1000000.csv", "-o", folder / "out.csv"),
            "forecast, 1,000,000 cars": ("forecast", folder / "1000000.csv", "-o", folder / "out.csv"),
            "status": ("status",),
        }
        return pd.DataFrame({"simulated": work} | timed(*command, *home) for work, command in commands.items())
