"""What each kind of file must hold, as Great Expectations suites."""

from dataclasses import dataclass, replace
from typing import Any

import great_expectations.expectations as gxe
import pandas as pd

from revalue.fields import AGE_FIELDS, BATTERY, BATTERY_SERIES, MARKET, Field
from revalue.model.cars import age_at
from revalue.reading.delivery import Delivery

_REQUIRED = {
    ("vehicle", "sales"): ("price", "date", "mileage_km"),
    ("vehicle", "market"): ("date", "series", "value"),
    ("battery", "sales"): ("price", "health"),
}
MAX_CYCLES_AN_HOUR = 2
DATE_GRACE = pd.Timedelta(days=31)


@dataclass(frozen=True)
class Rule:
    expectation: Any
    fields: tuple[str, ...]  # whose values a failure's reason quotes
    reason: str
    rejects: bool = True  # or else only empties the value


def required(delivery: Delivery) -> tuple[str, ...]:
    return _REQUIRED[delivery.asset, delivery.table]


def value_rules(delivery: Delivery) -> list[Rule]:
    """Each value by itself. Any impossible factor sets a pack aside, since each of them is a part of its price."""
    needed, rows = required(delivery), delivery.rows
    rules = [Rule(gxe.ExpectColumnValuesToNotBeNull(column=name), (name,), f"no readable {name}") for name in needed]
    if delivery.table == "sales":
        present = [field for field in delivery.fields.values() if field.bounded and rows[field.name].notna().any()]
        rules += [_in_range(field, field.name in needed or delivery.asset == "battery") for field in present]
    latest = (pd.Timestamp.today() + DATE_GRACE).to_pydatetime()
    future = gxe.ExpectColumnValuesToBeBetween(column="date", max_value=latest)
    return [*rules, Rule(future, ("date",), "date is in the future")]


def derived_rules(delivery: Delivery, rows: pd.DataFrame) -> tuple[pd.DataFrame, list[Rule]]:
    """Rules on what several columns say together, with the table that they run on."""
    if delivery.table == "market":
        return _series_rules(rows)
    return _age_rules(rows) if delivery.asset == "vehicle" else _cycle_rules(rows)


def _series_rules(rows: pd.DataFrame) -> tuple[pd.DataFrame, list[Rule]]:
    """A battery factor's series has that factor's range: a price index may be negative."""
    names = rows["series"].where(rows["series"].isin(BATTERY_SERIES), "value")
    table = pd.DataFrame({name: rows["value"].where(names == name) for name in names.unique()})
    return table, [replace(_in_range((MARKET | BATTERY)[name], True), fields=("value",)) for name in table]


def _cycle_rules(rows: pd.DataFrame) -> tuple[pd.DataFrame, list[Rule]]:
    possible = gxe.ExpectColumnValuesToBeBetween(column="spare", min_value=0)
    spare = MAX_CYCLES_AN_HOUR * rows["service_hours"] - rows["cycles"]
    return spare.to_frame("spare"), [Rule(possible, ("cycles", "service_hours"), "more cycles than its hours allow")]


def _age_rules(rows: pd.DataFrame) -> tuple[pd.DataFrame, list[Rule]]:
    """A car's age, from whichever of its sources survived `value_rules`."""
    known = gxe.ExpectColumnValuesToNotBeNull(column="age")
    # Dates that are only known to the month can be up to a month out of order.
    born = gxe.ExpectColumnValuesToBeBetween(column="age", min_value=-1)
    return pd.DataFrame({"age": age_at(rows)}, rows.index), [
        Rule(known, AGE_FIELDS, "no usable registered_on, age_months or model_year"),
        Rule(born, ("date", *AGE_FIELDS), "sold before it was registered or built"),
    ]


def _in_range(field: Field, rejects: bool) -> Rule:
    expectation = gxe.ExpectColumnValuesToBeBetween(column=field.name, min_value=field.low, max_value=field.high)
    return Rule(expectation, (field.name,), f"{field.name} is outside {field.range_text}", rejects)
