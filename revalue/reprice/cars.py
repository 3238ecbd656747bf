"""The cars that the rounds learn from and are scored on, each once."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from revalue.cleanse.scope import in_scope
from revalue.errors import InputError
from revalue.listings.life import one_a_car
from revalue.model.series import no_series
from revalue.reading.mapping import Mapping
from revalue.reprice import paper
from revalue.settings import Settings
from revalue.training import Context

MIN_CARS = 100
ASKED, PART, FIRST = "_asked", "_part", "_first"  # the observed price; train, validation or test; from the first crawl
PARTS = np.array(["test"] * 5 + ["validation"] * 4 + ["train"] * 16)


@dataclass(frozen=True)
class Stock:
    listings: pd.DataFrame  # each dated by the last day on which its price was asked
    cars: pd.DataFrame  # indexed by vehicle
    left_out: dict[str, int]  # cars, by the fixed rule that they break
    context: Context

    @classmethod
    def of(cls, listings: pd.DataFrame, market: Mapping, settings: Settings) -> "Stock":
        reprice = settings.reprice
        recent = listings["last_seen"] >= listings["last_seen"].max() - pd.Timedelta(days=reprice.history_days)
        listings = listings.assign(date=listings["last_seen"])
        if reprice.features == "paper":
            listings, market = paper.with_features(listings, market)
        cars = one_a_car(listings[recent]).set_index("vehicle_id", drop=False).rename_axis(None).sort_index()
        cars, reasons = in_scope(_enough(cars), settings.scope)
        if reprice.cleaning == "paper":
            broken = paper.cleaning(cars, reprice.bands)
            cars, reasons = cars.drop(index=broken.index), pd.concat([reasons, broken])
        draws = pd.util.hash_array(cars.index.to_numpy(object), hash_key=f"{settings.training.seed:016d}")
        cars = _enough(cars).assign(**{ASKED: cars["price"], PART: PARTS[draws % len(PARTS)], FIRST: True})
        training = settings.training.model_copy(update={"recipe": "default"})
        context = Context(market, no_series(), settings.model_copy(update={"training": training}))
        return cls(listings, cars, reasons.value_counts().to_dict(), context)

    @property
    def fresh(self) -> pd.DataFrame:
        """The cars of each source's latest crawl."""
        latest = self.listings.groupby("source")["last_seen"].max()
        return self.cars[self.cars["last_seen"] == self.cars["source"].map(latest)]


def _enough(cars: pd.DataFrame) -> pd.DataFrame:
    if len(cars) < MIN_CARS:
        raise InputError(
            f"Repricing needs {MIN_CARS} cars with a usable price, mileage and age, and there are {len(cars)}. "
            "Run `revalue crawl` or `revalue ingest --listings` first."
        )
    return cars
