"""Both figures of each round, for the default model and the paper's recipe."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from benchmarks import listings
from benchmarks.listings import Repricing, booked
from revalue.reprice.scores import best, scores, validation_error
from revalue.store.listings import Book

PAPER_BANDS = (30_000, 100_000, 200_000, 300_000, 500_000)
RECIPES = {"default": {}, "paper": {"model": "gbrt", "cleaning": "paper", "features": "paper"}}


def books() -> Iterator[tuple[str, Book, tuple[int, ...]]]:
    che168 = booked(listings.che168())
    yield "che168", che168, ()
    yield "che168, electric", replace(che168, listings=che168.listings.query("fuel == '纯电动'")), PAPER_BANDS
    yield "autoscout24-lu", booked(listings.autoscout24()[::-7][::-1]), ()
    yield "58com", booked(listings.com58(pd.date_range(end="2021-07-31", periods=30, freq="7D"))[0]), ()


def measure(full: bool) -> pd.DataFrame:
    tables = []
    for name, book, bands in books():
        for recipe, settings in RECIPES.items():
            done = Repricing.of(book, None, bands=bands, **settings)
            table = scores(done.rounds, done.stock).query("band == 'all'" if not bands else "cars > 0")
            wide = table.pivot(index=["band", "round"], columns="figure", values=["cars", "mae", "within_10"])
            wide = wide.set_axis([f"{figure} {measure}" for measure, figure in wide.columns], axis=1).reset_index()
            errors = wide["round"].map({each.number: validation_error(each) for each in done.rounds})
            tables.append(wide.assign(set=name, recipe=recipe, validation=errors, kept=best(done.rounds).number))
    return pd.concat(tables).set_index(["set", "recipe"]).reset_index()
