"""Commands that crawl listing sites, and reprice what is on them."""

from collections import Counter
from collections.abc import Callable
from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import typer

from revalue.app.cli.common import STOPPED_BY_GATE, Home, MaybeOut, Reply, as_text, check_output

if TYPE_CHECKING:
    from revalue.listings.crawl import CrawlRecord

Accept = Annotated[
    bool, typer.Option("--accept", help="Take a fall in rows, an empty field or a jump in prices as the new normal.")
]
CrawlDay = Annotated[str | None, typer.Option(help="The date to record the crawl under. Default: today.")]
SHOWN_CRAWLS = 5


def crawl(
    source: Annotated[
        str | None, typer.Argument(help="A source in revalue.toml, che168, or a search's address. Default: all.")
    ] = None,
    as_of: CrawlDay = None,
    accept: Accept = False,
    home: Home = None,
) -> Reply:
    """Crawl listing sites once, check the result, and update the listings table."""
    from revalue.crawl.sources import choose
    from revalue.flows.orchestration import orchestration
    from revalue.store.workspace import Workspace

    workspace = Workspace.at(home)
    choose(workspace.settings, source)  # a bad source should stop the command before a server starts
    with orchestration(workspace) as server:
        from revalue.flows.crawl import crawl

        server.wait()
        return crawls_reply(lambda: crawl(workspace.home, source, as_of, accept))


def crawls_reply(flow: Callable[[], list["CrawlRecord"]]) -> Reply:
    from revalue.flows.crawl import Failed

    try:
        records, status = flow(), 0
    except Failed as failed:
        records, status = failed.records, STOPPED_BY_GATE
    lines = []
    for names, run in groupby(records[:-SHOWN_CRAWLS], lambda record: [check.name for check in record.failures]):
        first, *rest = run
        if names:
            lines.append(first.trouble + (f" So did each crawl up to {rest[-1].date}." if rest else ""))
    if len(records) > SHOWN_CRAWLS:
        left_out = sum((Counter(record.left_out) for record in records), Counter[str]())
        lines += [f"Left out {count:,} rows in all: {reason}." for reason, count in left_out.most_common()]
        lines.append(f"`revalue export crawls` lists all {len(records):,} crawls. The last:")
    lines += map(str, records[-SHOWN_CRAWLS:])
    if status:
        lines.append("Correct the source and run it again. If the site really has changed so, add --accept.")
    text = "\n".join(lines) or "These crawls were loaded before, so nothing changed."
    return Reply(text, {"status": "failed" if status else "passed", "crawls": records}, status)


def reprice(
    out: MaybeOut = None,
    as_of: CrawlDay = None,
    recrawl: Annotated[bool, typer.Option(help="Visit the sources in revalue.toml again after round 1.")] = True,
    home: Home = None,
) -> Reply:
    """Run the three rounds, and give every open listing a market price."""
    from revalue.flows.orchestration import orchestration
    from revalue.store.workspace import Workspace

    check_output(out)
    workspace = Workspace.at(home)
    with orchestration(workspace) as server:
        from revalue.flows.reprice import reprice
        from revalue.flows.retrain import warm_up
        from revalue.reading.writing import write_table
        from revalue.store.exporting import export

        warm_up(workspace)
        server.wait()
        done = reprice(workspace.home, as_of, recrawl)
        if out:
            write_table(export(workspace, "repricings"), out)
    overall, summary = done.rounds[done.rounds["band"] == "all"], done.summary
    lines = [
        *(f"Recrawl of {record}" for record in done.recrawls),
        as_text(overall.drop(columns=["band", "mse"]).sort_values(["figure", "round"]).round(3)),
        "honest: on test cars' observed prices. paper: on test prices that the rounds had corrected or removed.",
        *(f"Not learnt from or scored: {count:,} cars, {reason}." for reason, count in done.left_out.items()),
        f"Round {summary['kept_round']} is best on validation cars, and valued {summary['valued']:,} of "
        f"{summary['listings']:,} listings: {summary['overpriced']:,} are overpriced, {summary['stale']:,} stale.",
        f"Wrote {out}." if out else "To get them: revalue export repricings -o FILE",
    ]
    data = summary | {name: getattr(done, name) for name in ("rounds", "left_out", "recrawls", "run_id")}
    return Reply("\n".join(lines), data | {"out": out})
