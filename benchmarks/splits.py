"""The benchmark's data sets, read through the example mappings and split by fixed rules."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from revalue.fields import VEHICLE
from revalue.reading.files import read_file
from revalue.reading.mapping import Features, Mapping
from revalue.reading.rows import read_rows

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("REVALUE_DATA", ROOT.parent / "shared" / "data"))
UK_MAKES = ("audi", "bmw", "ford", "hyundi", "merc", "skoda", "toyota", "vauxhall", "vw")


@dataclass(frozen=True)
class Split:
    train: pd.DataFrame
    test: pd.DataFrame
    features: Features

    @property
    def in_ratio_points(self) -> bool:
        return "new_price" in self.test and not self.test["new_price"].hasnans

    def error(self, values: np.ndarray) -> float:
        """MAE, in ratio points where every car has a new price, else in money."""
        unit = self.test["new_price"] / 100 if self.in_ratio_points else 1
        return float(((self.test["price"] - values).abs() / unit).mean(skipna=False))

    def cut(self, train: pd.Series, test: pd.Series) -> "Split":
        """The rows of `train`, split in two. As in the product, ratios above 1 do not train."""
        rows = self.train
        above_new = rows["price"] > rows.get("new_price", np.inf)
        return replace(self, train=rows[train & ~above_new], test=rows[test])


@cache
def sales(name: str) -> Split:
    """Every row of a data set that the fixed rules keep, as `train`."""
    files, as_of, keep = SETS[name]
    mapping = Mapping.from_toml(ROOT / "examples" / f"{name}.toml")
    readings = [read_rows(read_file(DATA / name / file), mapping, file) for file in files]
    rows = pd.concat([reading.rows for reading in readings], ignore_index=True)
    if as_of:
        rows = rows.assign(date=pd.Timestamp(as_of)).drop(columns="id", errors="ignore").drop_duplicates()
    rows = rows[keep(rows) & rows["mileage_km"].between(0, VEHICLE["mileage_km"].high)].reset_index(drop=True)
    return Split(rows, rows[:0], mapping.features)


def next_month(name: str) -> Split:
    """The last weeks are the test rows; in a snapshot, every fifth row is."""
    whole = sales(name)
    rows = whole.train
    test = rows["date"] >= FIRST_TEST_DAY[name] if name in FIRST_TEST_DAY else rows.index.to_series() % 5 == 0
    return whole.cut(~test, test)


def _sane_ratio(rows: pd.DataFrame) -> pd.Series:
    return (rows["price"] / rows["new_price"]).between(0.01, 1.5)


Rule = Callable[[pd.DataFrame], pd.Series]
SETS: dict[str, tuple[list[str], str | None, Rule]] = {
    "58com": (["sales.csv.gz"], None, _sane_ratio),
    "uk": (
        [f"{make}.csv.gz" for make in UK_MAKES],
        "2020-07-04",
        lambda rows: rows["model_year"].between(1990, 2020),
    ),
    "carvana": (["auctions.csv.gz"], None, lambda rows: rows["price"] >= 500),
    "che168": (["che168.xlsx"], "2024-06-18", lambda rows: _sane_ratio(rows) & rows["registered_on"].notna()),
    "autovit": (["listings.csv"], "2021-01-16", lambda rows: rows["price"] > 0),
    "bilbasen-ev": (["car_prices.xlsx"], "2024-09-01", _sane_ratio),
    "kuiper": (["car_prices.csv"], "2005-12-31", lambda rows: rows["price"] > 0),
}
FIRST_TEST_DAY = {"58com": "2021-06-01", "carvana": "2010-12-01"}
