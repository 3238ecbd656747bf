"""Make a past version again, from the table versions, settings and seed in its record."""

from dataclasses import dataclass, replace
from pathlib import Path

from revalue.errors import RevalueError
from revalue.flows.training import train_candidate
from revalue.flows.watching import watched
from revalue.store.snapshot import take_snapshot
from revalue.store.workspace import Workspace
from revalue.tasks.publish import alias_champion
from revalue.valuation.publication import publication


@dataclass(frozen=True)
class Rebuilt:
    version: str
    values: int  # how many published values were compared
    restored: bool


@watched
def rebuild(home: Path, version: str) -> Rebuilt:
    workspace = Workspace.at(home)
    versions = workspace.versions
    with workspace.writing():
        record = versions.record(versions.resolve(version))
        snapshot = take_snapshot(replace(workspace.tables, pinned=record.tables), record.settings)
        built = train_candidate(workspace, snapshot, record.version)
        screening, published = built.cleansed.screening, versions.table(record.version, "values")["value"]
        values = publication(built.model, screening.cars.take(~screening.flagged), None)["values"]["value"]
        if values.tolist() != published.tolist():
            raise RevalueError(
                f"The rebuilt {record.version} does not give its published values, so nothing was changed. "
                "Rebuild it with the release and the library versions that made it."
            )
        if restored := bool(versions.damage(record.version)):
            draft = versions.new_draft() / "model"
            built.model.save(draft)
            versions.restore(record.version, draft)
            alias_champion(workspace)
    return Rebuilt(record.version, len(values), restored)
