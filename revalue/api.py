"""Open a workspace's model from Python."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, overload

import pandas as pd

from revalue.errors import InputError
from revalue.fields import FIELDS, Asset
from revalue.model.pricer import Pricer
from revalue.model.published import Model
from revalue.store.adjustments import read_adjustments
from revalue.store.workspace import Workspace
from revalue.valuation.request import Request
from revalue.valuation.valuer import Valuer

if TYPE_CHECKING:
    from revalue.battery.valuer import PackValuer

Home = str | Path | None


@overload
def load(home: Home = None, version: str | None = None, *, asset: Literal["vehicle"] = "vehicle") -> Valuer: ...
@overload
def load(home: Home = None, version: str | None = None, *, asset: Literal["battery"]) -> "PackValuer": ...
def load(home: Home = None, version: str | None = None, *, asset: Asset = "vehicle") -> "Valuer | PackValuer":
    """The live model, or the version named. `home` defaults to REVALUE_HOME, else ./revalue-home."""
    if asset not in FIELDS:
        raise InputError(f"There is no asset '{asset}'. The assets are: {', '.join(FIELDS)}.")
    workspace = Workspace.at(home, asset)
    name = workspace.versions.resolve(version)
    if asset == "battery":
        from revalue.battery.model import PackModel
        from revalue.battery.valuer import PackValuer
        from revalue.store.snapshot import battery_series

        # With today's market table, so that new metal prices count before the next training.
        model = replace(workspace.model(name, PackModel.load), series=battery_series(workspace))
        return PackValuer(model, workspace.settings.servers.dask)

    adjustments, packs = read_adjustments(workspace.tables), partial(_salvage, workspace.home)
    return Valuer(workspace.model(name, Model.load), workspace.settings, adjustments, packs)


def _salvage(home: Path, aged: Request, pricer: Pricer, level: float) -> pd.DataFrame:
    """The battery model is opened only when asked for, so that nothing amiss with it can stop other forecasts."""
    from revalue.battery.salvage import salvage

    return salvage(load(home, asset="battery"), Workspace.at(home).settings.battery.yearly_fade, aged, pricer, level)
