"""Train the battery model, check it and publish it."""

from functools import partial
from pathlib import Path

import pandas as pd

from revalue.battery.model import PackModel
from revalue.battery.training import Candidate
from revalue.flows.ingest import load_files
from revalue.flows.retrain import Made, Outcome, renew
from revalue.flows.watching import watched
from revalue.settings.training import Recipe
from revalue.store.snapshot import Snapshot, take_battery_snapshot
from revalue.store.versions import Record
from revalue.store.workspace import Workspace
from revalue.tasks.battery import fit_contenders, fit_winner, health_gate, log_training, prepare, report


def train_packs(snapshot: Snapshot, version: str) -> Candidate:
    sales = prepare(snapshot)
    return fit_winner(sales, fit_contenders(sales), version)


def rebuilt(workspace: Workspace, record: Record) -> tuple[PackModel, pd.Series]:
    """A past version made again, with the values to hold against those that it kept."""
    new = train_packs(take_battery_snapshot(workspace, record.settings, record.tables), record.version)
    return new.model, new.sample_values["value"]


def _make_version(workspace: Workspace, snapshot: Snapshot) -> Made:
    new = train_packs(snapshot, workspace.versions.next_name)
    evidence, checks, quarantined = health_gate(workspace, snapshot, new)
    draft = report(workspace, snapshot, evidence, checks)
    return draft, log_training(workspace, draft, new), quarantined


@watched
def train_batteries(
    home: Path,
    files: list[Path],
    mapping: Path | None = None,
    as_of: str | None = None,
    recipe: Recipe | None = None,
) -> Outcome:
    workspace = Workspace.at(home, "battery")
    return renew(workspace, partial(load_files, workspace, files, mapping, as_of), recipe, _make_version)
