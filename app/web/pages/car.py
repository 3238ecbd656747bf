"""Value a car."""

from functools import partial
from typing import Any, Literal

import pandas as pd
from fastapi import APIRouter, Response

from revalue.app.web import charts
from revalue.app.web.forms import Cells
from revalue.app.web.history import Row, records
from revalue.app.web.rendering import Money, Search
from revalue.app.web.visits import Public, Visit
from revalue.errors import InputError
from revalue.fields import AGE_FIELDS, NAMES
from revalue.model.catalogue import TRIM_DEPTH
from revalue.model.schema import Schema, is_any_of
from revalue.reading.rows import all_fields
from revalue.reading.text import fold
from revalue.valuation.valuer import Valuer

CHART_MONTHS = range(0, 61, 6)
SUGGESTIONS, SHOWN_OPTIONS = 12, 8
KEYSTROKES_A_QUOTE = 30
HINTS = {
    "registered_on": "As in 2022-03.",
    "new_price": "With its options. Left empty, that of similar cars.",
    "equipment": "Options, with commas between.",
    "date": "The day to value on. Left empty, today.",
    "km_per_year": "For the chart. Left empty, the car's own rate.",
}
router = APIRouter()


def _first_fields(schema: Schema) -> list[str]:
    """What a person is asked first; `schema.features` come after."""
    names = [name for name in NAMES if schema.has(name)]
    return [*names, "registered_on", "model_year", "mileage_km", *["new_price"] * schema.uses_new_price]


def _ration(visit: Visit, what: str, times: int = 1) -> None:
    if not visit.user:
        rate = f"{times * visit.site.settings.web.public_quotes_per_minute} per minute"
        visit.site.ration(rate, what, visit.address)


@router.get("/")
def look_up(visit: Public) -> Response:
    valuer = visit.site.models["vehicle"].get()
    if valuer is None:
        return visit.page("start.html")
    schema, asked = valuer.model.pricer.schema, visit.request.query_params
    first, fields = _first_fields(schema), all_fields(schema.market)
    names = [*first, *schema.features, *["equipment"] * bool(schema.options), "date", "km_per_year"]
    form = Cells((fields[name] for name in names), asked, schema.market.currency, ["mileage_km"], HINTS)
    page = partial(visit.page, "car.html", form=form, first=first, schema=schema, money=Money.of(valuer), quote=None)
    if not (asked.keys() & set(names) and form.passes(one_of=AGE_FIELDS)):
        return page()
    _ration(visit, "quotes")
    try:
        (quote,) = records(valuer.value(pd.DataFrame([form.row])))
        outlook = _outlook(valuer, form.row) if quote["value"] is not None else {}
    except InputError as error:
        return page(422, fault=str(error))
    visit.site.history.record(visit.asker, "value", schema.market.currency, [quote])
    return page(quote=quote, **outlook)


def _outlook(valuer: Valuer, row: Row) -> dict[str, Any]:
    car = pd.DataFrame([row])
    path = valuer.forecast(pd.DataFrame([row | {"term_months": months} for months in CHART_MONTHS]))
    labels, band = path["valued_on"].dt.strftime("%b %Y").tolist(), (path["value_low"], path["value_high"])
    (reasons,) = valuer.explain(car)
    return {
        "chart": charts.lines(labels, {"Value": path["value"]}, Money.of(valuer), band, from_zero=True),
        "km_per_year": path["forecast_km_per_year"].iloc[0],
        "options": list(reasons.options.items())[:SHOWN_OPTIONS],
        "bars": charts.waterfall(reasons.parts),
        "comparables": reasons.comparables.filter(["date", *NAMES, "model_year", "mileage_km", "price"]),
        "grid": valuer.grid(car.drop(columns="km_per_year", errors="ignore")).groupby("term_months"),
    }


@router.get("/names/{field}")
def suggest(
    visit: Public, field: Literal["make", "model", "trim"], make: Search = "", model: Search = "", trim: Search = ""
) -> list[str]:
    """Known names that hold what was typed, under the make and model chosen; the best-selling first."""
    _ration(visit, "look-ups", KEYSTROKES_A_QUOTE)
    catalogue, typed = visit.site.valuer().model.pricer.catalogue, {"make": make, "model": model, "trim": trim}
    known = catalogue.names(TRIM_DEPTH).assign(sales=catalogue.at(TRIM_DEPTH)["_sales"])
    for parent in NAMES[: NAMES.index(field)]:
        known = known[is_any_of(known[parent], (typed[parent],))] if typed[parent] else known
    names, part = known.groupby(field)["sales"].sum().sort_values(ascending=False).index, fold(typed[field])
    found = {folded: name for name in names if part in (folded := fold(name))}
    return [found[folded] for folded in sorted(found, key=lambda folded: not folded.startswith(part))[:SUGGESTIONS]]
