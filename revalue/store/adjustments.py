"""The `adjustments` table: what the pricing committee has decided."""

import json

import pandas as pd

from revalue.store.ledger import Act
from revalue.store.tables import Tables
from revalue.valuation.overlays import Adjustment


def record_adjustment(tables: Tables, adjustment: Adjustment, signed: Act) -> None:
    row = adjustment.model_dump(mode="json") | {"where": json.dumps(adjustment.where, ensure_ascii=False)}
    tables.append("adjustments", pd.DataFrame([row | signed.model_dump()]))


def read_adjustments(tables: Tables) -> list[Adjustment]:
    rows = tables.read("adjustments", list(Adjustment.model_fields))
    rows = rows.astype(object).where(rows.notna(), None)
    return [Adjustment.model_validate(row | {"where": json.loads(row["where"])}) for row in rows.to_dict("records")]
