"""Sales and market series are only ever appended to, so that withdrawing a batch brings back what it replaced."""

import io
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.json

from revalue.reading.mapping import Features
from revalue.store.ledger import Ledger
from revalue.store.tables import Tables

_BOOKKEEPING = ["key", "content", "batch", "sequence"]


def counted(
    tables: Tables, ledger: Ledger, table: str, columns: list[str] | None = None, withdrawn: bool = False, **equal: Any
) -> pd.DataFrame:
    """Every row that still counts, corrected ones included, oldest first. `withdrawn` adds those taken out singly."""
    columns = columns and list(dict.fromkeys([*columns, "date", "row", *_BOOKKEEPING]))
    rows = tables.read(f"{table}_history", columns, **equal)
    if rows.empty:
        return rows
    kept = ledger.counted(rows) & (withdrawn | ~rows["key"].isin(list(ledger.withdrawn_rows)))
    order = np.lexsort(rows[["key", "row", "sequence"]].to_numpy(np.int64).T)
    return rows.take(order[np.asarray(kept)[order]])


def current(rows: pd.DataFrame) -> pd.DataFrame:
    return rows if rows.empty else rows.drop_duplicates("key", keep="last").reset_index(drop=True)


def packed(others: pd.DataFrame) -> list[str] | str:
    """Columns of text as one, `other`, so that any header can be stored."""
    return others.to_json(orient="records", lines=True).split("\n")[:-1] if others.shape[1] else "{}"


def other_columns(rows: pd.DataFrame, names: tuple[str, ...] | None = None) -> pd.DataFrame:
    """The columns that are no named field, as text."""
    lines, blocks = "\n".join(rows["other"].to_numpy()).encode(), pyarrow.json.ReadOptions(block_size=1 << 24)
    # Left to itself, Arrow would turn text that looks like a date into one.
    schema = pa.schema(
        dict.fromkeys(names or pyarrow.json.read_json(io.BytesIO(lines), blocks).column_names, pa.string())
    )
    options = pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore")
    table = pyarrow.json.read_json(io.BytesIO(lines), blocks, options)
    return pd.DataFrame({name: table[name].to_pandas().array for name in table.column_names}, rows.index)


def with_features(sales: pd.DataFrame, features: Features) -> pd.DataFrame:
    found = other_columns(sales, features.names) if features.names else pd.DataFrame(index=sales.index)
    numbers = {name: pd.to_numeric(found[name], errors="coerce").astype(float) for name in features.numeric}
    return pd.concat([sales.drop(columns="other"), found.assign(**numbers)], axis=1)
