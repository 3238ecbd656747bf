"""Fit one of revalue's recipes, cleansing included. Usage: python -m benchmarks.product RECIPE FOLDER."""

import json
import sys
import time
from pathlib import Path

import pandas as pd

from revalue.model.series import no_series
from revalue.reading.mapping import Features, Mapping
from revalue.reading.rows import all_fields, with_all_fields
from revalue.settings import Settings
from revalue.training import Context, import_learners, train


def context(features: Features, recipe: str = "default") -> Context:
    return Context(Mapping(features=features), no_series(), Settings.model_validate({"training": {"recipe": recipe}}))


def typed(rows: pd.DataFrame, features: Features) -> pd.DataFrame:
    return with_all_fields(rows, all_fields(Mapping(features=features))).reset_index(drop=True)


def main(recipe: str, folder: Path) -> None:
    features = Features.model_validate_json((folder / "features.json").read_text())
    sales, cars = (typed(pd.read_parquet(folder / f"{part}.parquet"), features) for part in ("train", "test"))
    import_learners()  # the peers' imports are not timed either
    start = time.perf_counter()
    pricer = train(sales, context(features, recipe))
    seconds = time.perf_counter() - start
    (folder / "result.json").write_text(json.dumps({"seconds": seconds, "values": pricer.values(cars).tolist()}))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
