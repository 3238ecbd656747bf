"""The tables that are published with each version."""

import numpy as np
import pandas as pd

from revalue.defaults import GRID_TERMS
from revalue.fields import NAMES
from revalue.model.cars import AGE, MILEAGE, YEAR, Cars, age_at, distinct
from revalue.model.catalogue import TRIM_DEPTH
from revalue.model.published import Model
from revalue.months import elapsed
from revalue.valuation import leasing
from revalue.valuation.quote import quote
from revalue.valuation.request import Request

STANDARD_KM_PER_YEAR = (10_000, 15_000, 20_000)
BIG_MOVE = 0.05
ON_SALE_YEARS = 2  # a trim whose newest model year is this recent is taken to be on sale new
_KEYS = [*NAMES, YEAR, "new_price", "km_per_year"]


def publication(model: Model, sold: Cars, live: Model | None) -> dict[str, pd.DataFrame]:
    """`sold` are the cars that the model was trained on."""
    pricer = model.pricer
    some = sold.take(distinct(sold.key((*NAMES, YEAR)))[0])
    trims = pricer.catalogue.find(some, TRIM_DEPTH)
    cars = pricer.catalogue.names(TRIM_DEPTH).iloc[trims].assign(model_year=some[YEAR], new_price=np.nan)
    if pricer.schema.uses_new_price:
        cars["new_price"] = np.exp(pricer.catalogue.at(TRIM_DEPTH)["_log_new_price"].to_numpy()[trims]).round(4)
    cars = cars.sort_values([*NAMES, YEAR], ignore_index=True)
    standard = cars.merge(pd.DataFrame({"km_per_year": np.array(STANDARD_KM_PER_YEAR, float)}), how="cross")
    values = _values(model, _on(standard, model, model))
    return {
        "values": values,
        "future_values": _future_values(model, cars),
        "index": pricer.outlook.table(),
        "movers": _movers(model, live or model, standard, values["value"].to_numpy()),
    }


def _on(cars: pd.DataFrame, model: Model, dated_by: Model) -> Request:
    """The cars in the middle of a model's last month of sales, at the mileage of their age."""
    day = dated_by.pricer.schema.last_month_start + np.timedelta64(14, "D")
    request = Request.of(cars.assign(date=day), model.pricer.schema.market)
    rows = request.rows
    rows[AGE] = np.maximum(age_at(rows, model.pricer.schema.registration_lag), 0)
    rows[MILEAGE] = (rows[AGE] / 12 * rows["km_per_year"]).round(-2)
    return request


def _values(model: Model, request: Request, *columns: str) -> pd.DataFrame:
    shown = request.rows[[*_KEYS, *columns, AGE, MILEAGE]].round({AGE: 1, "term_months": 0})
    return shown.join(quote(model, request).table().drop(columns="model_version"))


def _future_values(model: Model, cars: pd.DataFrame) -> pd.DataFrame:
    """What each trim, bought new today, is worth at the end of each term."""
    newest = cars.drop_duplicates(list(NAMES), keep="last")
    this_year = model.pricer.schema.last_month // 12 + 1970
    on_sale = newest[newest[YEAR] >= min(this_year, newest[YEAR].max()) - ON_SALE_YEARS]
    new = _on(on_sale.assign(km_per_year=0.0), model, model)
    new.rows[AGE] = 0.0
    return _values(model, leasing.cells(new, model.pricer, GRID_TERMS, STANDARD_KM_PER_YEAR)[0], "term_months")


def _movers(model: Model, live: Model, cars: pd.DataFrame, values: np.ndarray) -> pd.DataFrame:
    """Each value that moved 5% or more since the live version, in three parts that add up to the move."""
    if live is model:
        cars, values = cars[:0], values[:0]
    then, now = _on(cars, live, live), _on(cars, live, model)
    before, aged = quote(live, then), quote(live, now)
    previous = before.table().query("support == 'own sales'")["value"].reindex(cars.index).to_numpy()
    aged_only = aged.money(aged.spread(np.exp(aged.estimate.log_value - live.pricer.outlook.move(aged.estimate.ahead))))
    market = np.diff([model.pricer.outlook.level(np.floor(elapsed(each.start))) for each in (then, now)], axis=0)[0]
    with_market = aged.money(aged_only * np.exp(market))
    parts = {
        "ageing": aged_only - previous,
        "market": with_market - aged_only,
        "model_change": values - with_market,
    }
    table = cars[_KEYS].assign(previous_value=previous, value=values, change=values / previous - 1)
    table = table.assign(**{name: aged.money(part) for name, part in parts.items()}, previous_version=live.version)
    return table[table["change"].abs() >= BIG_MOVE].sort_values("change", ignore_index=True)
