"""The stages of the battery model's training."""

import logging

from prefect import task

from revalue.battery import training
from revalue.battery.gate import Evidence, judge
from revalue.battery.model import PackModel
from revalue.battery.packs import TYPE
from revalue.battery.training import Candidate, Choice, Sales
from revalue.fields import BATTERY_SERIES
from revalue.health.checks import Check
from revalue.health.drift import input_drift
from revalue.health.metrics import by_segment, metrics
from revalue.report.batteries import battery_plots, factor_table
from revalue.store.snapshot import Snapshot
from revalue.store.versions import Record
from revalue.store.workspace import Workspace
from revalue.tasks.gate import enforce, live_model
from revalue.tasks.report import Draft, write_draft
from revalue.tasks.track import version_run
from revalue.tracking.tracker import EXPERIMENTS, Tracker

log = logging.getLogger(__name__)


@task(name="prepare packs")
def prepare(snapshot: Snapshot) -> Sales:
    sales = Sales.of(snapshot.sales, snapshot.context)
    log.info("%s packs, and %s duplicates", f"{len(sales.packs):,}", f"{len(sales.duplicates):,}")
    for economy in sales.economies:
        log.info("%s", economy)
    return sales


@task(name="fit contenders")
def fit_contenders(sales: Sales) -> Choice:
    return training.compare(sales)


@task(name="back-test and fit")
def fit_winner(sales: Sales, choice: Choice, version: str) -> Candidate:
    log.info("Back-testing %s on %s, then fitting it to all packs", choice.winner, sales.window)
    return training.finish(sales, choice, version)


@task(name="health gate")
def health_gate(workspace: Workspace, snapshot: Snapshot, new: Candidate) -> tuple[Evidence, list[Check], list[str]]:
    log.info("Running the health checks")
    evidence = Evidence(new, live_model(workspace, PackModel.load), snapshot.vouched)
    checks, blames = judge(evidence)
    return evidence, checks, enforce(workspace, checks, blames)


@task
def report(workspace: Workspace, snapshot: Snapshot, evidence: Evidence, checks: list[Check]) -> Draft:
    log.info("Writing the model and its report")
    new = evidence.candidate
    model, choice, packs = new.model, new.choice, new.sales.packs
    record = snapshot.record(model.version, packs, new.left_out, choice.winner, new.tested.metrics, checks, new.limits)
    # A month's market factors are all alike, so they would always seem to have drifted.
    drift = input_drift(packs.drop(columns=list(BATTERY_SERIES)), (TYPE, *model.pricer.trend.factors.names))
    record = record.model_copy(update={"live_error": evidence.live_error, "drift": drift})
    tables = {"left_out": snapshot.keyed(new.left_out), "contenders": choice.table, "values": new.sample_values}
    facts = {
        "scores": new.tested.scores,
        "candidates": choice.table,
        "left_out": new.left_out,
        "market": model.facts.market,
        "window": new.sales.window,
        "choosing": choice.window,
        "factors": factor_table(model),
    }
    return write_draft(workspace, record, model.save, tables, battery_plots(new), "battery.html", facts)


@task(name="log to MLflow", retries=2, retry_delay_seconds=2)
def log_training(workspace: Workspace, draft: Draft, new: Candidate) -> Record:
    settings, experiment = draft.record.settings, EXPERIMENTS[workspace.asset]
    params = {"battery": settings.battery.in_force.model_dump(), "seed": settings.training.seed}
    own = params | {"gate": settings.gate.model_dump(), "table": draft.record.tables}
    with version_run(workspace, experiment, draft, own, by_segment(new.tested.scores)) as record:
        for name, trial in new.choice.trials.items():
            tuning = trial.fitted.tuning
            found = {"C": tuning.c, "sigma": tuning.sigma} if tuning else {}
            with Tracker(workspace).run(experiment, name, params | found | {"candidate": name}) as child:
                child.log_metrics(metrics(trial.scores) | {"seconds": trial.seconds})
                for step, score in enumerate(tuning.curve if tuning else []):
                    child.log_metrics({"cv_r2": score}, step)
    return record
