"""Make and model from real titles, against the search that found each car."""

import time
from pathlib import Path

import pandas as pd

from benchmarks.splits import DATA
from revalue.listings.titles import NAMED, read_names, with_names
from revalue.reading.text import fold


def spelt(cars: pd.DataFrame) -> pd.Series:
    return (cars["make"] + cars["model"]).map(fold, na_action="ignore")


def measure(full: bool) -> pd.DataFrame:
    cars = pd.read_parquet(DATA / "autoscout24-lu" / "crawls.parquet").drop_duplicates("listing_id", ignore_index=True)
    cars = cars[(cars["model"] != "5") & (cars["title"] != "")]  # that search returns every kind of BMW
    lists = {"the site's names": cars[NAMED], "VehiclesDB": read_names(DATA, Path("make-model-names/vehicles.csv"))}
    rows = []
    for label, names in lists.items():
        start = time.perf_counter()
        found = with_names(cars[NAMED].mask(cars[NAMED].notna()), cars["title"], names)
        seconds = time.perf_counter() - start
        make, model = (found[name].fillna("").map(fold) == cars[name].map(fold) for name in NAMED)
        shares = pd.DataFrame({"make right": make, "model right": model, "no model": found["model"].isna()})
        listed = spelt(cars).isin(spelt(names))  # only where the list calls the model what the site does
        rows.append({"names": label, "titles": listed.sum(), "seconds": seconds} | shares[listed].mean().to_dict())
    return pd.DataFrame(rows)
