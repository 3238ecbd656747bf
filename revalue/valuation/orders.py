"""An order to value a file, which one process can write down and another fill."""

import json
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from revalue.defaults import DEFAULT_SELLING_COST, DEFAULT_TAIL_LEVEL, DEFAULT_TERM_MONTHS
from revalue.disk import write_text
from revalue.fields import NAMES, Asset
from revalue.reading.writing import write_table
from revalue.settings.strict import Strict
from revalue.valuation.batches import Written

SHOWN_REASONS = 5
_SHOWN = ["id", *NAMES, "battery_type", "value", "value_low", "value_high", "adjusted_value", "valued_on", "note"]


class Order(Strict):
    kind: Literal["values", "forecasts", "book", "packs"]
    file: Path
    mapping: Path
    out: Path  # beside it go `progress`, and a lease book's `risk`
    as_of: str | None = None
    months: int = DEFAULT_TERM_MONTHS
    scenario: str = "base"

    @property
    def asset(self) -> Asset:
        return "battery" if self.kind == "packs" else "vehicle"


class Receipt(Strict):
    model_version: str
    rows: int
    valued: int
    not_valued: dict[str, int]
    warnings: list[str]
    first_rows: list[dict[str, Any]]
    risk: list[dict[str, Any]]
    selling_cost: float = DEFAULT_SELLING_COST
    tail_level: float = DEFAULT_TAIL_LEVEL


def fill(valuer: Any, order: Order) -> Receipt:
    def progress(done: int, total: int) -> None:
        write_text(order.out.with_name("progress"), f"{done} {total}")

    reading, risk = {"mapping": order.mapping, "as_of": order.as_of}, pd.DataFrame()
    chunked = reading | {"progress": progress}
    if order.kind == "book":
        book = valuer.portfolio(order.file, **reading)
        write_table(book.contracts, order.out)
        write_table(risk := book.summary, order.out.with_stem("risk"))
        written = Written().count(book.contracts)
    elif order.kind == "forecasts":
        written = valuer.forecast_file([order.file], order.out, months=order.months, scenario=order.scenario, **chunked)
    else:
        written = valuer.value_file([order.file], order.out, **chunked)
    head = written.head.loc[:, ~written.head.columns.duplicated()]
    return Receipt(
        model_version=valuer.model.version,
        rows=written.rows,
        valued=written.valued,
        not_valued=dict(written.reasons.most_common(SHOWN_REASONS)),
        warnings=[warning.removeprefix(f"{order.file}: ") for warning in written.warnings],
        first_rows=json.loads(head.filter(_SHOWN).to_json(orient="records", date_format="iso")),
        risk=json.loads(risk.to_json(orient="records")),
    )
