"""What every command shares: options, output and exit statuses."""

import json
import logging
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import asdict, dataclass, is_dataclass
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from revalue import fields
from revalue.errors import InputError, RevalueError

if TYPE_CHECKING:
    import pandas as pd

FAILED, BAD_INPUT, STOPPED_BY_GATE, NEEDS_A_PERSON = 1, 2, 3, 4

Home = Annotated[Path | None, typer.Option(help="The workspace. Default: REVALUE_HOME, else ./revalue-home.")]
MappingFile = Annotated[Path | None, typer.Option(help="A TOML file that maps the file's columns and units.")]
Out = Annotated[Path, typer.Option("--out", "-o", help="The file to write: .csv, .parquet or .xlsx.")]
MaybeOut = Annotated[Path | None, typer.Option("--out", "-o", help="A file to write: .csv, .parquet or .xlsx.")]
Asset = Annotated[fields.Asset, typer.Option(help="Whose models and tables.")]
Reason = Annotated[str, typer.Option(help="Why, for the record.")]
_JSON = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on standard output.")]


@dataclass(frozen=True)
class Reply:
    text: str
    data: Any
    exit_status: int = 0


def as_command(work: Callable[..., Reply | None]) -> Callable[..., None]:
    """Adds --json, keeps standard output for the reply alone, and turns errors into messages."""

    @wraps(work)
    def command(as_json: bool, **options: Any) -> None:
        output = sys.stdout
        _show_progress()

        def show(reply: Reply) -> None:
            print(
                json.dumps(reply.data, default=_plain, ensure_ascii=False) if as_json else reply.text,
                file=output,
                flush=True,
            )

        try:
            with redirect_stdout(sys.stderr):
                reply = work(**options, **({"show": show} if streams else {}))
        except (RevalueError, OSError) as error:
            print(f"Error: {error}", file=sys.stderr)
            if as_json:
                show(Reply("", {"error": str(error)}))
            raise typer.Exit(BAD_INPUT if isinstance(error, InputError) else FAILED) from None
        if reply:
            show(reply)
            raise typer.Exit(reply.exit_status)

    # A command that keeps running takes `show`, to reply before it ends.
    own = signature(work).parameters
    streams = "show" in own
    extra = Parameter("as_json", Parameter.KEYWORD_ONLY, default=False, annotation=_JSON)
    command.__signature__ = signature(work).replace(parameters=[*(own[name] for name in own if name != "show"), extra])  # type: ignore[attr-defined]
    command.__annotations__ = work.__annotations__ | {"as_json": _JSON}
    return command


def _show_progress() -> None:
    log = logging.getLogger("revalue")
    log.handlers, log.propagate = [logging.StreamHandler(sys.stderr)], False
    log.setLevel(logging.INFO)


def _plain(thing: Any) -> Any:
    if hasattr(thing, "model_dump"):
        return thing.model_dump(mode="json")
    if hasattr(thing, "to_json"):
        return json.loads(thing.to_json(orient="records", date_format="iso", date_unit="s"))
    return asdict(thing) if is_dataclass(thing) and not isinstance(thing, type) else str(thing)


def check_files(*files: Path | None) -> None:
    for file in files:
        if file and not file.is_file():
            raise InputError(f"There is no file {file}.")


def check_unused(out: Path | None) -> None:
    if out and out.exists():
        raise InputError(f"{out} exists, and may hold your edits. Remove it, or give another name.")


def check_output(out: Path | None, *inputs: Path | None) -> None:
    from revalue.reading import writing

    if out:
        writing.check_output(out, *inputs)


def as_text(table: "pd.DataFrame") -> str:
    whole = table.select_dtypes(float).abs().max() >= 3000  # money and mileage, but not years
    forms = {name: ("{:,.0f}" if is_whole else "{:g}").format for name, is_whole in whole.items()}
    return table.to_string(index=False, na_rep="", formatters=forms)
