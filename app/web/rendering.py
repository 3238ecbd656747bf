"""Templates, and how numbers, dates and column names are shown in them."""

import re
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import pandas as pd
from fastapi import Query
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from revalue.fields import VEHICLE
from revalue.reading.units import CURRENCY_SIGNS
from revalue.valuation.valuer import Valuer

PAGE_ROWS = 25
PageNumber = Annotated[int, Query(ge=1, le=10**8)]
Search = Annotated[str, Query(max_length=200)]
LABELS = {
    "id": "ID",
    "pack_id": "Pack ID",
    "suv": "SUV",
    "vehicle_id": "Vehicle ID",
    "registered_on": "First registered",
    "age_months": "Age (months)",
    "mileage_km": "Mileage (km)",
    "km_per_year": "Km a year",
    "power_kw": "Power (kW)",
    "engine_l": "Engine (l)",
    "battery_kwh": "Battery (kWh)",
    "capacity_kwh": "Capacity (kWh)",
    "term_months": "Term (months)",
    "contract_rv": "Contract RV",
    "value_low": "Low",
    "value_high": "High",
    "model_version": "Version",
    "previous_value": "Before",
    "within_10": "Within 10%",
    "coverage": "In the 80% range",
}
_SIGNS = {codes[0]: sign for sign, codes in CURRENCY_SIGNS.items() if not sign.isalpha()}
_MONEY = {name for name, field in VEHICLE.items() if field.unit == "money"}
_MONEY |= {"value", "value_low", "value_high", "adjusted_value", "previous_value", "expected_value", "suggested_cut"}
_MONEY |= {"value_at_risk", "tail_loss"}
_SIGNED_MONEY = {"expected_gain", "ageing", "market", "model_change"}
_SHARES = {"change": "+z.1%", "bias": "+z.1%", "median_error": ".1%", "within_10": ".0%", "coverage": ".0%"}


@dataclass(frozen=True)
class Money:
    currency: str | None = None
    decimals: int = 0

    @classmethod
    def of(cls, valuer: Any) -> "Money":
        """Whole units, but for a market whose prices are small numbers."""
        facts = valuer.model.pricer.schema if isinstance(valuer, Valuer) else valuer.model.facts
        return cls(facts.market.currency, 2 * (facts.decimals > 2))

    def __call__(self, amount: float | None, signed: bool = False) -> str:
        if amount is None or pd.isna(amount):
            return "–"
        amount = round(amount, self.decimals)
        mark = _SIGNS.get(self.currency, f"{self.currency}\u00a0") if self.currency else ""
        return f"{'−' if amount < 0 else '+' if signed and amount else ''}{mark}{abs(amount):,.{self.decimals}f}"


@dataclass(frozen=True)
class Paged:
    rows: pd.DataFrame
    total: int
    number: int

    @classmethod
    def of(cls, rows: pd.DataFrame, number: int, listed: np.ndarray | None = None) -> "Paged":
        """`listed` marks the rows that count, which saves copying them all."""
        places = np.arange(len(rows)) if listed is None else np.flatnonzero(listed)
        return cls(rows.take(places[(number - 1) * PAGE_ROWS : number * PAGE_ROWS]), len(places), number)

    @property
    def skipped(self) -> int:
        return (self.number - 1) * PAGE_ROWS


def label(name: str) -> str:
    return LABELS.get(name) or name[:1].upper() + name[1:].replace("_", " ")


def day(moment: Any) -> str:
    return f"{pd.Timestamp(moment):%-d %b %Y}" if moment else ""


def minute(moment: Any) -> str:
    return f"{pd.Timestamp(moment):%-d %b %Y, %H:%M} UTC"


def month(moment: Any) -> str:
    return f"{pd.Timestamp(moment):%b %Y}"


def cell(value: Any, name: str, money: Money) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, pd.Timestamp) or name == "valued_on":
        return day(value)
    if isinstance(value, str):
        return value
    if name in _MONEY or name in _SIGNED_MONEY:
        return money(value, name in _SIGNED_MONEY)
    if name in _SHARES:
        return format(value, _SHARES[name]).replace("-", "−")
    return f"{value:.0f}" if name == "model_year" else f"{value:,.2f}".rstrip("0").rstrip(".")


def sentence(text: str) -> Markup:
    """A message from the engine, with its `commands` set as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", escape(text[:1].upper() + text[1:])))


_TEMPLATES = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_TEMPLATES.filters |= {each.__name__: each for each in (label, day, minute, month, cell, sentence)}
_TEMPLATES.filters["count"] = "{:,.0f}".format


def render(template: str, visit: Any, **context: Any) -> str:
    return _TEMPLATES.get_template(template).render({"visit": visit, "money": Money()} | context)
