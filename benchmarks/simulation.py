"""On simulated markets, where the truth is known: long ranges, the index, and the time for a large lease book."""

import time
from collections.abc import Callable

import numpy as np
import pandas as pd

from benchmarks.product import context, published, typed
from revalue.months import month_of
from revalue.reading.mapping import Features
from revalue.simulate.market import Market
from revalue.training import train
from revalue.valuation.valuer import Valuer

MARKETS = 40
FIRST_SEED = 1000
HISTORY = HORIZON = 36
CONTRACTS = 100_000


def _honest(sales: pd.DataFrame) -> pd.DataFrame:
    return typed(sales[(sales["usage"] != "taxi") & (sales["price"] <= sales["new_price"])], Features())


def _three_years_ahead(seed: int) -> tuple[float, float]:
    market = Market.create(HISTORY + HORIZON, 40, seed, "2019-01")
    sales = _honest(market.sales(20_000, seed))
    month = month_of(sales["date"]) - market.first_month + 1
    valuer = Valuer(published(sales[month <= HISTORY], context(Features())))
    found = valuer.value(sales[month == HISTORY + HORIZON]).dropna(subset="value")
    held = found["price"].between(found["value_low"], found["value_high"])
    return 100 * held.mean(), 100 * (found["value"] / found["true_value"] - 1).median()


def _index_error(seed: int) -> float:
    """The worst month of 36, each of about 1,100 sales, with both indices scaled to the same mean."""
    market = Market.create(HISTORY, 60, seed)
    outlook = train(_honest(market.sales(1100 * HISTORY, seed)), context(Features())).outlook
    miss = np.array(outlook.index) - market.index[:HISTORY]
    return float(100 * np.abs(miss - miss.mean()).max())


def _seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def _book_times() -> dict[str, float]:
    market, random = Market.create(), np.random.default_rng(0)
    valuer = Valuer(published(_honest(market.sales(30_000)), context(Features())))
    book = market.sales(CONTRACTS, seed=1).assign(
        date=pd.Timestamp("2026-01-15"),
        term_months=random.integers(1, 61, CONTRACTS),
        contract_rv=lambda cars: 0.6 * cars["true_value"],
        purchase_option=random.choice(["yes", "no"], CONTRACTS),
    )
    once, risk = _seconds(lambda: valuer.value(book)), _seconds(lambda: valuer.portfolio(book))
    return {"value 100,000 cars, s": once, "portfolio, 3 scenarios, s": risk, "portfolio over value": risk / once}


def measure(full: bool) -> pd.DataFrame:
    covered, bias = np.array([_three_years_ahead(FIRST_SEED + seed) for seed in range(MARKETS)]).T
    index = [_index_error(FIRST_SEED + seed) for seed in range(10)]
    figures = {
        f"80% range at 36 months, mean of {MARKETS} markets, % covered": covered.mean(),
        "the same, worst market": covered.min(),
        "bias at 36 months, mean, %": bias.mean(),
        "index, worst month of 10 markets, % off": max(index),
        "index, worst month of the median market, % off": np.median(index),
    }
    return pd.Series(figures | _book_times()).rename_axis("simulated").reset_index(name="figure")
