"""Price one retired battery pack, or a file of them."""

from functools import partial
from math import isfinite

import pandas as pd
from fastapi import APIRouter, Response

from revalue.app.web import charts
from revalue.app.web.forms import Cells
from revalue.app.web.history import records
from revalue.app.web.rendering import Money, cell
from revalue.app.web.uploads import kinds_on
from revalue.app.web.visits import Viewer
from revalue.fields import BATTERY, BATTERY_SERIES
from revalue.reading.rows import all_fields

REASON = "reason_"
router = APIRouter()


@router.get("/batteries")
def batteries(visit: Viewer) -> Response:
    valuer, kinds = visit.site.models["battery"].get(), kinds_on("/batteries")
    page = partial(visit.page, "batteries.html", kinds=kinds, jobs=visit.site.jobs.recent(list(kinds)), quote=None)
    if valuer is None:
        return page(form=None)
    trend, money, asked = valuer.model.pricer.trend, Money.of(valuer), visit.request.query_params
    factors, fields = trend.factors, all_fields(valuer.model.facts.market, BATTERY)
    hints = {
        name: f"Sold: {cell(low, name, money)} to {cell(high, name, money)}."
        for name, low, high in zip(factors.names, factors.low, factors.high, strict=True)
        if isfinite(low) and name not in BATTERY_SERIES
    }
    hints["health"] = "As in 0.81 or 81%."
    names = dict.fromkeys([*["battery_type"] * bool(trend.types), "capacity_kwh", "health", *factors.names, "date"])
    form = Cells((fields[name] for name in names), asked, money.currency, ["health"], hints)
    first = [name for name in names if name not in (*BATTERY_SERIES, "date")]
    page = partial(page, form=form, first=first, levels={"battery_type": list(trend.types)}, money=money)
    if not (asked.keys() & names.keys() and form.passes(one_of=["capacity_kwh", "battery_type"])):
        return page()
    (quote,) = records(valuer.value(pd.DataFrame([form.row])))
    visit.site.history.record(visit.asker, "battery", money.currency, [quote])
    parts = {name.removeprefix(REASON): amount for name, amount in quote.items() if name.startswith(REASON) and amount}
    parts = dict(sorted(parts.items(), key=lambda part: (part[0] != "base", -abs(part[1]))))
    return page(quote=quote, bars=charts.waterfall(parts) if parts else [])
