"""The workspace's Delta tables."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
from deltalake import DeltaTable, write_deltalake

# Delta's default drops the log, and so old table versions, after 30 days.
_KEEP_HISTORY = {"delta.enableExpiredLogCleanup": "false"}


@dataclass(frozen=True)
class Tables:
    root: Path

    def version(self, name: str) -> int | None:
        path = str(self.root / name)
        return DeltaTable(path).version() if DeltaTable.is_deltatable(path) else None

    def read(self, name: str, columns: list[str] | None = None, at: int | None = None, **equal: str) -> pd.DataFrame:
        """In no fixed order. Empty, with no columns, if nothing was ever written."""
        if self.version(name) is None:
            return pd.DataFrame()
        filters = [(column, "=", value) for column, value in equal.items()] or None
        table = DeltaTable(self.root / name, at).to_pyarrow_table(columns=columns, filters=filters, engine="datafusion")
        views = [
            field.with_type(pa.large_string()) if field.type == pa.string_view() else field for field in table.schema
        ]
        frame = table.cast(pa.schema(views)).to_pandas(date_as_object=False)
        return frame.astype(dict.fromkeys(frame.select_dtypes("datetime64").columns, "datetime64[s]"))

    def append(self, name: str, rows: pd.DataFrame) -> None:
        write_deltalake(self.root / name, _arrow(rows), mode="append", schema_mode="merge", configuration=_KEEP_HISTORY)

    def replace(self, name: str, rows: pd.DataFrame) -> None:
        write_deltalake(
            self.root / name, _arrow(rows), mode="overwrite", schema_mode="overwrite", configuration=_KEEP_HISTORY
        )

    def put(self, name: str, rows: pd.DataFrame, model_version: str) -> None:
        """Replace one model version's rows, so that doing it again changes nothing."""
        write_deltalake(
            self.root / name,
            _arrow(rows.assign(model_version=pd.Series(model_version, rows.index, "str"))),
            mode="overwrite",
            predicate=f"model_version = '{model_version}'",
            partition_by=["model_version"],
            schema_mode="merge",
            configuration=_KEEP_HISTORY,
        )


def _arrow(rows: pd.DataFrame) -> pa.Table:
    """With every type spelt out: Delta cannot later store text in a column that began as all nulls."""
    kinds = {"f": pa.float64(), "i": pa.int64(), "b": pa.bool_(), "M": pa.date32(), "O": pa.string()}
    return pa.table({name: pa.array(rows[name], from_pandas=True).cast(kinds[rows[name].dtype.kind]) for name in rows})
