"""Make a past version again, from the table versions, settings and seed in its record."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from revalue.errors import RevalueError
from revalue.fields import Asset
from revalue.flows import battery
from revalue.flows.training import train_candidate
from revalue.flows.watching import watched
from revalue.model.published import Model
from revalue.store.snapshot import take_snapshot
from revalue.store.versions import Record
from revalue.store.workspace import Workspace
from revalue.tasks.publish import alias_champion
from revalue.valuation.publication import publication


@dataclass(frozen=True)
class Rebuilt:
    version: str
    values: int  # how many published values were compared
    restored: bool


def _vehicle_model(workspace: Workspace, record: Record) -> tuple[Model, pd.Series]:
    snapshot = take_snapshot(replace(workspace.tables, pinned=record.tables), record.settings)
    built = train_candidate(workspace, snapshot, record.version)
    screening = built.cleansed.screening
    return built.model, publication(built.model, screening.cars.take(~screening.flagged), None)["values"]["value"]


@watched
def rebuild(home: Path, version: str, asset: Asset = "vehicle") -> Rebuilt:
    workspace = Workspace.at(home, asset)
    versions = workspace.versions
    with workspace.writing():
        record = versions.record(versions.resolve(version))
        model, values = (battery.rebuilt if asset == "battery" else _vehicle_model)(workspace, record)
        published = versions.table(record.version, "values")["value"]
        if not np.array_equal(values, published, equal_nan=True):
            raise RevalueError(
                f"The rebuilt {record.version} does not give its published values, so nothing was changed. "
                "Rebuild it with the release and the library versions that made it."
            )
        if restored := bool(versions.damage(record.version)):
            draft = versions.new_draft() / "model"
            model.save(draft)
            versions.restore(record.version, draft)
            alias_champion(workspace)
    return Rebuilt(record.version, len(values), restored)
