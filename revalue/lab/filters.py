"""The deep-learning paper's filters."""

import pandas as pd

from revalue.cleanse.scope import first_broken
from revalue.lab.names import Names
from revalue.lab.study import Bench
from revalue.model.cars import MILEAGE, YEAR, age_at
from revalue.months import elapsed
from revalue.reading.units import UNITS

FIRST_YEAR = 2000
MAX_KM = 450_000
MAX_HORSEPOWER = 600
MAX_EUROS = 100_000


def fixed_filters(bench: Bench) -> Bench:
    """None of these looks at the price, so they apply to every row."""
    rows = bench.rows
    years = rows[YEAR].fillna(pd.Series(1970 + (elapsed(rows["date"]) - age_at(rows)) // 12, rows.index))
    rules = {
        f"made before {FIRST_YEAR}": years < FIRST_YEAR,
        f"over {MAX_KM:,} km": rows[MILEAGE] > MAX_KM,
        f"over {MAX_HORSEPOWER} horsepower": rows["power_kw"] > MAX_HORSEPOWER * UNITS["kw"]["ps"],
    }
    return bench.without(first_broken(rules, rows.index))


def usual_prices(train: pd.DataFrame, rows: pd.DataFrame, currency: str | None) -> pd.DataFrame:
    """Those of `rows` within one standard deviation of the mean training price of their name."""
    usual = abs(Names.learn(train).standard(train, rows, "price")) <= 1
    return rows[usual & ((rows["price"] <= MAX_EUROS) | (currency != "EUR"))]
