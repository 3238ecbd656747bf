"""Log runs to MLflow."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from prefect import task

from revalue.health.gate import Evidence
from revalue.health.metrics import by_segment, metrics
from revalue.model.published import Model
from revalue.report.plots import error_plot, horizon_plot
from revalue.settings import Settings
from revalue.store.snapshot import Snapshot
from revalue.store.versions import Record
from revalue.store.workspace import Workspace
from revalue.tasks.report import Draft
from revalue.tracking.tracker import Tracker

log = logging.getLogger(__name__)


def _params(settings: Settings, tables: dict[str, int]) -> dict[str, object]:
    return settings.model_dump(include={"scope", "training", "gate"}) | {"table": tables}


def _drift(record: Record) -> dict[str, float]:
    live = record.live_error.model_dump(exclude={"version", "month"}) if record.live_error else {}
    inputs = {"drift/" + re.sub(r"\W+", "_", drift.input)[:200]: drift.psi for drift in record.drift}
    return inputs | {f"live/{name}": figure for name, figure in live.items()}


@contextmanager
def version_run(
    workspace: Workspace, experiment: str, draft: Draft, params: dict[str, object], segments: pd.DataFrame
) -> Iterator[Record]:
    """Logs a version of either asset, and yields its record with MLflow's ids. Runs opened inside are its children."""
    log.info("Logging to MLflow")
    record = draft.record
    tags = {"version": record.version, "gate": record.status}
    with Tracker(workspace).run(experiment, record.version, params | {"winner": record.winner}, **tags) as run:
        model_uri = run.log_model(draft.folder / "model")
        checked = {f"check/{check.name}": check.value for check in record.checks if check.value is not None}
        run.log_metrics(record.metrics | checked | _drift(record))
        run.log_table("segments", segments)
        run.log_table("checks", pd.DataFrame(check.model_dump() for check in record.checks))
        run.log_files([draft.folder / "report.html", *draft.folder.glob("*.png")])
        yield record.model_copy(update={"run_id": run.id, "model_uri": model_uri})


@task(name="log to MLflow", retries=2, retry_delay_seconds=2)
def log_retrain(workspace: Workspace, draft: Draft, evidence: Evidence) -> Record:
    tracker, choice = Tracker(workspace), evidence.choice
    params = _params(draft.record.settings, draft.record.tables)
    with version_run(workspace, "retrain", draft, params, by_segment(evidence.backtest.scores)) as record:
        for name, trial in choice.trials.items():
            with (
                tracker.run("retrain", name, params | {"candidate": name}) as child,
                TemporaryDirectory() as scratch,
            ):
                candidate = Model(
                    f"{record.version}-{name}", trial.pricer, choice.ranges, evidence.model.comparables[:0]
                )
                candidate.save(Path(scratch, "model"))
                child.log_model(Path(scratch, "model"))
                child.log_metrics(metrics(trial.scores))
                error_plot(trial.scores).savefig(Path(scratch, "errors.png"))
                child.log_files([Path(scratch, "errors.png")])
    return record


@task(name="log to MLflow", retries=2, retry_delay_seconds=2)
def log_replay(workspace: Workspace, snapshot: Snapshot, origins: list[str], summary: pd.DataFrame) -> str:
    params = _params(snapshot.context.settings, snapshot.tables) | {"origins": " ".join(origins)}
    with Tracker(workspace).run("backtest", "replay", params) as run, TemporaryDirectory() as scratch:
        for horizon, row in summary[summary["horizon"].str.isdigit()].set_index("horizon").iterrows():
            run.log_metrics(row.drop(["by", "group"]).dropna().to_dict(), step=int(horizon))
        run.log_table("segments", summary)
        horizon_plot(summary).savefig(Path(scratch, "horizons.png"))
        run.log_files([Path(scratch, "horizons.png")])
    return run.id


@task(name="log to MLflow", retries=2, retry_delay_seconds=2)
def log_gate_replay(workspace: Workspace, snapshot: Snapshot, months: pd.DataFrame) -> str:
    with Tracker(workspace).run("backtest", "gate", _params(snapshot.context.settings, snapshot.tables)) as run:
        for step, row in months.assign(passed=months["gate"].eq("passed") * 1.0).select_dtypes("number").iterrows():
            run.log_metrics(row.dropna().to_dict(), step)
        run.log_table("months", months)
    return run.id
