"""What people lay over the model: scenarios, and the pricing committee's adjustments."""

from datetime import date
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from revalue.errors import InputError
from revalue.model.cars import Cars
from revalue.model.outlook import MIN_SERIES_MONTHS
from revalue.model.pricer import Pricer
from revalue.model.schema import Schema, is_any_of
from revalue.reading.text import fold
from revalue.settings.scenarios import Scenario
from revalue.settings.strict import Strict


class Adjustment(Strict):
    change: float = Field(ge=-0.5, le=0.5)
    where: dict[str, str] = {}
    starts: date
    ends: date | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.ends and self.ends < self.starts:
            raise ValueError("the adjustment ends before it starts")
        return self


def check_segment(where: dict[str, str], schema: Schema, owner: str) -> None:
    """A misspelt segment would match no car, and so silently change nothing."""
    for name, text in where.items():
        if not schema.has(name):
            known = ", ".join(filter(schema.has, schema.levels))
            raise InputError(f"{owner}: the model knows no '{name}' to select by. Use one of: {known}.")
        if fold(text) not in schema.codes[name]:
            known = ", ".join(filter(None, schema.levels[name][:30]))
            raise InputError(f"{owner}: no sale has {name} '{text}'. Use one of: {known}.")


def _in_segment(where: dict[str, str], rows: pd.DataFrame, cars: Cars, schema: Schema) -> np.ndarray:
    inside = np.ones(len(rows), bool)
    for name, text in where.items():
        code = schema.codes.get(name, {}).get(fold(text))
        # By code where possible, since a row that names no fuel has its model's by now.
        inside &= (
            is_any_of(rows.get(name, pd.Series(index=rows.index)), (text,)) if code is None else cars[name] == code
        )
    return inside


def scenario_shift(name: str, scenario: Scenario, rows: pd.DataFrame, cars: Cars, pricer: Pricer) -> np.ndarray:
    """The change in log value at each row's `term_months`."""
    shift, elasticities = np.zeros(len(rows)), pricer.outlook.elasticities | {"index": 1.0}
    for move in scenario.moves:
        check_segment(move.where, pricer.schema, f"Scenario '{name}'")
        if move.series not in elasticities:
            raise InputError(
                f"Scenario '{name}' moves the series '{move.series}', of which the model has under "
                f"{MIN_SERIES_MONTHS} months. Load more with `revalue ingest --market` and retrain, "
                f"or move one of: {', '.join(elasticities)}."
            )
        months, changes = zip(*sorted(({0: 0.0} | move.path).items()), strict=True)
        change = np.interp(rows["term_months"], months, changes)
        shift += elasticities[move.series] * np.log1p(change) * _in_segment(move.where, rows, cars, pricer.schema)
    return shift


def adjustment_share(
    adjustments: list[Adjustment], quoted_on: np.ndarray, rows: pd.DataFrame, cars: Cars, schema: Schema
) -> np.ndarray:
    share = np.zeros(len(rows))
    for each in adjustments:
        in_force = (np.datetime64(each.starts) <= quoted_on) & (quoted_on <= np.datetime64(each.ends or date.max))
        share += each.change * (in_force & _in_segment(each.where, rows, cars, schema))
    return np.maximum(share, -1)
