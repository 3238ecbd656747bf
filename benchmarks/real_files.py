"""Every real table of cars, from the file as it lies, through `init` and a few edited lines, to a live model."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import tomlkit

from benchmarks.running import timed
from benchmarks.splits import DATA, UK_MAKES
from revalue.reading.draft import draft_mapping
from revalue.reading.mapping import Mapping
from revalue.store.workspace import Workspace

MILES = 'mileage_km = { from = "%s", unit = "mi" }'


@dataclass(frozen=True)
class Case:
    names: list[str]
    as_of: str | None
    edits: list[str]  # lines under [columns], in place of the draft's
    numeric: str = ""  # one more line, under [features]

    @property
    def files(self) -> list[Path]:
        return [DATA / name for name in self.names]

    def write_mapping(self, path: Path) -> Mapping:
        draft = tomllib.loads(draft_mapping(self.files[0]).text)
        draft["columns"] |= tomllib.loads("\n".join(self.edits))
        draft["features"]["numeric"] = self.numeric.split()
        path.write_text(tomlkit.dumps(draft), encoding="utf-8")
        return Mapping.from_toml(path)


CASES = {
    "58com": Case(
        ["58com/sales.csv.gz"],
        None,
        [
            'price = { from = "price", times = 10000 }',
            'new_price = { from = "newprice", times = 10000 }',
            'mileage_km = { from = "mileage", times = 10000 }',
        ],
    ),
    "autoscout24-equipment": Case(["autoscout24-equipment/listings.parquet"], "2019-06-01", []),
    "autoscout24-lu": Case(["autoscout24-lu/crawls.parquet"], None, ['id = "listing_id"']),
    "autovit": Case(["autovit/listings.csv"], "2021-01-16", []),
    "bilbasen-ev": Case(["bilbasen-ev/car_prices.xlsx"], "2024-09-01", []),
    "carvana": Case(["carvana/auctions.csv.gz"], None, [MILES % "VehOdo"]),
    "che168": Case(
        ["che168/che168.xlsx"],
        "2024-06-18",
        [
            'new_price = { from = ["报价(万)", "比新车便宜(万)"], times = 10000 }',
            r"""model = { from = "名称", extract = '^(.+?) ?\d{4}款' }""",
        ],
    ),
    "hasznaltauto": Case(["hasznaltauto/listings.parquet"], None, []),
    "kuiper": Case(
        ["kuiper/car_prices.csv"],
        "2005-12-31",
        ["model_year = { value = 2005 }", MILES % "Mileage"],
        "Cylinder Doors Cruise Sound Leather Buick Cadillac Chevy Pontiac Saab Saturn convertible coupe hatchback",
    ),
    "uk": Case(
        [f"uk/{make}.csv.gz" for make in UK_MAKES], "2020-07-04", ["make = { file_name = true }", MILES % "mileage"]
    ),
    "uk, two models": Case(["uk/cclass.csv.gz", "uk/focus.csv.gz"], "2020-07-04", [MILES % "mileage"]),
    "uk, raw scrapes": Case(
        ["uk/unclean cclass.csv", "uk/unclean focus.csv"],
        "2020-07-04",
        ['mileage_km = { from = ["mileage", "mileage2"], first = true, unit = "mi" }'],
    ),
}


def retrained(case: Case) -> dict[str, float]:
    with TemporaryDirectory() as name:
        mapping, versions = Path(name, "mapping.toml"), Workspace.at(name).versions
        case.write_mapping(mapping)
        dating = ["--as-of", case.as_of] if case.as_of else []
        cost = timed("retrain", *case.files, "--mapping", mapping, *dating, "--home", name)
        record = versions.record(versions.resolve(None))
    return {
        "edited lines": len(case.edits) + bool(case.numeric),
        "sales": record.sales,
        "median error": record.metrics["median_error"],
    } | cost


def measure(full: bool) -> pd.DataFrame:
    return pd.DataFrame({"set": name} | retrained(case) for name, case in CASES.items())
