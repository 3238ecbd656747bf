"""Commands for lessors: lease grids, a book's risk, and the pricing committee's adjustments."""

from pathlib import Path
from typing import Annotated, Any

import typer

from revalue.app.cli.common import Home, MappingFile, MaybeOut, Out, Reply, as_text, check_output
from revalue.app.cli.data import Query
from revalue.app.cli.values import (
    SHOWN_NOTES,
    AsOf,
    Cars,
    KmPerYear,
    Level,
    Scenario,
    Version,
    noted,
    open_valuer,
    written,
)
from revalue.defaults import DEFAULT_LEVEL, DEFAULT_SELLING_COST, DEFAULT_TAIL_LEVEL, GRID_KM_PER_YEAR, GRID_TERMS
from revalue.errors import InputError
from revalue.reading.sources import gathered

_TERMS, _KM_PER_YEAR = (",".join(map(str, numbers)) for numbers in (GRID_TERMS, GRID_KM_PER_YEAR))


def grid(
    file: Cars,
    out: Out,
    terms: Annotated[str, typer.Option(help="In months.")] = _TERMS,
    km_per_year: str = _KM_PER_YEAR,
    rate: Annotated[float | None, typer.Option(help="Yearly interest, as in 0.06. Adds the monthly payment.")] = None,
    ltv: Annotated[float | None, typer.Option(help="Loan-to-value, as in 0.8. Adds the credit line.")] = None,
    scenario: Scenario = "base",
    mapping: MappingFile = None,
    as_of: AsOf = None,
    level: Level = DEFAULT_LEVEL,
    version: Version = None,
    query: Query = None,
    home: Home = None,
) -> Reply:
    """Tabulate term by annual mileage, for one car or a catalogue."""
    months, distances = _whole_numbers("--terms", terms), _whole_numbers("--km-per-year", km_per_year)
    lease: dict[str, Any] = {"terms": months, "km_per_year": distances, "rate": rate, "loan_to_value": ltv}
    with gathered([file], query) as files:
        check_output(out, *files)
        valuer = open_valuer(home, version)
        table = valuer.grid(files, scenario=scenario, mapping=mapping, as_of=as_of, level=level, **lease)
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


def portfolio(
    file: Cars,
    out: MaybeOut = None,
    contracts: Annotated[Path | None, typer.Option(help="Also write each contract's forecast and gain here.")] = None,
    scenario: Annotated[list[str] | None, typer.Option(help="May be repeated. Default: all.")] = None,
    selling_cost: Annotated[float, typer.Option(help="As a share of the sale price.")] = DEFAULT_SELLING_COST,
    level: Annotated[float, typer.Option(help="The tail is the outcomes worse than this share.")] = DEFAULT_TAIL_LEVEL,
    km_per_year: KmPerYear = None,
    mapping: MappingFile = None,
    as_of: AsOf = None,
    version: Annotated[str | None, typer.Option(help="Use this version, and compare it with the live one.")] = None,
    query: Query = None,
    home: Home = None,
) -> Reply:
    """Give a lease book's expected gain or loss and its tail loss, by maturity, make and scenario."""
    from revalue.reading.writing import write_table
    from revalue.store.workspace import Workspace
    from revalue.valuation.batches import Written

    risk: dict[str, Any] = {"scenarios": scenario, "selling_cost": selling_cost, "level": level}
    with gathered([file], query) as files:
        check_output(out, *files)
        check_output(contracts, *files, out)
        versions = Workspace.at(home).versions
        book, *live = (
            open_valuer(home, name).portfolio(files, km_per_year=km_per_year, mapping=mapping, as_of=as_of, **risk)
            for name in filter(None, dict.fromkeys([versions.resolve(version), versions.live]))
        )
    risks = book.against(live[0]) if live else book.summary
    for table, path in ((risks, out), (book.contracts, contracts)):
        if path:
            write_table(table, path)
    done = Written().count(book.contracts)
    shown = risks[(risks["by"] == "book") | ((risks["by"] == "maturity") & (risks["scenario"] == risks["scenario"][0]))]
    lines = [as_text(shown.sort_values("by", kind="stable").drop(columns="model_version"))]
    lines.append(f"After {selling_cost:.1%} selling costs. The tail is the worst {1 - level:.1%} of outcomes.")
    lines += [
        f"{count:,} contracts are NOT in these figures: {why}" for why, count in done.reasons.most_common(SHOWN_NOTES)
    ]
    data = {"contracts": done.rows, "not_valued": done.rows - done.valued, "summary": risks}
    return Reply("\n".join([*lines, *noted(done)]), data)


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
    with (workspace := Workspace.at(home)).writing():
        record_adjustment(workspace.tables, adjustment, signed)
    text = f"Recorded {change:+.1%} on {' and '.join(where or ['all cars'])}, from {adjustment.starts}, by {signed.by}."
    return Reply(text, adjustment.model_dump(mode="json") | signed.model_dump())
