"""Checks on how the very model that would go live behaves."""

import numpy as np
import pandas as pd

from revalue.defaults import DEFAULT_LEVEL
from revalue.fields import VEHICLE
from revalue.health.checks import Check, judged, not_run
from revalue.model.cars import AGE, LOG_NEW_PRICE, MILEAGE, YEAR, age_at
from revalue.model.catalogue import MODEL_DEPTH
from revalue.model.pricer import Pricer
from revalue.model.published import Model
from revalue.months import add_months
from revalue.settings.training import Gate
from revalue.valuation.request import Request, at_lease_end

SWEPT_CARS = 150
SWEEP_STEPS = 24
ROUNDING = 1e-9
MIN_TYPE_ROWS = 30
YEARS_AHEAD = 5
# What a used car may keep of its value over three years.
RETENTION = (0.1, 1.0)


def basket(sales: pd.DataFrame, pricer: Pricer) -> pd.DataFrame:
    """Sold cars, as they were when sold, but on the model's last month."""
    age = np.maximum(age_at(sales, pricer.schema.registration_lag), 0)
    today = pricer.schema.last_month_start
    moved = {AGE: age, YEAR: pricer.schema.model_years(sales, age), "date": today}
    return sales.assign(**moved, registered_on=sales["registered_on"].mask(age >= 0)).reset_index(drop=True)


def monotonicity(model: Model, cars: pd.DataFrame) -> Check:
    """Each field is swept alone, to well beyond the sales, for sold cars and for cars of an unseen model."""
    pricer = model.pricer
    some = cars.iloc[:: len(cars) // SWEPT_CARS + 1]
    some = pd.concat([some, some.iloc[::5].assign(model="\0unseen")])
    breaks = {}
    for variable, direction in ({AGE: -1, MILEAGE: -1, YEAR: 1} | pricer.schema.directions).items():
        name = "new_price" if variable == LOG_NEW_PRICE else variable
        seen = cars[name].dropna() if cars[name].notna().any() else pd.Series([VEHICLE[name].high])
        beyond = [seen.min() - 10, seen.max() + 10] if name == YEAR else [seen.min() / 4, seen.max() * 3]
        steps = np.sort(np.r_[beyond, np.quantile(seen, np.linspace(0, 1, SWEEP_STEPS - 2))])
        swept = some.iloc[np.repeat(np.arange(len(some)), SWEEP_STEPS)].assign(**{name: np.tile(steps, len(some))})
        estimate = pricer.estimate(swept)
        value = estimate.log_value
        rising = [direction * (value - estimate.cars[LOG_NEW_PRICE])]
        if name in (AGE, MILEAGE):
            rising += [-(value + end) for end in model.ranges.ends(DEFAULT_LEVEL, estimate, pricer.outlook)]
        if name == "new_price" and pricer.recipe != "paper":  # the paper's trees promise only the ratio
            rising.append(value)
        steps_up = np.diff(np.reshape(rising, (-1, len(some), SWEEP_STEPS)))
        breaks[name] = int((~(steps_up >= -ROUNDING)).any(axis=(0, 2)).sum())
    broken = ", ".join(f"{count} cars in {name}" for name, count in breaks.items() if count)
    detail = f"broken for {broken}" if broken else f"no violation for {len(some)} cars, in {', '.join(breaks)}"
    return judged("monotonicity", not broken, detail, sum(breaks.values()))


def shift(pricer: Pricer, live: Model, cars: pd.DataFrame) -> pd.Series:
    """For the cars that the live model knows, the log change in value, had it expected a flat market."""
    before = live.pricer.estimate(cars)
    change = pricer.estimate(cars).log_value - before.log_value + live.pricer.outlook.move(before.ahead)
    return pd.Series(change, cars.index)[~before.unseen]


def type_shift(shifts: pd.Series | None, cars: pd.DataFrame, gate: Gate) -> Check:
    name = "shift by vehicle type"
    if shifts is None:
        return not_run(name, "no model is live")
    types = _by_type(shifts - shifts.median(), cars.loc[shifts.index]).drop("all cars")
    if types.empty:
        return not_run(name, "the sales have no segments, fuels or makes to compare")
    worst = types.abs().idxmax()
    move = float(np.expm1(types[worst]))
    detail = f"the largest is {worst}, {move:+.1%} beyond the market (limit {gate.max_type_shift:.0%})"
    return judged(name, abs(move) <= gate.max_type_shift, detail, move)


def depreciation(pricer: Pricer, cars: pd.DataFrame, gate: Gate) -> Check:
    now, later = (_ahead(pricer, cars, months, flat=True) for months in (0, 12))
    losses = _by_type(pd.Series(-np.expm1(later - now)), cars)
    odd = losses[(losses <= gate.min_yearly_depreciation) | (losses > gate.max_yearly_depreciation)]
    detail = (
        f"cars lose {losses['all cars']:.1%} a year; by type, from {losses.min():.1%} ({losses.idxmin()}) to "
        f"{losses.max():.1%} ({losses.idxmax()}); limits {gate.min_yearly_depreciation:.0%} "
        f"and {gate.max_yearly_depreciation:.0%}"
    )
    return judged("depreciation", odd.empty, detail, losses["all cars"])


def forecasts(pricer: Pricer, cars: pd.DataFrame) -> Check:
    path = np.array([_ahead(pricer, cars, 12 * year, flat=False) for year in range(YEARS_AHEAD + 1)])
    kept = np.exp(np.median(path - path[0], axis=1))
    plausible = np.isfinite(path).all() and (np.diff(kept) < 0).all() and RETENTION[0] <= kept[3] < RETENTION[1]
    detail = f"after 1 to {YEARS_AHEAD} years the median car keeps " + ", ".join(f"{share:.0%}" for share in kept[1:])
    return judged("forecasts", bool(plausible), detail, kept[3])


def models_priced(pricer: Pricer, live: Model | None, gate: Gate) -> Check:
    name, count = "models that can be priced", len(pricer.catalogue.at(MODEL_DEPTH))
    if live is None or not live.pricer.schema.has("model"):
        return not_run(name, f"{count:,} models have sales; no live model has a count to compare")
    before = len(live.pricer.catalogue.at(MODEL_DEPTH))
    return judged(name, count >= (1 - gate.max_models_lost) * before - 1, f"{count:,}, after {before:,}", count)


def _ahead(pricer: Pricer, cars: pd.DataFrame, months: int, flat: bool) -> np.ndarray:
    aged = at_lease_end(Request.of(cars, pricer.schema.market), pricer, months, None).rows
    estimate = pricer.estimate(aged.assign(date=add_months(cars["date"], months)))
    return estimate.log_value - flat * pricer.outlook.move(estimate.ahead)


def _by_type(values: pd.Series, cars: pd.DataFrame) -> pd.Series:
    types = {"all cars": values.median()}
    for column in ("segment", "fuel", "make"):
        groups = values.groupby(cars[column])
        large = groups.median()[groups.size() >= MIN_TYPE_ROWS]
        types |= {f"{column} {name}": median for name, median in large.items() if len(large) > 1}
    return pd.Series(types)
