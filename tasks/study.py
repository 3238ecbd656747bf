"""The stages of a study."""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from prefect import task
from prefect.runtime import flow_run

from revalue.errors import InputError
from revalue.expectations.validation import validate
from revalue.fields import VEHICLE
from revalue.health.windows import Window
from revalue.lab import benches, page, runner
from revalue.lab.options import Options
from revalue.lab.splits import describe
from revalue.lab.study import Bench, Findings, Study
from revalue.reading.delivery import Checked, read_sales
from revalue.reading.mapping import Mapping
from revalue.store.snapshot import take_snapshot
from revalue.store.workspace import Workspace
from revalue.tracking.tracker import Tracker
from revalue.valuation.request import parse_day

EXPERIMENT = "studies"
log = logging.getLogger(__name__)


@task(name="gather rows")
def gather(
    workspace: Workspace, study: Study, files: list[Path], mappings: list[Path], days: list[str], options: Options
) -> Bench:
    """Files are read and checked as for a retrain, but never stored."""
    shared = workspace.settings, options, workspace.home / "studies" / "cache"
    if study.read:
        return benches.ready(study, [benches.of_table(", ".join(map(str, files)), study.read(files), *shared)])
    described = zip(files, _each("--mapping", mappings, files), _each("--as-of", days, files), strict=True)
    checked = [_checked(workspace, *each) for each in described]
    groups = [[each] for each in checked] if study.two_markets else [checked] * bool(checked)
    markets = [benches.of_files(group, *shared) for group in groups]
    if len(markets) < 1 + study.two_markets and (
        not study.two_markets or workspace.tables.version("batches") is not None
    ):
        markets.append(_stored(workspace, options, shared[-1]))
    return benches.ready(study, markets)


@task(name="fold")
def contend(study: Study, bench: Bench, windows: list[Window], fold: int) -> runner.Timed:
    return runner.run_fold(study, bench, windows, fold)


@task
def judge(bench: Bench, windows: list[Window], folds: list[runner.Timed]) -> Findings:
    return runner.judge(bench, windows, folds)


@task(name="report and log to MLflow")
def record(workspace: Workspace, name: str, study: Study, findings: Findings) -> tuple[str, Path, dict[str, str]]:
    """Gives the parent run's id, the report, and the address of each model that was logged."""
    log.info("Drawing the report, and logging to MLflow")
    tracker, bench, shown, models = Tracker(workspace), findings.bench, page.exhibits(study, findings), {}
    params = bench.options.model_dump() | bench.context.settings.model_dump(include={"scope", "training"})
    params |= {"study": name, "data": bench.origin, "split": describe(findings.windows)}
    with tracker.run(EXPERIMENT, name, params, prefect_flow_run=str(flow_run.id)) as run:
        report = workspace.home / "studies" / run.id / "report.html"
        report.parent.mkdir(parents=True)
        report.write_text(page.render(name, study, findings, shown, run.id), encoding="utf-8")
        run.log_files([report])
        for exhibit in shown:
            if isinstance(exhibit.content, pd.DataFrame):
                run.log_table(exhibit.title.lower().replace(" ", "_"), exhibit.content)
        for contender, result in findings.results.items():
            own = {"study": name, "contender": contender}
            with tracker.run(EXPERIMENT, contender, own) as child, TemporaryDirectory() as scratch:
                if hasattr(result.model, "save"):
                    result.model.save(Path(scratch, "model"))
                    models[contender] = child.log_model(Path(scratch, "model"), code="network.py", extra="neural")
                child.log_metrics(result.metrics)
    return run.id, report, models


def _each(option: str, given: list, files: list[Path]) -> list:
    if len(given) > len(files) or 1 < len(given) < len(files):
        raise InputError(f"{option} describes files. Give it once for them all, or once for each.")
    return given if len(given) > 1 else (given or [None]) * len(files)


def _checked(workspace: Workspace, file: Path, mapping: Path | None, day: str | None) -> Checked:
    log.info("Reading %s", file)
    columns = Mapping.from_toml(mapping) if mapping else Mapping()
    return validate(read_sales(file, columns, parse_day(day) if day else None, Mapping()), workspace.settings.ingest)


def _stored(workspace: Workspace, options: Options, cache: Path) -> Bench:
    snapshot = take_snapshot(workspace.tables, workspace.settings)
    rows = snapshot.sales[[*VEHICLE, *snapshot.context.market.features.names]]
    return Bench("the stored sales", rows, snapshot.context, options, cache, rows[[]])
