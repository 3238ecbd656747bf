"""The API. `Guard` has checked the token before any of this runs."""

from datetime import date
from typing import Annotated, Any, Literal

import pandas as pd
from fastapi import APIRouter, Body, Depends, HTTPException, Query, Request, Response
from fastapi.security import HTTPBearer

from revalue.app.web import shapes, tables
from revalue.app.web.batch import Batch, as_json
from revalue.app.web.history import records
from revalue.app.web.rendering import Search
from revalue.app.web.site import Site
from revalue.defaults import DEFAULT_LEVEL, DEFAULT_TERM_MONTHS, GRID_KM_PER_YEAR, GRID_TERMS
from revalue.errors import InputError
from revalue.fields import MAX_TERM_MONTHS, VEHICLE
from revalue.model.schema import is_any_of

MAX_EXPLAINED, MAX_PAGE = 100, 10_000

Cars = Annotated[Any, Body(), shapes.rows_of("vehicle")]
Packs = Annotated[Any, Body(), shapes.rows_of("battery")]
AsOf = Annotated[date | None, Query(description="The day to value on. Default: each row's date, else today.")]
Level = Annotated[float, Query(gt=0, lt=1, description="The share of prices that the range should hold.")]
Months = Annotated[int, Query(ge=0, le=MAX_TERM_MONTHS, description="For rows with no term_months or end_date.")]
Distance = Annotated[float, Query(ge=0, le=VEHICLE["km_per_year"].high)]
Trusted = Annotated[bool, Query(description="Value the rows even if their numbers look to be in another unit.")]
Scenario = Annotated[Search, Query(description="base, downside, upside, or one from revalue.toml.")]


def _known_options(request: Request) -> None:
    """A misspelt option would silently leave its default in force."""
    known = [option.alias for option in request.scope["route"].dependant.query_params]
    if unknown := [name for name in request.query_params if name not in known]:
        raise InputError(f"There is no option '{unknown[0][:60]}'. This route takes: {', '.join(known) or 'none'}.")


router = APIRouter(
    prefix="/api/v1",
    dependencies=[Depends(HTTPBearer(scheme_name="token")), Depends(_known_options)],
    responses=shapes.REFUSALS,
    generate_unique_id_function=lambda route: route.name,
)


@router.post("/values", response_model=list[shapes.Value] | shapes.Value)
def values(
    request: Request, cars: Cars, as_of: AsOf = None, level: Level = DEFAULT_LEVEL, trust_units: Trusted = False
) -> Response:
    """What each car is worth. A row that cannot be valued has a null value, and a note that says why."""
    batch = Batch(request, cars, trust_units)
    return batch.answer("value", batch.pooled("value", as_of=as_of, level=level))


@router.post("/forecasts", response_model=list[shapes.Forecast] | shapes.Forecast)
def forecasts(
    request: Request,
    cars: Cars,
    months: Months = DEFAULT_TERM_MONTHS,
    km_per_year: Distance | None = None,
    scenario: Scenario = "base",
    as_of: AsOf = None,
    level: Level = DEFAULT_LEVEL,
    trust_units: Trusted = False,
) -> Response:
    """What each car will be worth at the end of its term."""
    batch = Batch(request, cars, trust_units)
    rows = batch.pooled("forecast", months=months, km_per_year=km_per_year, scenario=scenario, as_of=as_of, level=level)
    return batch.answer("forecast", rows)


@router.post("/grids", response_model=list[shapes.GridCell])
def grids(
    request: Request,
    cars: Cars,
    terms: Annotated[list[int], Query(min_length=1, description="In months.")] = list(GRID_TERMS),  # noqa: B006
    km_per_year: Annotated[list[int], Query(min_length=1)] = list(GRID_KM_PER_YEAR),  # noqa: B006
    rate: Annotated[float | None, Query(description="Yearly interest, as in 0.06. Adds the monthly payment.")] = None,
    ltv: Annotated[float | None, Query(description="Loan-to-value, as in 0.8. Adds the credit line.")] = None,
    scenario: Scenario = "base",
    as_of: AsOf = None,
    level: Level = DEFAULT_LEVEL,
    trust_units: Trusted = False,
) -> Response:
    """One row for each car, term and annual mileage. The limit on rows counts these."""
    cells = len(terms) * len(km_per_year)
    batch = Batch(request, cars, trust_units, most=request.app.state.site.settings.web.max_batch_rows // cells)
    lease = {"terms": terms, "km_per_year": km_per_year, "rate": rate, "loan_to_value": ltv}
    return batch.answer("grid", batch.ask("grid", scenario=scenario, as_of=as_of, level=level, **lease), one_each=False)


@router.post("/explanations", response_model=list[shapes.Explanation] | shapes.Explanation)
def explanations(
    request: Request,
    cars: Cars,
    months: Months | None = None,
    km_per_year: Distance | None = None,
    as_of: AsOf = None,
    trust_units: Trusted = False,
) -> Response:
    """Each value as a sum of reasons, with comparable sales. With `months`, the forecast's."""
    batch = Batch(request, cars, trust_units, most=MAX_EXPLAINED)
    options = {"months": months, "km_per_year": km_per_year, "as_of": as_of, "mapping": batch.mapping}
    found = batch.valuer.explain(batch.table, **options) if batch.rows else []
    rows = records(pd.DataFrame([vars(each) | {"comparables": records(each.comparables)} for each in found]))
    return batch.answer("explanation", [given | row for given, row in zip(batch.rows, rows, strict=True)])


@router.post("/batteries", response_model=list[shapes.Value] | shapes.Value)
def batteries(request: Request, packs: Packs, as_of: AsOf = None, level: Level = DEFAULT_LEVEL) -> Response:
    """The price of each retired battery pack, with its reasons."""
    batch = Batch(request, packs, asset="battery")
    return batch.answer("battery", batch.ask("value", as_of=as_of, level=level))


@router.get("/prices", response_model=shapes.Prices)
def prices(
    request: Request,
    table: Literal["values", "future_values", "movers"] = "values",
    make: Search = "",
    model: Search = "",
    trim: Search = "",
    model_year: Annotated[int | None, Query(ge=1900, le=2100)] = None,
    version: Annotated[Search, Query(description="One that has been live. Name it when you read page by page.")] = "",
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 1000,
) -> Response:
    """The price database: each make, model, trim and year at standard mileages."""
    site: Site = request.app.state.site
    workspace = site.workspace()
    version = version or site.valuer().model.version
    if version not in {change.version for change in workspace.versions.pointer.changes}:
        raise HTTPException(404, f"version: {version} has never been live.")
    rows = tables.published(workspace, table, version)
    for name, wanted in {"make": make, "model": model, "trim": trim}.items():
        rows = rows[is_any_of(rows[name], (wanted,))] if wanted else rows
    rows = rows[rows["model_year"] == model_year] if model_year else rows
    return as_json({"model_version": version, "total": len(rows), "rows": records(rows[offset : offset + limit])})


@router.get("/model")
def live_model(request: Request) -> shapes.LiveModel:
    """The live version, its currency, and the columns that it takes into account."""
    valuer = request.app.state.site.valuer()
    schema = valuer.model.pricer.schema
    market = schema.market.model_dump(include={"currency", "basis"})
    return shapes.LiveModel(model_version=valuer.model.version, features=schema.features, **market)
