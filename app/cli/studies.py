"""The command that runs one of the papers' comparisons."""

import shutil
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from revalue.app.cli.common import Home, Reply
from revalue.app.cli.data import SOURCES_HELP, Query
from revalue.errors import InputError
from revalue.lab import studies

ONCE_OR_EACH = "Once for every FILE, or once for each."


def study(
    name: Annotated[str, typer.Argument(help=", ".join(studies.NAMES))],
    sources: Annotated[
        list[str] | None, typer.Argument(metavar="[FILE...]", help=f"{SOURCES_HELP} Default: the stored sales.")
    ] = None,
    mapping: Annotated[list[Path] | None, typer.Option(help=f"A TOML file that maps columns. {ONCE_OR_EACH}")] = None,
    as_of: Annotated[list[str] | None, typer.Option(help=f"The date of an undated file. {ONCE_OR_EACH}")] = None,
    out: Annotated[Path | None, typer.Option("--out", "-o", help="Also write the report to this .html file.")] = None,
    rows: Annotated[int | None, typer.Option(help="Sample larger data down to this. Default: 30,000.")] = None,
    epochs: Annotated[int | None, typer.Option(help="The most that a network trains for.")] = None,
    batch_size: Annotated[int | None, typer.Option(help="Of the networks.")] = None,
    labels: Annotated[str | None, typer.Option(help="anomalies: the column that marks wrong prices.")] = None,
    planted: Annotated[float | None, typer.Option(help="anomalies: the share made wrong. Default: 0.003.")] = None,
    photos: Annotated[str | None, typer.Option(help="The column of image files. Default: photos.")] = None,
    backbone: Annotated[str | None, typer.Option(help="photos: a Hugging Face image model, or its folder.")] = None,
    detector: Annotated[str | None, typer.Option(help="photos: likewise, a detector of cars; or none.")] = None,
    fine_tune: Annotated[bool, typer.Option("--fine-tune", help="photos: train the backbone too.")] = False,
    query: Query = None,
    home: Home = None,
) -> Reply:
    """Compare the papers' methods with the production model, on your own data."""
    from revalue.flows.orchestration import orchestration
    from revalue.lab.options import Options, Source
    from revalue.reading.sources import gathered
    from revalue.store.workspace import Workspace

    given = {"rows": rows, "epochs": epochs, "batch_size": batch_size, "labels": labels, "planted": planted}
    given |= {"photos": photos, "backbone": backbone, "detector": detector, "fine_tune": fine_tune}
    options = Options.checked(**{key: value for key, value in given.items() if value is not None})
    if out and (out.suffix.lower() != ".html" or not out.parent.is_dir()):
        raise InputError(f"Cannot write the report to {out}. Give a name that ends in .html, in a folder that exists.")
    studies.load(name)
    workspace = Workspace.at(home)
    with ExitStack() as stack:
        found = [stack.enter_context(gathered([source], query)) for source in sources or []]
        described = zip(
            found, _each("--mapping", mapping, len(found)), _each("--as-of", as_of, len(found)), strict=True
        )
        given_sources = [Source(files=files, mapping=file, as_of=day) for files, file, day in described]
        server = stack.enter_context(orchestration(workspace, lock=False))
        from revalue.flows.study import study
        from revalue.lab.page import as_words, standings
        from revalue.lab.splits import describe

        server.wait()
        done = study(workspace.home, name, given_sources, options)
    findings, report = done.findings, shutil.copy(done.report, out) if out else done.report
    contenders = [
        {"name": name, "metrics": result.metrics, "model_uri": done.models.get(name)}
        for name, result in findings.results.items()
    ]
    data = {"run_id": done.run_id, "contenders": contenders, "differences": findings.differences}
    table, split = as_words(standings(findings)).to_string(index=False), describe(findings.windows)
    return Reply(
        f"{table}\n{split}. MLflow run {done.run_id}.\nReport: {report}",
        data | {"split": split, "left_out": findings.bench.left_out, "report": report},
    )


def _each(option: str, given: list | None, count: int) -> list:
    if given and (len(given) > count or 1 < len(given) < count):
        raise InputError(f"{option} describes a FILE. Give it once for them all, or once for each.")
    return given if given and len(given) > 1 else (given or [None]) * count
