"""One of the papers' comparisons."""

from dataclasses import dataclass
from pathlib import Path

from revalue.flows.watching import watched
from revalue.lab import studies
from revalue.lab.options import Options, Source
from revalue.lab.study import Findings
from revalue.store.workspace import Workspace
from revalue.tasks.study import contend, gather, judge, record


@dataclass(frozen=True)
class Studied:
    findings: Findings
    run_id: str
    report: Path
    models: dict[str, str]  # MLflow's address of each contender's


@watched
def study(home: Path, name: str, sources: list[Source], options: Options) -> Studied:
    workspace, declared = Workspace.at(home), studies.load(name)
    bench = gather(workspace, declared, sources, options)
    windows = declared.split(bench.rows, bench.seed)
    folds = [contend(declared, bench, windows, fold) for fold in range(len(windows))]
    findings = judge(bench, windows, folds)
    return Studied(findings, *record(workspace, name, declared, findings))
