"""Commands that ask a published model."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from revalue.app.cli.common import Asset, Home, MappingFile, MaybeOut, Out, Reply, as_text, check_output
from revalue.app.cli.data import Query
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


def _open(home: Path | None, version: str | None, asset: Any = "vehicle") -> "Valuer":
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


def summary(done: "Written", out: Path, version: str, preview: str | None = None) -> Reply:
    head = done.head
    lines = [f"Valued {done.valued:,} of {done.rows:,} rows with {version}: {out}"]
    lines += [f"  {count:,} not valued: {why}" for why, count in done.reasons.most_common(5)]
    if preview is None and 0 < done.rows == len(head):
        shown = head.loc[:, ~head.columns.duplicated()]
        names = ["make", "model", "battery_type", "capacity_kwh", "health"]
        preview = as_text(shown.filter([*names, "value", "value_low", "value_high", "valued_on", "support"]))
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
    valuer = _open(home, version, asset)
    with gathered([file], query) as files:
        done = getattr(valuer, job)(files, out, progress=_progress(), **options)
    return summary(done, out, valuer.model.version)


def value(
    file: Cars,
    out: Out,
    mapping: MappingFile = None,
    as_of: AsOf = None,
    level: Level = 0.8,
    version: Version = None,
    query: Query = None,
    home: Home = None,
) -> Reply:
    """Value each car in a file."""
    return file_to_file("value_file", file, query, out, version, home, mapping=mapping, as_of=as_of, level=level)


def forecast(
    file: Cars,
    out: Out,
    months: Annotated[int, typer.Option(help="For rows with no term_months or end_date.")] = 36,
    km_per_year: KmPerYear = None,
    scenario: Scenario = "base",
    mapping: MappingFile = None,
    as_of: AsOf = None,
    level: Level = 0.8,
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


def grid(
    file: Path,
    out: Out,
    terms: Annotated[str, typer.Option(help="In months.")] = "12,24,36,48,60",
    km_per_year: str = "10000,15000,20000,25000,30000",
    rate: Annotated[float | None, typer.Option(help="Yearly interest, as in 0.06. Adds the monthly payment.")] = None,
    ltv: Annotated[float | None, typer.Option(help="Loan-to-value, as in 0.8. Adds the credit line.")] = None,
    scenario: Scenario = "base",
    mapping: MappingFile = None,
    as_of: AsOf = None,
    level: Level = 0.8,
    version: Version = None,
    home: Home = None,
) -> Reply:
    """Tabulate term by annual mileage, for one car or a catalogue."""
    check_output(out, file)
    months, distances = _whole_numbers("--terms", terms), _whole_numbers("--km-per-year", km_per_year)
    valuer = _open(home, version)
    table = valuer.grid(
        file,
        terms=months,
        km_per_year=distances,
        rate=rate,
        loan_to_value=ltv,
        scenario=scenario,
        mapping=mapping,
        as_of=as_of,
        level=level,
    )
    preview = ""
    if len(table) == len(months) * len(distances) and table["value"].notna().all():
        matrix = table.pivot(index="term_months", columns="km_per_year", values="value")
        preview = as_text(matrix.rename(columns="{:,.0f} km a year".format).rename_axis(columns=None).reset_index())
    return written(table, out, valuer.model.version, preview)


def _whole_numbers(option: str, text: str) -> list[int]:
    try:
        return list(dict.fromkeys(int(word) for word in text.split(",")))
    except ValueError:
        raise InputError(f"{option}: cannot read '{text}'. Give whole numbers with commas between.") from None


def explain(
    file: Path,
    row: Annotated[list[int] | None, typer.Option(help="Only this car, counting from 1. May be repeated.")] = None,
    months: Annotated[int | None, typer.Option(help="Explain the forecast at this term.")] = None,
    km_per_year: KmPerYear = None,
    chart: Annotated[Path | None, typer.Option(help="Draw one car's reasons: .png, .svg or .pdf.")] = None,
    mapping: MappingFile = None,
    as_of: AsOf = None,
    version: Version = None,
    home: Home = None,
) -> Reply:
    """Give each value as a sum of reasons, with comparable sales."""
    from revalue.disk import replacing
    from revalue.reading.writing import check_ending

    found = _open(home, version).explain(
        file, months=months, km_per_year=km_per_year, rows=row, mapping=mapping, as_of=as_of
    )
    if chart:
        from revalue.report.plots import waterfall

        check_ending(chart, (".png", ".svg", ".pdf"))
        if len(found) != 1 or not found[0].parts:
            raise InputError("A chart shows one car that has a value. Pick it with --row.")
        with replacing(chart) as path:
            waterfall(found[0]).savefig(path, dpi=150)
    data = [vars(each) | ({} if each.parts else dict.fromkeys(("value", "value_low", "value_high"))) for each in found]
    return Reply("\n\n".join(map(_explained, found)), data)


def _explained(found: "Explanation") -> str:
    if not found.parts:
        return f"{found.car}: no value, because of this: {found.note}"
    lines = [f"{found.car}, on {found.valued_on} ({found.model_version}, {found.support})"]
    lines += [f"  {name.replace('_', ' '):<10}{amount:>16,.2f}" for name, amount in found.parts.items()]
    lines.append(f"  {'value':<10}{found.value:>16,.2f}   80% range {found.value_low:,.0f} to {found.value_high:,.0f}")
    lines += ["What it would lose without each option:"] if found.options else []
    lines += [f"  {amount:>12,.2f}  {name}" for name, amount in found.options.items()]
    lines += [f"Note: {found.note}"] if found.note else []
    return "\n".join([*lines, "Comparable sales:", as_text(found.comparables)] if len(found.comparables) else lines)


def portfolio(
    file: Path,
    out: MaybeOut = None,
    contracts: Annotated[Path | None, typer.Option(help="Also write each contract's forecast and gain here.")] = None,
    scenario: Annotated[list[str] | None, typer.Option(help="May be repeated. Default: all.")] = None,
    selling_cost: Annotated[float, typer.Option(help="As a share of the sale price.")] = 0.03,
    level: Annotated[float, typer.Option(help="The tail is the outcomes worse than this share.")] = 0.95,
    km_per_year: KmPerYear = None,
    mapping: MappingFile = None,
    as_of: AsOf = None,
    version: Annotated[str | None, typer.Option(help="Use this version, and compare it with the live one.")] = None,
    home: Home = None,
) -> Reply:
    """Give a lease book's expected gain or loss and its tail loss, by maturity, make and scenario."""
    from revalue.reading.writing import write_table
    from revalue.store.workspace import Workspace

    check_output(out, file)
    check_output(contracts, file, out)
    names = dict.fromkeys([Workspace.at(home).versions.resolve(version), Workspace.at(home).versions.live])
    book, *live = (
        _open(home, name).portfolio(
            file,
            scenarios=scenario,
            selling_cost=selling_cost,
            level=level,
            km_per_year=km_per_year,
            mapping=mapping,
            as_of=as_of,
        )
        for name in filter(None, names)
    )
    risks = book.against(live[0]) if live else book.summary
    for table, path in ((risks, out), (book.contracts, contracts)):
        if path:
            write_table(table, path)
    missed = book.contracts["note"][book.contracts["value"].isna()]
    shown = risks[(risks["by"] == "book") | ((risks["by"] == "maturity") & (risks["scenario"] == risks["scenario"][0]))]
    lines = [as_text(shown.sort_values("by", kind="stable").drop(columns="model_version"))]
    lines.append(f"After {selling_cost:.1%} selling costs. The tail is the worst {1 - level:.1%} of outcomes.")
    lines += [
        f"{count:,} contracts are NOT in these figures: {why}" for why, count in missed.value_counts().head(5).items()
    ]
    return Reply("\n".join(lines), {"contracts": len(book.contracts), "not_valued": len(missed), "summary": risks})


def adjust(
    change: Annotated[float, typer.Option(help="As a share of the value: -0.03 is 3% less.")],
    reason: Annotated[str, typer.Option(help="Why, for the record.")],
    where: Annotated[list[str] | None, typer.Option(help="The segment, as in fuel=electric. May be repeated.")] = None,
    starts: Annotated[
        str | None, typer.Option("--from", help="The first day of quotes it applies to. Default: today.")
    ] = None,
    ends: Annotated[str | None, typer.Option("--until", help="The last such day.")] = None,
    by: Annotated[str | None, typer.Option(help="Who decided it. Default: your user name.")] = None,
    home: Home = None,
) -> Reply:
    """Record a pricing committee's adjustment. It shows beside the model's value."""
    from datetime import date

    from revalue.api import load
    from revalue.reading.dates import parse_day
    from revalue.store.adjustments import record_adjustment
    from revalue.store.ledger import Act
    from revalue.store.workspace import Workspace
    from revalue.valuation.overlays import Adjustment, check_segment

    if not reason.strip() or not all("=" in part for part in where or []):
        raise InputError("Give a --reason, and each --where as field=text, as in fuel=electric.")
    adjustment = Adjustment.checked(
        change=change,
        where={name.strip(): text.strip() for name, text in (part.split("=", 1) for part in where or [])},
        starts=parse_day(starts or date.today(), "--from").date(),
        ends=parse_day(ends, "--until").date() if ends else None,
    )
    check_segment(adjustment.where, load(home).model.pricer.schema, "--where")
    signed = Act(reason=reason, **({"by": by} if by else {}))
    record_adjustment(Workspace.at(home).tables, adjustment, signed)
    text = f"Recorded {change:+.1%} on {' and '.join(where or ['all cars'])}, from {adjustment.starts}, by {signed.by}."
    return Reply(text, adjustment.model_dump(mode="json") | signed.model_dump())
