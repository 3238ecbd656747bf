"""A value as a sum of reasons, with the real sales nearest to the car."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import sparse

from revalue.model.cars import AGE, LOG_NEW_PRICE, MILEAGE, MONTH, OPTION_COUNT, OPTIONS, YEAR
from revalue.model.equipment import UNSTATED
from revalue.model.schema import is_any_of
from revalue.months import elapsed, month_of
from revalue.valuation.quote import Quote

COMPARABLES = 5
# Differences that weigh the same when looking for comparable sales.
ONE_STEP = {AGE: 12, MILEAGE: 30_000, "date": 12, "new_price": 0.15}


@dataclass(frozen=True)
class Explanation:
    car: str
    value: float
    value_low: float
    value_high: float
    valued_on: str
    support: str
    note: str
    model_version: str
    parts: dict[str, float]  # they add up to `value`; empty if there is none
    comparables: pd.DataFrame
    options: dict[str, float] = field(default_factory=dict)  # what the car would lose without each, most first


def explain(quote: Quote) -> list[Explanation]:
    table, rows = quote.table(), quote.request.rows
    parts, place_of = _parts(quote), {row: place for place, row in enumerate(quote.places)}
    options, explanations = _options(quote), []
    for row, found in enumerate(table.to_dict("records")):
        place = place_of[row] if found["support"] != "none" else None
        explanations.append(
            Explanation(
                car=" ".join(rows.loc[row, ["make", "model", "trim"]].dropna()) or f"car {row + 1}",
                valued_on=f"{found['valued_on']:%Y-%m-%d}",
                parts={} if place is None else parts.iloc[place].to_dict(),
                comparables=pd.DataFrame() if place is None else _comparables(quote, place),
                options={} if place is None else options.get(place, {}),
                **{
                    name: found[name]
                    for name in ("value", "value_low", "value_high", "support", "note", "model_version")
                },
            )
        )
    return explanations


def _parts(quote: Quote) -> pd.DataFrame:
    """From the new price down: each reason is what it adds, given the reasons before it."""
    pricer, estimate = quote.model.pricer, quote.estimate
    cars, months = estimate.cars, month_of(quote.valid.rows["date"])
    own = pricer.backbone.parts(cars)
    # The same car as if registered in its month of sale, or in the last month of sales if that is earlier.
    years_newer = (cars[AGE] - estimate.ahead) / 12
    fresh = cars.changed({AGE: 0 * cars[AGE], MILEAGE: 0 * cars[AGE], YEAR: cars[YEAR] + years_newer})
    as_new = pricer.backbone.parts(fresh)
    usual_trim = pricer.backbone.parts(pricer.catalogue.usual_version(cars))["trim"]
    steps = {
        "age": own[AGE] - as_new[AGE] + own[YEAR] - as_new[YEAR] - pricer.outlook.vintage * estimate.ahead,
        "mileage": own[MILEAGE] - as_new[MILEAGE],
        "model": estimate.parts["model"] + estimate.parts["trim"] - own["trim"] + usual_trim,
        "trim": own["trim"] - usual_trim,
        "market": pricer.outlook.level(months),
    }
    rest = estimate.log_value - cars[LOG_NEW_PRICE] - sum(estimate.parts.values()) + estimate.parts["use"]
    rest += pricer.outlook.vintage * estimate.ahead - pricer.outlook.move(estimate.ahead)
    if pricer.schema.options:  # against the same car with the options usual for its trim
        usual = pricer.estimate(quote.valid.rows.assign(equipment=UNSTATED))
        steps["equipment"] = estimate.log_value - usual.log_value
        rest -= steps["equipment"] - (estimate.parts["equipment"] - usual.parts["equipment"])
        steps["model"] = steps["model"] + usual.parts["equipment"]
    start = estimate.log_value - rest - sum(steps.values())
    if pricer.schema.uses_new_price:
        # What this model loses merely by being no longer new.
        steps["model"], start = steps["model"] + start - cars[LOG_NEW_PRICE], cars[LOG_NEW_PRICE]
    running = np.column_stack([np.cumsum([start, *steps.values()], axis=0).T, estimate.log_value])
    amounts = quote.money(np.diff(quote.money(np.exp(running)), prepend=0))
    return pd.DataFrame(amounts, columns=["new_price", *steps, "rest"])


def _options(quote: Quote) -> dict[int, dict[str, float]]:
    """By place. Each car is valued again once for each of its options, with that one gone."""
    pricer, estimate = quote.model.pricer, quote.estimate
    if not pricer.schema.options:
        return {}
    places, options = (estimate.cars[OPTIONS] * ~estimate.guessed_equipment[:, None]).nonzero()
    if not len(places):
        return {}
    fewer = estimate.cars[OPTIONS][places] - sparse.eye_array(len(pricer.schema.options), format="csr")[options]
    changes = {OPTIONS: fewer, OPTION_COUNT: estimate.cars[OPTION_COUNT][places] - 1}
    without = pricer.estimate(quote.valid.rows.iloc[places].reset_index(drop=True), changes).log_value
    worth = quote.money(np.exp(estimate.log_value[places]) - np.exp(without))
    named = pd.Series(worth, [places, np.array(pricer.schema.options)[options]]).sort_values(ascending=False)
    return {place: own.droplevel(0).to_dict() for place, own in named.groupby(level=0)}


def _comparables(quote: Quote, place: int) -> pd.DataFrame:
    sales, car, cars = quote.model.comparables, quote.valid.rows.iloc[place], quote.estimate.cars
    sales = sales[sales["_model"].isin(quote.estimate.lenders[place])]
    gaps = {
        AGE: sales[AGE] - cars[AGE][place],
        MILEAGE: sales[MILEAGE] - cars[MILEAGE][place],
        "date": elapsed(sales["date"]) - cars[MONTH][place],
        "new_price": np.log(sales["new_price"] / car["new_price"]).fillna(0),
    }
    distance = sum(np.abs(gap) / ONE_STEP[name] for name, gap in gaps.items())
    for name in ("trim", "fuel", "gearbox"):
        distance += ~is_any_of(sales[name], (car[name],)) if pd.notna(car[name]) else 0
    nearest = sales.iloc[np.argsort(np.asarray(distance), kind="stable")[:COMPARABLES]]
    return nearest.drop(columns="_model").dropna(axis=1, how="all").round({AGE: 1}).reset_index(drop=True)
