"""Open a workspace's model from Python."""

from pathlib import Path

from revalue.store.adjustments import read_adjustments
from revalue.store.workspace import Workspace
from revalue.valuation.valuer import Valuer


def load(home: str | Path | None = None, version: str | None = None) -> Valuer:
    """The live model, or the version named. `home` defaults to REVALUE_HOME, else ./revalue-home."""
    workspace = Workspace.at(home)
    model = workspace.versions.model(workspace.versions.resolve(version))
    return Valuer(model, workspace.settings, read_adjustments(workspace.tables))
