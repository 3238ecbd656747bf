"""A value as a sum of reasons, with the real sales nearest to the car."""

from dataclasses import dataclass, field
from itertools import chain, pairwise

import numpy as np
import pandas as pd
from scipy import sparse

from revalue.fields import NAMES
from revalue.model.cars import AGE, LOG_NEW_PRICE, MILEAGE, MONTH, OPTION_COUNT, OPTIONS, YEAR
from revalue.model.equipment import UNSTATED
from revalue.model.schema import folded_cells
from revalue.months import elapsed, month_of
from revalue.valuation.quote import Quote

COMPARABLES = 5
# Differences that weigh the same when looking for comparable sales: in age, mileage, month and log new price,
ONE_STEP = np.array([12, 30_000, 12, 0.15])
ALIKE = ("trim", "fuel", "gearbox")  # and in any of these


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
    adjusted_value: float | None = None  # where a pricing committee has adjusted values


def explain(quote: Quote) -> list[Explanation]:
    table, names = quote.table(), quote.request.rows[list(NAMES)].to_numpy(object, na_value="")
    parts, place_of = _parts(quote).to_dict("records"), {row: place for place, row in enumerate(quote.places)}
    options, comparables, explanations = _options(quote), _comparables(quote), []
    for row, found in enumerate(table.to_dict("records")):
        place = place_of[row] if found["support"] != "none" else None
        explanations.append(
            Explanation(
                car=" ".join(filter(None, names[row])) or f"car {row + 1}",
                valued_on=f"{found['valued_on']:%Y-%m-%d}",
                parts={} if place is None else parts[place],
                comparables=pd.DataFrame() if place is None else comparables[place],
                options={} if place is None else options.get(place, {}),
                adjusted_value=None if place is None else found.get("adjusted_value"),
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


def _comparables(quote: Quote) -> list[pd.DataFrame]:
    """By place, the nearest sales of the car's model, or of those that it borrows from."""
    lenders, cars, rows = quote.estimate.lenders, quote.estimate.cars, quote.valid.rows
    sales = quote.model.comparables[quote.model.comparables["_model"].isin(lenders.ravel())]
    sold = np.column_stack([sales[AGE], sales[MILEAGE], elapsed(sales["date"]), np.log(sales["new_price"])])
    asked = np.column_stack([cars[AGE], cars[MILEAGE], cars[MONTH], np.log(rows["new_price"])])
    sold_texts, asked_texts = (np.column_stack([folded_cells(each[name]) for name in ALIKE]) for each in (sales, rows))
    models, nearest = sales["_model"].to_numpy(), []
    for own, numbers, texts in zip(lenders, asked, asked_texts, strict=True):
        some = np.flatnonzero(np.isin(models, own))
        distance = np.nansum(np.abs(sold[some] - numbers) / ONE_STEP, axis=1)
        distance += (sold_texts[some] != texts)[:, texts != ""].sum(axis=1)
        nearest.append(some[np.argsort(distance, kind="stable")[:COMPARABLES]])
    shown = sales.loc[:, quote.model.comparables.count() > 0].take([*chain(*nearest)])
    shown = shown.drop(columns="_model", errors="ignore").round({AGE: 1})
    return [shown[start:end].reset_index(drop=True) for start, end in pairwise(np.cumsum([0, *map(len, nearest)]))]
