"""Write a version's files: the model, its tables, its plots and its report."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from prefect import task

from revalue.health.checks import Check
from revalue.health.drift import input_drift
from revalue.health.gate import Evidence
from revalue.model.limits import limits
from revalue.report.page import page, vehicle_facts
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
    facts = vehicle_facts(evidence, tables["movers"]) | {"scores": tested.scores, "left_out": cleansed.left_out}
    return write_draft(workspace, record, model.save, tables, model_plots(model, tested.scores), "report.html", facts)


def write_draft(
    workspace: Workspace,
    record: Record,
    save_model: Callable[[Path], None],
    tables: dict[str, pd.DataFrame],
    plots: dict[str, Figure],
    template: str,
    facts: dict[str, Any],
) -> Draft:
    """For either asset. `facts` fill its report's template."""
    folder = workspace.versions.new_draft()
    save_model(folder / "model")
    for name, table in tables.items():
        table.to_parquet(folder / f"{name}.parquet", index=False)
    for name, figure in plots.items():
        figure.savefig(folder / f"{name}.png")
    batches, errors = Ledger.read(workspace.tables).batches.values(), live_errors([*workspace.versions.records, record])
    text = page(template, record, batches, sorted(folder.glob("*.png")), errors, **facts)
    (folder / "report.html").write_text(text, encoding="utf-8")
    return Draft(folder, record)
