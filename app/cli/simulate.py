"""The command that makes a market up."""

from typing import Annotated

import typer

from revalue.app.cli.common import Home, Out, Reply, check_output


def simulate(
    out: Out,
    batteries: Annotated[bool, typer.Option("--batteries", help="Retired battery packs, in place of cars.")] = False,
    rows: Annotated[int, typer.Option(min=1, max=20_000_000)] = 20_000,
    months: Annotated[int, typer.Option(min=1, max=600)] = 36,
    models: Annotated[int, typer.Option(min=1, max=3000)] = 60,
    end: Annotated[str, typer.Option(help="The last month of sales.")] = "2025-12",
    part: Annotated[
        tuple[int, int] | None, typer.Option(help="Keep only these months, first and last, counting from 1.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    home: Home = None,
) -> Reply:
    """Write a simulated market's sales. Its truth is in the columns named true_..."""
    from revalue.months import label, month_of
    from revalue.reading.dates import parse_day
    from revalue.reading.writing import write_table
    from revalue.simulate.batteries import retired_packs
    from revalue.simulate.market import Market

    check_output(out)
    first = month_of([parse_day(end, "--end")])[0] - months + 1
    if batteries:
        sales = retired_packs(rows, months, label(first), seed)
    else:
        sales = Market.create(months, models, seed, label(first)).sales(rows, seed)
    if part:
        number = month_of(sales["date"]) - first + 1
        sales = sales[(part[0] <= number) & (number <= part[1])]
    write_table(sales, out)
    return Reply(f"Wrote {len(sales):,} simulated sales to {out}.", {"rows": len(sales), "out": out, "simulated": True})
