"""The market index, this month's movers, and crawled listings with their deal ratings."""

from typing import Any

import pandas as pd
from fastapi import APIRouter, Response

from revalue.app.web import charts, tables
from revalue.app.web.rendering import Money, Paged, PageNumber, Search, month
from revalue.app.web.visits import Viewer
from revalue.fields import NAMES
from revalue.model.published import Model
from revalue.reprice.verdicts import DEALS
from revalue.valuation.segments import groupings, segment_index

SHOWN_LINES = 6
MOVER_COLUMNS = [*NAMES, "model_year", "km_per_year", "previous_value", "value", "change"]
LISTING_COLUMNS = [*NAMES, "mileage_km", "price", "value", "deal", "days_listed", "url"]
router = APIRouter()


@router.get("/market")
def index(visit: Viewer, by: Search = "") -> Response:
    valuer = visit.site.models["vehicle"].get()
    return visit.page("market/index.html", **(_index(valuer.model, by) if valuer else {"chart": None}))


def _index(model: Model, by: str) -> dict[str, Any]:
    choices = groupings(model)
    by = by if by in choices else next(iter(choices), "")
    whole = model.pricer.outlook.table().set_index("month")["index"].rename("Whole market")
    levels = pd.concat([whole, *([segment_index(model, by)] if by else [])], axis=1)
    levels = levels.set_axis(pd.PeriodIndex(levels.index, freq="M"))
    levels = levels.reindex(pd.period_range(levels.index[0], levels.index[-1]))
    labels = [month(each.start_time) for each in levels.index]
    moves = {f"{months} months": levels.iloc[-1] / levels.shift(months).iloc[-1] - 1 for months in (1, 3, 12)}
    return {
        "chart": charts.lines(labels, dict(levels.iloc[:, : SHOWN_LINES + 1].items()), "{:.4g}".format),
        "moves": pd.DataFrame({"index": levels.iloc[-1]} | moves),
        "labels": labels,
        "choices": choices,
        "by": by,
    }


@router.get("/market/movers")
def movers(visit: Viewer, q: Search = "", page: PageNumber = 1) -> Response:
    valuer = visit.site.models["vehicle"].get()
    if valuer is None:
        return visit.page("market/movers.html", found=None)
    rows = tables.search(tables.published(visit.site.workspace(), "movers", valuer.model.version), q)
    rows = rows.sort_values("change", key=abs, ascending=False)[[*MOVER_COLUMNS, "market", "ageing", "model_change"]]
    return visit.page("market/movers.html", found=Paged.of(rows, page), money=Money.of(valuer))


@router.get("/market/listings")
def listings(visit: Viewer, q: Search = "", deal: Search = "", page: PageNumber = 1) -> Response:
    workspace = visit.site.workspace()
    rows = tables.stored(workspace, "repricings", "repricings")
    rated = len(rows) > 0
    if rated:
        rows = rows[rows["deal"] == deal] if deal else rows
        # The best deals first, but after them the prices that are too good to believe.
        rows = rows.assign(over=rows["price"] / rows["value"], doubted=rows["note"].notna())
        rows = rows.sort_values(["doubted", "over"])
    else:
        rows = tables.stored(workspace, "listings", "crawls").query("gone_on.isna()")
    found = Paged.of(tables.search(rows, q).filter([*LISTING_COLUMNS, "note"]), page)
    money = Money(tables.listed_currency(workspace))
    return visit.page("market/listings.html", found=found, rated=rated, deals=DEALS, money=money)
