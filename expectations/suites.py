"""What each kind of file must hold, as Great Expectations suites."""

from dataclasses import dataclass
from typing import Any

import great_expectations.expectations as gxe
import pandas as pd

from revalue.fields import AGE_FIELDS, Field
from revalue.model.cars import age_at
from revalue.reading.delivery import Delivery

REQUIRED = {"sales": ("price", "date", "mileage_km"), "market": ("date", "series", "value")}
DATE_GRACE = pd.Timedelta(days=31)


@dataclass(frozen=True)
class Rule:
    expectation: Any
    fields: tuple[str, ...]  # whose values a failure's reason quotes
    reason: str
    rejects: bool = True  # or else only empties the value


def value_rules(delivery: Delivery) -> list[Rule]:
    """Each value by itself."""
    required = REQUIRED[delivery.table]
    rules = [Rule(gxe.ExpectColumnValuesToNotBeNull(column=name), (name,), f"no readable {name}") for name in required]
    present = [field for field in delivery.fields.values() if field.bounded and delivery.rows[field.name].notna().any()]
    rules += [_in_range(field, field.name in required) for field in present]
    latest = (pd.Timestamp.today() + DATE_GRACE).to_pydatetime()
    future = gxe.ExpectColumnValuesToBeBetween(column="date", max_value=latest)
    return [*rules, Rule(future, ("date",), "date is in the future")]


def age_rules(rows: pd.DataFrame) -> tuple[pd.DataFrame, list[Rule]]:
    """A car's age, from whichever of its sources survived `value_rules`."""
    known = gxe.ExpectColumnValuesToNotBeNull(column="age")
    # Dates that are only known to the month can be up to a month out of order.
    born = gxe.ExpectColumnValuesToBeBetween(column="age", min_value=-1)
    return pd.DataFrame({"age": age_at(rows)}, rows.index), [
        Rule(known, AGE_FIELDS, "no usable registered_on, age_months or model_year"),
        Rule(born, ("date", *AGE_FIELDS), "sold before it was registered or built"),
    ]


def _in_range(field: Field, required: bool) -> Rule:
    expectation = gxe.ExpectColumnValuesToBeBetween(column=field.name, min_value=field.low, max_value=field.high)
    return Rule(expectation, (field.name,), f"{field.name} is outside {field.range_text}", required)
