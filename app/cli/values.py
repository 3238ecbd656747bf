"""Commands that ask a published model."""

import logging
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from revalue.app.cli.common import Asset, Home, MappingFile, Out, Reply, as_text, check_output
from revalue.app.cli.data import Query
from revalue.defaults import DEFAULT_LEVEL, DEFAULT_TERM_MONTHS
from revalue.errors import InputError
from revalue.reading.sources import gathered

if TYPE_CHECKING:
    import pandas as pd

    from revalue.valuation.batches import Progress, Written
    from revalue.valuation.explanation import Explanation
    from revalue.valuation.valuer import Valuer

log = logging.getLogger(__name__)
AsOf = Annotated[str | None, typer.Option(help="The day to value on. Default: each row's date, else today.")]
Version = Annotated[str | None, typer.Option(help="A model version. Default: the live one.")]
Level = Annotated[float, typer.Option(help="The share of prices that the range should hold.")]
KmPerYear = Annotated[float | None, typer.Option(help="For rows with no km_per_year. Default: the car's own rate.")]
Scenario = Annotated[str, typer.Option(help="base, downside, upside, or one from revalue.toml.")]
Cars = Annotated[str, typer.Argument(metavar="FILE", help="A file, folder or glob; or a database's URL, with --query.")]
PROGRESS_ROWS = 500_000
SHOWN_NOTES = 5


def open_valuer(home: Path | None, version: str | None, asset: Any = "vehicle") -> "Valuer":
    from revalue.api import load

    valuer = load(home, version, asset=asset)
    log.info("Valuing with %s", valuer.model.version)
    return valuer


def _progress() -> "Progress":
    told = {"Read": 0, "Valued": 0}

    def tell(done: int, total: int) -> None:
        verb, rows = ("Valued", done) if done else ("Read", total)
        if rows - told[verb] >= PROGRESS_ROWS:
            told[verb] = rows
            log.info("%s %s rows", verb, f"{done:,} of {total:,}" if done else f"{total:,}")

    return tell


def written(table: "pd.DataFrame", out: Path, version: str, preview: str | None = None) -> Reply:
    from revalue.reading.writing import write_table
    from revalue.valuation.batches import Written

    write_table(table, out)
    return summary(Written().count(table), out, version, preview)


def noted(done: "Written") -> list[str]:
    return [f"  {count:,} with the note: {note}" for note, count in done.notes.most_common(SHOWN_NOTES)]


def summary(done: "Written", out: Path, version: str, preview: str | None = None) -> Reply:
    head = done.head
    lines = [f"Valued {done.valued:,} of {done.rows:,} rows with {version}: {out}"]
    lines += [f"  {count:,} not valued: {why}" for why, count in done.reasons.most_common(SHOWN_NOTES)]
    lines += noted(done)
    if preview is None and 0 < done.rows == len(head):
        shown = head.loc[:, ~head.columns.duplicated()]
        names = ["make", "model", "battery_type", "capacity_kwh", "health"]
        values = ["value", "value_low", "value_high", "adjusted_value"]
        preview = as_text(shown.filter([*names, *values, "valued_on", "support"]))
    data = {"rows": done.rows, "valued": done.valued, "model_version": version, "out": out}
    return Reply("\n".join([preview, *lines] if preview else lines), data | {"warnings": done.warnings})


def file_to_file(
    job: str,
    file: str,
    query: str | None,
    out: Path,
    version: str | None,
    home: Path | None,
    asset: Asset = "vehicle",
    **options: object,
) -> Reply:
    """`job` is the valuer's method."""
    check_output(out)
    valuer = open_valuer(home, version, asset)
    with gathered([file], query) as files:
        done = getattr(valuer, job)(files, out, progress=_progress(), **options)
    return summary(done, out, valuer.model.version)


def value(
    file: Cars,
    out: Out,
    mapping: MappingFile = None,
    as_of: AsOf = None,
    level: Level = DEFAULT_LEVEL,
    version: Version = None,
    query: Query = None,
    home: Home = None,
) -> Reply:
    """Value each car in a file."""
    return file_to_file("value_file", file, query, out, version, home, mapping=mapping, as_of=as_of, level=level)


def forecast(
    file: Cars,
    out: Out,
    months: Annotated[int, typer.Option(help="For rows with no term_months or end_date.")] = DEFAULT_TERM_MONTHS,
    km_per_year: KmPerYear = None,
    scenario: Scenario = "base",
    mapping: MappingFile = None,
    as_of: AsOf = None,
    level: Level = DEFAULT_LEVEL,
    salvage: Annotated[bool, typer.Option("--salvage", help="Add each electric car's pack value.")] = False,
    version: Version = None,
    query: Query = None,
    home: Home = None,
) -> Reply:
    """Forecast each car's value at the end of its term."""
    lease: dict[str, Any] = {"months": months, "km_per_year": km_per_year, "scenario": scenario, "salvage": salvage}
    return file_to_file(
        "forecast_file", file, query, out, version, home, mapping=mapping, as_of=as_of, level=level, **lease
    )


def explain(
    file: Cars,
    row: Annotated[list[int] | None, typer.Option(help="Only this car, counting from 1. May be repeated.")] = None,
    months: Annotated[int | None, typer.Option(help="Explain the forecast at this term.")] = None,
    km_per_year: KmPerYear = None,
    chart: Annotated[Path | None, typer.Option(help="Draw one car's reasons: .png, .svg or .pdf.")] = None,
    mapping: MappingFile = None,
    as_of: AsOf = None,
    version: Version = None,
    query: Query = None,
    home: Home = None,
) -> Reply:
    """Give each value as a sum of reasons, with comparable sales."""
    import pandas as pd

    from revalue.disk import replacing
    from revalue.reading.writing import check_ending

    with gathered([file], query) as files:
        found = open_valuer(home, version).explain(
            files, months=months, km_per_year=km_per_year, rows=row, mapping=mapping, as_of=as_of
        )
    if chart:
        from revalue.report.plots import waterfall

        check_ending(chart, (".png", ".svg", ".pdf"))
        if len(found) != 1 or not found[0].parts:
            raise InputError("A chart shows one car that has a value. Pick it with --row.")
        with replacing(chart) as path:
            waterfall(found[0]).savefig(path, dpi=150)
    data = [vars(each) | ({} if each.parts else dict.fromkeys(("value", "value_low", "value_high"))) for each in found]
    # Laid out as one table, which is ten times as quick as a table for each car.
    header, *lines = as_text(pd.concat(each.comparables for each in found)).split("\n") if found else [""]
    sales = iter(lines)
    texts = [_explained(each, header, list(islice(sales, len(each.comparables)))) for each in found]
    return Reply("\n\n".join(texts), data)


def _explained(found: "Explanation", header: str, sales: list[str]) -> str:
    if not found.parts:
        return f"{found.car}: no value, because of this: {found.note}"
    lines = [f"{found.car}, on {found.valued_on} ({found.model_version}, {found.support})"]
    lines += [f"  {name.replace('_', ' '):<10}{amount:>16,.2f}" for name, amount in found.parts.items()]
    lines.append(f"  {'value':<10}{found.value:>16,.2f}   80% range {found.value_low:,.0f} to {found.value_high:,.0f}")
    if found.adjusted_value is not None:
        lines.append(f"  {'adjusted':<10}{found.adjusted_value:>16,.2f}   by the pricing committee")
    lines += ["What it would lose without each option:"] if found.options else []
    lines += [f"  {amount:>12,.2f}  {name}" for name, amount in found.options.items()]
    lines += [f"Note: {found.note}"] if found.note else []
    return "\n".join([*lines, "Comparable sales:", header, *sales] if sales else lines)
