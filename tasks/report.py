"""Write a version's files: the model, its tables, its plots and its report."""

import logging
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from prefect import task

from revalue.health.checks import Check, verdict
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
    folder, model, record = (
        workspace.versions.new_draft(),
        evidence.model,
        _record(evidence, checks, cleansed),
    )
    model.save(folder / "model")
    left_out = pd.DataFrame(
        {"key": cleansed.snapshot.sales["key"][cleansed.left_out.index], "reason": cleansed.left_out}
    )
    sold = cleansed.screening.cars.take(~cleansed.screening.flagged)
    tables = publication(model, sold, evidence.live.model if evidence.live else None) | {"left_out": left_out}
    for name, table in tables.items():
        table.to_parquet(folder / f"{name}.parquet", index=False)
    for name, figure in model_plots(model, evidence.backtest.scores).items():
        figure.savefig(folder / f"{name}.png")
    batches = list(Ledger.read(workspace.tables).batches.values())
    errors, plots = live_errors([*workspace.versions.records, record]), sorted(folder.glob("*.png"))
    contents = Contents(record, evidence, batches, cleansed.left_out, tables["movers"], errors, plots)
    (folder / "report.html").write_text(render(contents), encoding="utf-8")
    return Draft(folder, record)


def _record(evidence: Evidence, checks: list[Check], cleansed: Cleansed) -> Record:
    snapshot, sales = cleansed.snapshot, evidence.sales
    return Record(
        version=evidence.model.version,
        status=verdict(checks),
        fingerprint=snapshot.fingerprint,
        tables=snapshot.tables,
        batches=sorted(snapshot.sales["batch"].unique()),
        settings=snapshot.context.settings,
        sales=len(snapshot.sales) - len(cleansed.left_out),
        first_sale=f"{sales['date'].min():%Y-%m-%d}",
        last_sale=f"{sales['date'].max():%Y-%m-%d}",
        winner=evidence.choice.winner,
        metrics=evidence.backtest.metrics,
        checks=checks,
        live_error=evidence.live_error,
        drift=input_drift(sales, tuple(evidence.model.pricer.schema.features)),
        limits=limits(evidence.model.pricer, evidence.backtest.trial.window.by_time),
    )
