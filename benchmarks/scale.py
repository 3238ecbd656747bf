"""The paper's size, simulated: 1.8 million sales of 600 models over 12 years, and a tenth of it."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.running import timed
from revalue.simulate.market import Market


def measure(full: bool) -> pd.DataFrame:
    """The history is loaded and trained on first; then comes the monthly retrain, with a live model to beat."""
    rows = []
    for count in (180_000, 1_800_000):
        with TemporaryDirectory() as name:
            folder, home = Path(name), ("--home", Path(name, "home"))
            sales = Market.create(144, 600, start="2014-01").sales(count)
            sales[sales["date"] < "2025-12"].to_parquet(folder / "history.parquet")
            sales[sales["date"] >= "2025-12"].to_csv(folder / "month.csv", index=False)
            del sales
            commands = {
                "first retrain": ("retrain", folder / "history.parquet"),
                "monthly retrain": ("retrain", folder / "month.csv"),
                "status": ("status",),
            }
            rows += [{"sales": count, "work": work} | timed(*command, *home) for work, command in commands.items()]
    return pd.DataFrame(rows)
