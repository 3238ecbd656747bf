"""Write a version's files: the model, its tables, its plots and its report."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from prefect import task

from revalue.health.checks import Check
from revalue.health.drift import input_drift
from revalue.health.gate import Evidence
from revalue.model.limits import limits
from revalue.report.page import Contents, render
from revalue.report.plots import model_plots
from revalue.store.ledger import Ledger
from revalue.store.versions import Record, live_errors
from revalue.store.workspace import Workspace
from revalue.tasks.cleanse import Cleansed
from revalue.valuation.publication import publication

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Draft:
    folder: Path
    record: Record


@task
def report(workspace: Workspace, evidence: Evidence, checks: list[Check], cleansed: Cleansed) -> Draft:
    log.info("Writing the model, its price database and its report")
    model, snapshot, tested = evidence.model, cleansed.snapshot, evidence.backtest
    known_limits = limits(model.pricer, tested.trial.window.by_time)
    record = snapshot.record(
        model.version, evidence.sales, cleansed.left_out, evidence.choice.winner, tested.metrics, checks, known_limits
    )
    drift = input_drift(evidence.sales, tuple(model.pricer.schema.features))
    record = record.model_copy(update={"live_error": evidence.live_error, "drift": drift})
    sold = cleansed.screening.cars.take(~cleansed.screening.flagged)
    tables = publication(model, sold, evidence.live.model if evidence.live else None)
    tables["left_out"] = snapshot.keyed(cleansed.left_out)
    folder = write_draft(workspace, model.save, tables, model_plots(model, tested.scores))
    batches = list(Ledger.read(workspace.tables).batches.values())
    errors, plots = live_errors([*workspace.versions.records, record]), sorted(folder.glob("*.png"))
    contents = Contents(record, evidence, batches, cleansed.left_out, tables["movers"], errors, plots)
    (folder / "report.html").write_text(render(contents), encoding="utf-8")
    return Draft(folder, record)


def write_draft(
    workspace: Workspace, save_model: Callable[[Path], None], tables: dict[str, pd.DataFrame], plots: dict[str, Figure]
) -> Path:
    folder = workspace.versions.new_draft()
    save_model(folder / "model")
    for name, table in tables.items():
        table.to_parquet(folder / f"{name}.parquet", index=False)
    for name, figure in plots.items():
        figure.savefig(folder / f"{name}.png")
    return folder
