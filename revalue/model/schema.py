"""Which columns a model uses, and how their values become arrays."""

from functools import cached_property

import numpy as np
import pandas as pd

from revalue.fields import NAMES, VEHICLE
from revalue.model.cars import (
    AGE,
    LOG_NEW_PRICE,
    MILEAGE,
    MISSING,
    MONTH,
    OPTION_COUNT,
    OPTION_SET,
    OPTIONS,
    UNKNOWN,
    YEAR,
    Cars,
    age_at,
    combine,
    year_start,
)
from revalue.model.equipment import has_empty_lists, learn_options, option_table
from revalue.months import elapsed, month_of
from revalue.reading.mapping import Mapping
from revalue.reading.text import fold
from revalue.settings.strict import Strict

MIN_NEW_PRICE_SHARE = 0.2
DEFAULT_REGISTRATION_LAG = 3.0
MIN_ROWS_IN_END_MONTHS = 30


def folded(cells: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each cell's place among the distinct cells, and those folded. Missing is the empty text."""
    places, texts = pd.factorize(cells.array)
    return places, [*map(fold, texts.tolist()), ""]


def folded_cells(cells: pd.Series) -> np.ndarray:
    places, texts = folded(cells)
    return np.array(texts, object)[places]


def is_any_of(cells: pd.Series, names: tuple[str, ...]) -> np.ndarray:
    places, texts = folded(cells)
    return np.isin(texts, [fold(name) for name in names])[places]


def money_decimals(prices: pd.Series) -> int:
    """More where prices are kept in thousands."""
    return 2 if prices.median() >= 1000 else 6


class Schema(Strict):
    market: Mapping  # the workspace's currency, basis and extra features
    numeric: tuple[str, ...]
    levels: dict[str, tuple[str, ...]]  # of each text column, folded, commonest first
    uses_new_price: bool
    decimals: int
    registration_lag: float
    first_month: int
    last_month: int
    options: tuple[str, ...] = ()
    has_empty_lists: bool = False  # if not, a car with no equipment list is taken to have the usual options

    @classmethod
    def learn(cls, sales: pd.DataFrame, market: Mapping) -> "Schema":
        named = [field for field in VEHICLE.values() if field.role in ("spec", "use")]
        numeric = [field.name for field in named if field.kind == "number"] + list(market.features.numeric)
        text = [field.name for field in named if field.kind == "text"] + list(market.features.categorical)
        levels = {name: _levels(_texts(sales, name, market)) for name in (*NAMES, *text)}
        dated = sales[(sales["registered_on"].notna() | sales[AGE].notna()) & sales[YEAR].notna()]
        lags = elapsed(dated["date"]) - age_at(dated) - year_start(dated[YEAR].to_numpy())
        # A few stray dates at either end must not set the level of the whole market.
        months = np.sort(month_of(sales["date"]))
        margin = min(MIN_ROWS_IN_END_MONTHS, len(months) // 50)
        return cls(
            market=market,
            numeric=tuple(name for name in numeric if sales[name].nunique() > 1),
            levels={name: texts for name, texts in levels.items() if name in NAMES or len(texts) > 1},
            uses_new_price=bool(sales["new_price"].notna().mean() >= MIN_NEW_PRICE_SHARE),
            decimals=money_decimals(sales["price"]),
            registration_lag=float(np.median(lags)) if len(lags) else DEFAULT_REGISTRATION_LAG,
            first_month=int(months[margin]),
            last_month=int(months[-1 - margin]),
            options=learn_options(sales["equipment"]),
            has_empty_lists=has_empty_lists(sales["equipment"]),
        )

    @property
    def last_month_start(self) -> np.datetime64:
        return np.datetime64(self.last_month, "M").astype("datetime64[s]")

    @property
    def categorical(self) -> tuple[str, ...]:
        return tuple(name for name in self.levels if name not in NAMES)

    @property
    def features(self) -> tuple[str, ...]:
        return self.categorical + self.numeric

    @property
    def specs(self) -> tuple[str, ...]:
        """The features that a car's trim may settle, which a mapping's own are taken to be."""
        return tuple(name for name in self.features if name not in VEHICLE or VEHICLE[name].role == "spec")

    @property
    def directions(self) -> dict[str, int]:
        """The variables that the RV ratio is monotone in."""
        names = [name for name in (AGE, MILEAGE, YEAR, *self.numeric) if name in VEHICLE]
        directions = {name: VEHICLE[name].direction for name in names if VEHICLE[name].direction}
        return directions | ({LOG_NEW_PRICE: VEHICLE["new_price"].direction} if self.uses_new_price else {})

    def has(self, name: str) -> bool:
        """Whether training saw any text in this column."""
        return any(self.levels.get(name, ()))

    @cached_property
    def codes(self) -> dict[str, dict[str, int]]:
        return {
            name: {"": MISSING} | {text: code for code, text in enumerate(texts)} for name, texts in self.levels.items()
        }

    def code(self, name: str, cells: pd.Series) -> np.ndarray:
        if not self.has(name):
            return np.zeros(len(cells), np.int32)
        places, texts = folded(cells)
        return np.array([self.codes[name].get(text, UNKNOWN) for text in texts], np.int32)[places]

    def model_years(self, rows: pd.DataFrame, age: np.ndarray) -> np.ndarray:
        inferred = np.floor((elapsed(rows["date"]) - age - self.registration_lag) / 12 + 0.5) + 1970
        return np.where(rows[YEAR].isna(), inferred, rows[YEAR])

    def encode(self, rows: pd.DataFrame) -> Cars:
        age = np.maximum(age_at(rows, self.registration_lag), 0)
        cars = Cars({name: self.code(name, _texts(rows, name, self.market)) for name in self.levels})
        cars |= {name: rows[name].to_numpy(float) for name in (MILEAGE, *self.numeric)}
        cars |= {AGE: age, YEAR: self.model_years(rows, age)}
        cars[MONTH] = np.clip(month_of(rows["date"]), self.first_month, self.last_month)
        cars[LOG_NEW_PRICE] = np.log(rows["new_price"].to_numpy()) if self.uses_new_price else np.zeros(len(rows))
        if self.options:
            cars[OPTIONS] = option_table(rows["equipment"], self.options)
            counts, is_bare = cars[OPTIONS].sum(axis=1), rows["equipment"].isna() & self.has_empty_lists
            cars[OPTION_COUNT] = np.where((counts > 0) | is_bare, counts.astype(float), np.nan)
            marks = combine([np.arange(len(self.options))], len(self.options)) >> np.uint64(24)
            sets = cars[OPTIONS] @ marks.astype(float)  # whole numbers, so the sum is exact
            cars[OPTION_SET] = np.where(np.isnan(cars[OPTION_COUNT]), UNKNOWN, sets)
        return cars


def _texts(rows: pd.DataFrame, name: str, market: Mapping) -> pd.Series:
    return rows[name].fillna(market.basis) if name == "channel" and market.basis else rows[name]


def _levels(cells: pd.Series) -> tuple[str, ...]:
    places, texts = folded(cells)
    counts = pd.Series(np.bincount(places % len(texts), minlength=len(texts)), texts).groupby(level=0).sum()
    return tuple(counts[counts > 0].sort_values(ascending=False, kind="stable").index)
