"""Fit one of revalue's recipes, cleansing included. Usage: python -m benchmarks.product RECIPE FOLDER."""

import json
import sys
import time
from pathlib import Path

import pandas as pd

from revalue.health.backtest import backtest, choose
from revalue.health.windows import last_window
from revalue.model.comparables import latest_sales
from revalue.model.published import Model
from revalue.model.series import no_series
from revalue.reading.mapping import Features, Mapping
from revalue.reading.rows import all_fields, with_all_fields
from revalue.settings import Settings
from revalue.training import Context, fit, import_learners, screen, train


def context(features: Features, recipe: str = "default") -> Context:
    return Context(Mapping(features=features), no_series(), Settings.model_validate({"training": {"recipe": recipe}}))


def typed(rows: pd.DataFrame, features: Features) -> pd.DataFrame:
    return with_all_fields(rows, all_fields(Mapping(features=features))).reset_index(drop=True)


def published(sales: pd.DataFrame, context: Context) -> Model:
    """The model that the retrain flow would make, without its servers and its gate."""
    window = last_window(sales, context.settings.training.seed)
    choice = choose(window.train, context)
    tested = backtest(train(window.train, context, choice.learners), window, choice)
    screening = screen(sales, context)
    comparables = latest_sales(sales, screening.cars, screening.catalogue)
    return Model("v1", fit(screening, choice.learners), tested.ranges, comparables)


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
