"""Term × annual mileage: residual values, lease payments and credit lines."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from revalue.model.cars import AGE, MILEAGE
from revalue.model.pricer import Pricer
from revalue.valuation.quote import Quote
from revalue.valuation.request import DELIVERY_KM, Request, at_lease_end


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


def capital_cost(today: Quote) -> np.ndarray:
    """What the lessor pays for the car: its new price if it is new, else its value."""
    rows = today.request.rows
    is_new = (rows[AGE] < 1) & (rows[MILEAGE] <= DELIVERY_KM) & rows["new_price"].notna()
    return np.where(is_new, rows["new_price"], _adjusted(today.table()))


def with_payments(grid: pd.DataFrame, cost: np.ndarray, yearly_rate: float, decimals: int) -> pd.DataFrame:
    payment = monthly_payment(cost, _adjusted(grid), grid["forecast_months"].to_numpy(), yearly_rate)
    return grid.assign(capital_cost=cost, monthly_payment=payment.round(decimals))


def credit_line(grid: pd.DataFrame, loan_to_value: float) -> pd.Series:
    return loan_to_value * grid["value_low"] * _adjusted(grid) / grid["value"]


def _adjusted(values: pd.DataFrame) -> np.ndarray:
    return values.get("adjusted_value", values["value"]).to_numpy()


def monthly_payment(cost: np.ndarray, residual: np.ndarray, months: np.ndarray, yearly_rate: float) -> np.ndarray:
    """Level payments, in arrears, that bring `cost` down to `residual`."""
    rate = yearly_rate / 12
    discount = (1 + rate) ** -months
    return (cost - residual * discount) / ((1 - discount) / rate if rate else months)
