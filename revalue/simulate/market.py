"""A simulated used-car market, whose true values are known at any date."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from revalue.months import elapsed, month_of

DEFAULT_START = "2023-01"
FUTURE_MONTHS = 96  # the index runs on past the last sale, so that forecasts have a truth
# By segment: new price, power in kW, and the log of the value lost each year.
SEGMENTS = {
    "city": (15_000, 55, 0.105),
    "compact": (24_000, 90, 0.110),
    "family": (33_000, 115, 0.130),
    "suv": (39_000, 130, 0.100),
    "executive": (58_000, 185, 0.150),
}
TRIMS = {"Base": 1.0, "Comfort": 1.1, "Sport": 1.22, "Luxe": 1.36}
REGIONS = {"north": -0.01, "east": -0.015, "south": 0.015, "west": 0.01}
USES = {"private": 0.0, "lease": -0.005, "rental": -0.04, "taxi": -0.3}
_SYLLABLES = "al bor cen dra el fio gan hel is jun kor lum mer nov or pra".split()  # noqa: SIM905
SHOCK_CHANCE = 1 / 60
NEW_PRICE_GROWTH = 0.02
MAX_AGE_MONTHS = 200


@dataclass(frozen=True)
class Market:
    first_month: int
    months: int
    models: pd.DataFrame
    index: np.ndarray  # log, by month; it has drift, seasons and shocks
    wander: np.ndarray  # each model's own walk, by month

    @classmethod
    def create(cls, months: int = 36, models: int = 60, seed: int = 0, start: str = DEFAULT_START) -> "Market":
        random = np.random.default_rng([seed, 0])
        first, span = int(month_of([start])[0]), months + FUTURE_MONTHS
        shocks = (random.random(span) < SHOCK_CHANCE) * random.normal(0, 0.05, span)
        steps = random.normal(random.normal(0, 0.015 / 12), 0.008, span) + shocks
        index = steps.cumsum() + 0.012 * np.sin(2 * np.pi * (first + np.arange(span) - 1) / 12)
        wander = random.normal(0, 0.005, (models, span)).cumsum(axis=1)
        table = _models(random, models, first, months)
        wander -= _shares(table, first + months - 1, 0) @ wander  # what all models share is the index's
        return cls(first, months, table, index - index[0], wander)

    def sales(self, rows: int, seed: int = 0, error_share: float = 0.005) -> pd.DataFrame:
        """The mix shifts as models launch and buyers turn to SUVs and electric cars."""
        random = np.random.default_rng([seed, 1])
        month = np.sort(random.integers(0, self.months, rows))
        which = np.concatenate([self._pick(random, now, count) for now, count in enumerate(np.bincount(month))])
        model = self.models.iloc[which].reset_index(drop=True)
        month += self.first_month
        oldest = np.minimum(month - model["launched"], MAX_AGE_MONTHS)
        age = np.floor(random.gamma(2.6, 21, rows) % oldest).astype(int) + 1
        trim = random.choice(list(TRIMS), rows, p=[0.3, 0.35, 0.2, 0.15])
        year = (month - age + 3) // 12 + 1970
        extras = pd.Series(trim).map(TRIMS)
        usage = random.choice(list(USES), rows, p=[0.72, 0.18, 0.09, 0.01])
        yearly_km = random.lognormal(np.log(14_000), 0.4, rows) * np.where(usage == "taxi", 4, 1)
        cars = pd.DataFrame(
            {
                "id": np.char.add(f"S{seed}-", np.arange(1, rows + 1).astype(str)),
                "date": month.astype("datetime64[M]") + random.integers(0, 28, rows).astype("timedelta64[D]"),
                **{name: model[name] for name in ("make", "model")},
                "trim": trim,
                "model_year": year,
                "registered_on": np.asarray(month - age).astype("datetime64[M]").astype("datetime64[s]"),
                "mileage_km": (yearly_km * age / 12).round(),
                "new_price": (model["list_price"] * extras * (1 + NEW_PRICE_GROWTH) ** (year - 2023)).round(-1),
                **{name: model[name] for name in ("segment", "fuel")},
                "power_kw": (model["power_kw"] * extras).round(),
                "battery_kwh": (0.45 * model["power_kw"] + 15).round().where(model["fuel"] == "electric"),
                "usage": usage,
                "region": random.choice(list(REGIONS), rows),
            }
        )
        value = self.true_value(cars)
        noise = (0.035 + 0.0004 * age) * random.standard_t(7, rows)
        slip = np.where(random.random(rows) < error_share, random.choice([0.1, 0.5, 10], rows), 1)
        cars.insert(2, "price", np.maximum(value * np.exp(noise) * slip, 1).round())
        index = 100 * np.exp(self.index[month - self.first_month])
        return cars.assign(true_value=value.round(2), true_index=index.round(3), true_error=slip != 1)

    def true_value(self, cars: pd.DataFrame) -> pd.Series:
        which = pd.Index(self.models["model"]).get_indexer(cars["model"])
        model = self.models.iloc[which].set_axis(cars.index)
        years = (elapsed(cars["date"]) - elapsed(cars["registered_on"])) / 12
        month = month_of(cars["date"]).astype(int) - self.first_month
        wear = (
            model["ageing"] * years**0.92 + 0.09 * (1 - np.exp(-2 * years)) + 0.2 * (cars["mileage_km"] / 1e5) ** 0.85
        )
        own = -0.2 * np.log(cars["trim"].map(TRIMS)) + cars["usage"].map(USES) + cars["region"].map(REGIONS)
        return cars["new_price"] * np.exp(model["level"] + own - wear + self.index[month] + self.wander[which, month])

    def _pick(self, random: np.random.Generator, month: int, count: int) -> np.ndarray:
        shares = _shares(self.models, self.first_month + month, self.months - 1 - month)
        return random.choice(len(shares), count, p=shares)


def _shares(models: pd.DataFrame, month: int, months_before_end: int) -> np.ndarray:
    on_road = np.clip(month - models["launched"] - 1, 0, 48)
    rising = (models["segment"] == "suv") | (models["fuel"] == "electric")
    weights = models["popularity"] * on_road * np.exp(-0.012 * months_before_end * rising)
    return (weights / weights.sum()).to_numpy()


def _models(random: np.random.Generator, count: int, first_month: int, months: int) -> pd.DataFrame:
    codes = random.choice(len(_SYLLABLES) ** 3, count + count // 6 + 1, replace=False)
    names = np.array(["".join(_SYLLABLES[code // 16**place % 16] for place in range(3)).title() for code in codes])
    makes = random.integers(0, len(names) - count, count)
    segment = random.choice(list(SEGMENTS), count)
    price, power, ageing = np.array([SEGMENTS[name] for name in segment]).T
    fuel = random.choice(["petrol", "diesel", "hybrid", "electric"], count, p=[0.5, 0.2, 0.15, 0.15])
    electric, reputation = fuel == "electric", random.normal(size=len(names) - count)[makes]
    is_late = (random.random(count) < 0.2) & (np.arange(count) > 0)
    launched = np.where(is_late, random.integers(-24, months, count), -random.integers(48, MAX_AGE_MONTHS, count))
    return pd.DataFrame(
        {
            "make": names[count + makes],
            "model": names[:count],
            "segment": segment,
            "fuel": fuel,
            "list_price": price * np.exp(0.1 * reputation + random.normal(0, 0.08, count) + 0.2 * electric),
            "power_kw": power * np.exp(random.normal(0, 0.1, count)),
            "level": -0.1 + 0.025 * reputation + random.normal(0, 0.03, count),
            "ageing": ageing * np.exp(-0.1 * reputation + random.normal(0, 0.08, count)) + 0.03 * electric,
            "launched": first_month + launched,
            "popularity": random.lognormal(0, 1, count),
        }
    )
