"""Term × annual mileage: residual values, lease payments and credit lines."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from revalue.model.cars import AGE, MILEAGE
from revalue.model.pricer import Pricer
from revalue.valuation.request import DELIVERY_KM, Request, at_lease_end

TERMS = (12, 24, 36, 48, 60)
KM_PER_YEAR = (10_000, 15_000, 20_000, 25_000, 30_000)


def cells(
    request: Request, pricer: Pricer, terms: Sequence[float], rates: Sequence[float]
) -> tuple[Request, np.ndarray]:
    """Each car at the end of every term and annual mileage, and which car each cell is."""
    count = len(request.rows)
    cars = np.repeat(np.arange(count), len(terms) * len(rates))
    grid = request.take(cars)
    grid.rows["term_months"] = np.tile(np.repeat(terms, len(rates)), count).astype(float)
    grid.rows["km_per_year"] = np.tile(rates, len(terms) * count).astype(float)
    grid.rows.loc[:, "end_date"] = pd.NaT
    return at_lease_end(grid, pricer, 0, None), cars


def capital_cost(today: pd.DataFrame, values: np.ndarray) -> np.ndarray:
    """What the lessor pays for the car: its new price if it is new, else its value."""
    is_new = (today[AGE] < 1) & (today[MILEAGE] <= DELIVERY_KM) & today["new_price"].notna()
    return np.where(is_new, today["new_price"], values)


def monthly_payment(cost: np.ndarray, residual: np.ndarray, months: np.ndarray, yearly_rate: float) -> np.ndarray:
    """Level payments, in arrears, that bring `cost` down to `residual`."""
    rate = yearly_rate / 12
    discount = (1 + rate) ** -months
    return (cost - residual * discount) / ((1 - discount) / rate if rate else months)
