"""Any of the workspace's tables, as users see it."""

import pandas as pd

from revalue.errors import InputError
from revalue.fields import FIELDS, MARKET
from revalue.reading.rows import with_all_fields
from revalue.store.history import counted, current, other_columns
from revalue.store.ledger import Ledger
from revalue.store.listings import LISTING_TABLES, exported
from revalue.store.publishing import PUBLISHED_TABLES
from revalue.store.workspace import Workspace

BATTERY_TABLES = ("sales", "rejected", "batches")
TABLES = (*BATTERY_TABLES, "market", "adjustments", *LISTING_TABLES, *PUBLISHED_TABLES)


def export(workspace: Workspace, table: str, version: str | None = None) -> pd.DataFrame:
    known = TABLES if workspace.asset == "vehicle" else BATTERY_TABLES
    if table not in known:
        raise InputError(f"There is no {workspace.asset} table '{table}'. The tables are: {', '.join(known)}.")
    tables, versions = workspace.tables, workspace.versions
    if table in PUBLISHED_TABLES:
        ever_live = list(dict.fromkeys(change.version for change in versions.pointer.changes))
        names = ever_live if version == "all" and ever_live else [versions.resolve(version)]
        return pd.concat(versions.table(name, table).assign(model_version=name) for name in names)
    if table in LISTING_TABLES:
        return exported(tables, table)
    ledger = Ledger.read(tables)
    if table == "batches":
        return pd.DataFrame(
            [batch.model_dump() for batch in ledger.batches.values()],
            columns=None if ledger.events else ["batch"],
        )
    if table == "adjustments":
        rows = tables.read(table)
        return rows.sort_values("at") if len(rows) else pd.DataFrame(columns=["change"])
    if table == "rejected":
        return _expanded(
            _rejected(workspace, ledger), ["file", "row", "reason", "batch"], FIELDS[workspace.asset] | MARKET
        )
    rows = current(counted(tables, ledger, table))
    if len(rows):
        rows["file"] = rows["batch"].map({name: batch.file for name, batch in ledger.batches.items()})
    if table == "market":
        return _expanded(rows, ["file", "row", "batch"], MARKET)
    if len(rows) and (version or versions.live):
        rows["left_out"] = rows["key"].map(
            versions.table(versions.resolve(version), "left_out").set_index("key")["reason"]
        )
    return _expanded(rows, ["file", "row", "batch", "left_out"], FIELDS[workspace.asset])


def _rejected(workspace: Workspace, ledger: Ledger) -> pd.DataFrame:
    rows = workspace.tables.read("rejected")
    if rows.empty:
        return rows
    # A run that was killed may have left rows that no load committed, or written them twice.
    return (
        rows[rows["batch"].isin(ledger.batches)]
        .drop_duplicates(["batch", "row", "content"])
        .sort_values(["sequence", "row"])
    )


def _expanded(rows: pd.DataFrame, origin: list[str], fields: dict) -> pd.DataFrame:
    if rows.empty:
        return pd.DataFrame(columns=[*fields, *origin])
    named = with_all_fields(rows, fields)[list(fields)].dropna(axis=1, how="all")
    others = other_columns(rows).rename(columns=lambda name: f"input_{name}" if name in (*origin, *named) else name)
    return pd.concat([named, others, rows.reindex(columns=origin)], axis=1)
