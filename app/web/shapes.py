"""What /openapi.json says of the API's bodies."""

from datetime import date
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema

from revalue.fields import FIELDS, Asset

EXAMPLES: dict[Asset, dict[str, Any]] = {
    "vehicle": {"make": "Skoda", "model": "Octavia", "registered_on": "2022-03", "mileage_km": 48000},
    "battery": {"capacity_kwh": 77, "health": 0.81, "cycles": 7000},
}
_TYPES = {"number": ["number", "string", "null"], "text": ["string", "number", "null"], "date": ["string", "null"]}


def rows_of(asset: Asset) -> WithJsonSchema:
    columns = {
        name: {"type": _TYPES[field.kind], "description": f"{field.kind}, {field.range_text}" * field.bounded}
        for name, field in FIELDS[asset].items()
    }
    row = {"type": "object", "properties": columns, "description": "Other keys come back as they were sent."}
    return WithJsonSchema({"anyOf": [{"type": "array", "items": row}, row], "examples": [[EXAMPLES[asset]]]})


class Refusal(BaseModel):
    detail: str


REFUSALS: dict[int | str, dict[str, Any]] = {
    status: {"model": Refusal, "description": why}
    for status, why in {
        400: "The body cannot be parsed.",
        401: "There is no valid token.",
        404: "There is no such version.",
        409: "No model is live.",
        413: "The request is past a limit of size.",
        422: "A row, column or parameter is at fault, and `detail` names it.",
    }.items()
}


class Value(BaseModel):
    """The input row, and these. Where a pricing committee has adjusted values, `adjusted_value` too."""

    model_config = ConfigDict(extra="allow")
    value: float | None = Field(description="The median price.")
    value_low: float | None
    value_high: float | None
    valued_on: date | None
    support: Literal["own sales", "similar models", "none"]
    note: str
    model_version: str


class Forecast(Value):
    forecast_months: float | None
    forecast_km_per_year: float | None
    forecast_mileage_km: float | None
    scenario: str


class GridCell(Value):
    term_months: float | None
    km_per_year: float | None
    scenario: str


class Explanation(Value):
    parts: dict[str, float] = Field(description="They add up to `value`.")
    options: dict[str, float] = Field(description="What the car would lose without each of its options.")
    comparables: list[dict[str, Any]]


class Prices(BaseModel):
    model_version: str
    total: int = Field(description="The rows that match, on all pages.")
    rows: list[dict[str, Any]]


class LiveModel(BaseModel):
    model_version: str
    currency: str | None
    basis: str | None
    features: tuple[str, ...] = Field(description="Besides a car's names, age, mileage and new price.")
