"""The stages of a study."""

import logging
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from prefect import task

from revalue.expectations.validation import validate
from revalue.health.windows import Window
from revalue.lab import benches, page, runner
from revalue.lab.options import Options, Source
from revalue.lab.splits import describe
from revalue.lab.study import Bench, Findings, Study
from revalue.listings.titles import read_names
from revalue.reading.dates import parse_day
from revalue.reading.delivery import Checked, read_sales
from revalue.reading.mapping import Mapping
from revalue.store.ledger import Ledger
from revalue.store.snapshot import take_snapshot
from revalue.store.workspace import Workspace
from revalue.tracking.tracker import Tracker

EXPERIMENT = "studies"
log = logging.getLogger(__name__)


@task(name="gather rows")
def gather(workspace: Workspace, study: Study, sources: list[Source], options: Options) -> Bench:
    """Files are read and checked as for a retrain, but never stored."""
    shared = workspace.settings, options, workspace.home / "studies" / "cache"
    if study.read:
        files = [file for source in sources for file in source.files]
        markets = [benches.of_table(", ".join(file.name for file in files), study.read(files), *shared)]
    else:
        groups = [[source] for source in sources] if study.two_markets else [sources] * bool(sources)
        names = read_names(workspace.home, workspace.settings.listings.names)
        markets = [benches.named(benches.of_files([*_checked(workspace, group)], *shared), names) for group in groups]
    if not markets or (study.two_markets and len(markets) == 1 and Ledger.read(workspace.tables).batches):
        snapshot = take_snapshot(workspace.tables, workspace.settings)
        markets.append(benches.of_stored(snapshot.sales, snapshot.context, *shared[1:]))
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
    with tracker.run(EXPERIMENT, name, params) as run:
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


def _checked(workspace: Workspace, sources: list[Source]) -> Iterator[Checked]:
    for source in sources:
        mapping = Mapping.from_toml(source.mapping) if source.mapping else Mapping()
        for file in source.files:
            log.info("Reading %s", file)
            delivery = read_sales(file, mapping, parse_day(source.as_of) if source.as_of else None, Mapping())
            yield validate(delivery, workspace.settings.ingest)
