"""The simulated market's cars as adverts that come, are cut and go. Some are planted stale."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from revalue.months import label, month_of
from revalue.simulate.market import Market

FIRST_DAY, LAST_DAY = -240, 30
STALE_SHARE = 0.08  # of new adverts; they stay longer, so they are about a seventh of those on sale
STALE_MARKUP = (1.2, 1.5)
MEAN_DAYS = {False: 28, True: 70}
CUT_CHANCE = 0.3
SMALL_CUT = 0.97
BODIES = {"city": "hatchback", "compact": "hatchback", "family": "estate", "suv": "suv", "executive": "saloon"}


@dataclass(frozen=True)
class Adverts:
    market: Market
    cars: pd.DataFrame
    today: pd.Timestamp  # day 0

    @classmethod
    def create(cls, on_sale: int = 600, seed: int = 0, today: str | None = None) -> "Adverts":
        day = pd.Timestamp(today or "today").normalize().as_unit("s")
        start = label(month_of([day + pd.Timedelta(days=FIRST_DAY)])[0] - 1)
        market = Market.create(1, int(np.clip(on_sale // 50, 6, 60)), seed, start)
        stay = STALE_SHARE * MEAN_DAYS[True] + (1 - STALE_SHARE) * MEAN_DAYS[False]
        count, random = int(on_sale * (LAST_DAY - FIRST_DAY) / stay), np.random.default_rng([seed, 2])
        sales, listed = market.sales(count, seed, error_share=0), random.integers(FIRST_DAY, LAST_DAY, count)
        stale = random.random(count) < STALE_SHARE
        days = np.ceil(random.exponential(np.where(stale, MEAN_DAYS[True], MEAN_DAYS[False])))
        noise = sales["price"] / sales["true_value"]
        cars = sales.drop(columns=["price", "true_value", "true_index", "true_error"])
        cars = cars.assign(date=day + pd.to_timedelta(listed, "D"), body=cars["segment"].map(BODIES))
        value = market.true_value(cars)
        asked = value * np.where(stale, random.uniform(*STALE_MARKUP, count), noise)
        cut_on = np.where(random.random(count) < CUT_CHANCE, listed + np.ceil(days * random.random(count)), np.inf)
        cut_to = value * noise * np.where(stale, 1, SMALL_CUT)
        life = {"_from": listed, "_to": listed + days, "_cut_on": cut_on, "_stale": stale}
        return cls(market, cars.assign(_asked=asked.round(-1), _cut_to=cut_to.round(-1), **life), day)

    def date(self, day: int) -> pd.Timestamp:
        return self.today + pd.Timedelta(days=day)

    def on(self, day: int) -> pd.DataFrame:
        """What is on sale. `true_stale` marks planted adverts that still ask 20% or more over the true value."""
        cars = self.cars[(self.cars["_from"] <= day) & (day < self.cars["_to"])]
        cut = cars["_cut_on"] <= day
        cars = cars.assign(listed_on=cars["date"], date=self.date(day), price=cars["_asked"].mask(cut, cars["_cut_to"]))
        value, planted = self.market.true_value(cars).round(2), cars["_stale"] & ~cut
        truth = {"true_value": value, "true_stale": planted & (cars["price"] >= STALE_MARKUP[0] * value)}
        return cars.loc[:, ~cars.columns.str.startswith("_")].assign(**truth, true_fair=~planted)
