"""Commands for retired battery packs."""

from dataclasses import replace
from typing import Annotated, Literal

import typer

from revalue.app.cli import data, values
from revalue.app.cli.common import Home, MappingFile, Out, Reply
from revalue.app.cli.models import run_training, trained
from revalue.defaults import DEFAULT_LEVEL


def train(
    files: Annotated[list[str] | None, typer.Argument(help=data.SOURCES_HELP)] = None,
    mapping: MappingFile = None,
    as_of: data.AsOf = None,
    recipe: Annotated[Literal["default", "paper"] | None, typer.Option(help="Default: revalue.toml's.")] = None,
    query: data.Query = None,
    home: Home = None,
) -> Reply:
    """Ingest any files of pack sales, then compare six models, and check and publish one."""
    workspace, outcome = run_training("battery", home, files, query, mapping, as_of, recipe)
    reply = trained(workspace, outcome)
    if outcome.record is None:
        return reply
    from revalue.report.page import readable

    contenders = workspace.versions.table(outcome.record.version, "contenders")
    shown = readable(contenders.filter(["candidate", "mape", "median_error", "rmse"])).to_string(index=False)
    return replace(reply, text=f"{shown}\n\n{reply.text}", data=reply.data | {"contenders": contenders})


def value(
    file: values.Cars,
    out: Out,
    mapping: MappingFile = None,
    as_of: values.AsOf = None,
    level: values.Level = DEFAULT_LEVEL,
    reasons: Annotated[bool, typer.Option(help="Add each factor's SHAP value, in the reason_... columns.")] = True,
    version: values.Version = None,
    query: data.Query = None,
    home: Home = None,
) -> Reply:
    """Price each pack in a file."""
    options = {"mapping": mapping, "as_of": as_of, "level": level, "reasons": reasons}
    return values.file_to_file("value_file", file, query, out, version, home, asset="battery", **options)
