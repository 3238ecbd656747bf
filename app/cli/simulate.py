"""Commands that make up a market, or a listing site."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import typer

from revalue.app.cli.common import Home, Out, Reply, check_output, check_unused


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


def simulate_site(
    show: Callable[[Reply], None],
    day: Annotated[int, typer.Option(min=-60, max=0, help="The day that it shows: 0 is today.")] = 0,
    cars: Annotated[int, typer.Option(min=1, max=200_000, help="About how many are on sale.")] = 600,
    scripts: Annotated[Literal["none", "some", "all"], typer.Option(help="The pages that need JavaScript.")] = "some",
    port: Annotated[int, typer.Option(help="Default: any free one.")] = 0,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    out: Annotated[Path | None, typer.Option("--out", "-o", help="Write the settings that crawl it here.")] = None,
    home: Home = None,
) -> None:
    """Serve a simulated listing site on this machine, until interrupted."""
    from threading import Event

    from revalue.disk import write_text
    from revalue.flows.servers import free_port
    from revalue.simulate.adverts import Adverts
    from revalue.simulate.site import Site

    check_unused(out)
    with Site(Adverts.create(cars, seed), day, scripts).served(free_port(port)) as site, suppress(KeyboardInterrupt):
        date = f"{site.adverts.date(day):%Y-%m-%d}"
        text = f"A simulated site is at {site.url}/cars, as of {date}."
        show(Reply(text if out else f"# {text}\n{site.settings}", {"url": site.url, "date": date, "simulated": True}))
        if out:
            write_text(out, site.settings)
        Event().wait()
