"""Everything that a training run reads from the workspace, at one moment."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from revalue import neural
from revalue.errors import InputError
from revalue.fields import BATTERY_SERIES, Asset
from revalue.health.checks import Check, verdict
from revalue.model.series import no_series
from revalue.settings import Settings
from revalue.settings.battery import Battery
from revalue.settings.training import Gate
from revalue.store.history import counted, current, with_features
from revalue.store.ledger import Ledger
from revalue.store.tables import Tables
from revalue.store.versions import Record
from revalue.store.workspace import Workspace
from revalue.training import Context


@dataclass(frozen=True)
class Snapshot:
    sales: pd.DataFrame
    context: Context
    ledger: Ledger
    tables: dict[str, int]
    fingerprint: str

    @property
    def vouched(self) -> set[str]:
        """Batches that a person put back, which the gate does not blame again."""
        return {name for name, batch in self.ledger.batches.items() if batch.state == "reinstated"}

    def keyed(self, left_out: pd.Series) -> pd.DataFrame:
        """Reasons by a sale's index, as the table that a version keeps."""
        return pd.DataFrame({"key": self.sales["key"][left_out.index], "reason": left_out})

    def record(
        self,
        version: str,
        in_scope: pd.DataFrame,
        left_out: pd.Series,
        winner: str,
        metrics: dict[str, float],
        checks: list[Check],
        limits: list[str],
    ) -> Record:
        first, last = in_scope["date"].agg(["min", "max"]).dt.strftime("%Y-%m-%d").fillna("")
        return Record(
            version=version,
            status=verdict(checks),
            fingerprint=self.fingerprint,
            tables=self.tables,
            batches=sorted(self.sales["batch"].unique()),
            settings=self.context.settings,
            sales=len(self.sales) - len(left_out),
            first_sale=first,
            last_sale=last,
            winner=winner,
            metrics=metrics,
            checks=checks,
            limits=limits,
        )


def market_series(tables: Tables, ledger: Ledger, asset: Asset) -> pd.DataFrame:
    """The workspace has one market table, and a series' name says which asset it is for."""
    series = current(counted(tables, ledger, "market"))
    return no_series() if series.empty else series[series["series"].isin(BATTERY_SERIES) == (asset == "battery")]


def battery_series(workspace: Workspace) -> pd.DataFrame:
    tables = replace(workspace, asset="vehicle").tables
    return market_series(tables, Ledger.read(tables), "battery")


def take_snapshot(tables: Tables, settings: Settings) -> Snapshot:
    ledger = Ledger.read(tables)
    recipe = settings.model_dump_json(include={"scope", "training", "gate"})
    return _snapshot(tables, ledger, market_series(tables, ledger, "vehicle"), settings, recipe)


def take_battery_snapshot(workspace: Workspace, settings: Settings, pinned: dict[str, int] | None = None) -> Snapshot:
    """`pinned` is a record's table versions. Those of the market table, which vehicles share, start with `market/`."""
    theirs = pinned and {name.removeprefix("market/"): at for name, at in pinned.items() if name.startswith("market/")}
    own = replace(workspace.tables, pinned=pinned)
    shared = replace(replace(workspace, asset="vehicle").tables, pinned=theirs)
    used = {"battery": {*Battery.model_fields} - {"yearly_fade"}, "training": {"seed"}, "gate": {*Gate.model_fields}}
    recipe = f"{settings.model_dump_json(include=used)} {neural.available()}"
    snapshot = _snapshot(own, Ledger.read(own), market_series(shared, Ledger.read(shared), "battery"), settings, recipe)
    read = {f"market/{name}": at for name, at in _versions(shared).items() if name != "sales_history"}
    return replace(snapshot, tables=snapshot.tables | read)


def _versions(tables: Tables) -> dict[str, int]:
    versions = {name: tables.version(name) for name in ("batches", "sales_history", "market_history")}
    return {name: version for name, version in versions.items() if version is not None}


def _snapshot(tables: Tables, ledger: Ledger, series: pd.DataFrame, settings: Settings, recipe: str) -> Snapshot:
    """`recipe` is all that shapes the model besides the data."""
    sales = current(counted(tables, ledger, "sales"))
    if sales.empty:
        raise InputError(
            "There are no sales to train on. Give a file, or see `revalue status` for withdrawn and quarantined ones."
        )
    market = ledger.market
    # Sorted by content, so that the model does not depend on the order in which files or rows came.
    sales = with_features(sales.sort_values(["date", "content"], ignore_index=True), market.features)
    digest = hashlib.sha256((market.model_dump_json() + recipe).encode())
    for rows in (sales, series):
        digest.update(np.sort(rows.get("content", [])).tobytes())
    reinstated = [batch.batch for batch in ledger.batches.values() if batch.state == "reinstated"]
    return Snapshot(
        sales,
        Context(market, series, settings),
        ledger,
        _versions(tables),
        " ".join([digest.hexdigest()[:16], *reinstated]),
    )
