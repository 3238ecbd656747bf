"""Each study, through the command and from a cold start."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.drawings import drawn_sales
from benchmarks.running import COMMAND
from benchmarks.splits import DATA, ROOT, SETS, UK_MAKES

RUNS = (
    "regressors:che168",
    "ablation:che168",
    "anomalies:58com",
    "embedding:58com",
    "equipment:autoscout24-equipment",
    "equipment:hasznaltauto",
    "transfer:autovit",
    "photos:drawn",
)
FILES = {name: (files[0], day) for name, (files, day, _) in SETS.items()} | {
    "autoscout24-equipment": ("listings.parquet", "2019-06-01"),
    "hasznaltauto": ("listings.parquet", None),
}
TIMED_ROWS, SMALL_MARKET_ROWS, DRAWN_CARS = 10_000, 2000, 400
UK_NAMES = {"hyundi": "hyundai", "merc": "mercedes-benz", "vauxhall": "opel", "vw": "volkswagen"}
SHOWN = ["mae_ratio_points", "mae", "mae_difference_low", "mae_difference_high", "r2", "within_10"]
OWN = ["precision", "recall", "flagged", "not_monotone"]


def described(name: str, file: Path | None = None) -> list[object]:
    own, day = FILES[name]
    return [file or DATA / name / own, "--mapping", ROOT / "examples" / f"{name}.toml", *(["--as-of", day] * bool(day))]


def arguments(study: str, name: str, folder: Path) -> list[object]:
    if study == "photos":  # a detector of real cars does not take these drawings for cars
        drawn_sales(DRAWN_CARS, folder).to_csv(folder / "sales.csv", index=False)
        return [folder / "sales.csv", "--detector", "none"]
    if study == "transfer":
        (folder / "uk").mkdir()
        for make in UK_MAKES:  # a file's name is its make, here as the other market spells it
            shutil.copyfile(DATA / "uk" / f"{make}.csv.gz", folder / "uk" / f"{UK_NAMES.get(make, make)}.csv.gz")
        small = pd.read_csv(DATA / name / FILES[name][0], dtype=str).sample(SMALL_MARKET_ROWS, random_state=0)
        small.to_csv(folder / "small.csv", index=False)
        return [*described("uk", folder / "uk"), *described(name, folder / "small.csv")]
    return described(name) + (["--rows", TIMED_ROWS] if study != "equipment" else [])


def run(label: str) -> pd.DataFrame:
    """Its report and its JSON are kept under build/bench."""
    (study, name), kept = label.split(":"), ROOT / "build" / "bench" / f"{label.replace(':', '-')}.html"
    kept.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as scratch:
        given = [*arguments(study, name, Path(scratch)), "--home", Path(scratch, "home"), "-o", kept, "--json"]
        start, before = time.perf_counter(), sum(os.times()[2:4])
        reply = subprocess.check_output([COMMAND, "study", study, *map(str, given)])
        spent = {"seconds": time.perf_counter() - start, "cpu_seconds": sum(os.times()[2:4]) - before}
    kept.with_suffix(".json").write_bytes(reply)
    table = pd.DataFrame({"contender": each["name"]} | each["metrics"] for each in json.loads(reply)["contenders"])
    return table.filter(["contender", *SHOWN, *OWN]).assign(run=label, **spent)


def measure(full: bool) -> pd.DataFrame:
    return pd.concat(map(run, RUNS), ignore_index=True)
