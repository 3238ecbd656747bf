"""Commands that bring data in, and take it out."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from revalue.app.cli.common import Asset, Home, MappingFile, Out, Reason, Reply, check_files, check_output, check_unused
from revalue.app.cli.listings import Accept, crawls_reply
from revalue.disk import write_text
from revalue.errors import InputError
from revalue.reading.sources import gathered

if TYPE_CHECKING:
    from revalue.store.withdrawals import Action

AsOf = Annotated[str | None, typer.Option(help="The date of a file that has no date column.")]
Query = Annotated[str | None, typer.Option(help="With a database's URL in place of a file: SQL, or a .sql file.")]
SOURCES_HELP = "Files, folders or globs; or a database's URL, with --query."
BatchName = Annotated[str, typer.Argument(help="A batch's id, as `revalue status` shows it, or its file's name.")]


def init(
    file: Annotated[str, typer.Argument(metavar="FILE", help="Of a folder or glob, the first file is looked at.")],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="Write the mapping here instead of printing it.")
    ] = None,
    encoding: Annotated[str | None, typer.Option(help="Of text that is not UTF-8, as in cp1252.")] = None,
    sheet: Annotated[str | None, typer.Option(help="Of a workbook with several tables.")] = None,
    query: Query = None,
    asset: Asset = "vehicle",
    home: Home = None,
) -> Reply:
    """Draft a mapping for this file, and say what is missing."""
    from revalue.reading.draft import draft_mapping

    check_unused(out)
    with gathered([file], query) as files:
        draft = draft_mapping(files[0], encoding, sheet, asset=asset)
    advice = "".join(f"# {' '.join(line.split())}\n" for line in draft.advice)
    text = f"{advice}\n{draft.text}" if advice else draft.text
    if out:
        write_text(out, text)
    data = {
        "mapping": text,
        "columns": draft.columns,
        "missing": draft.missing,
        "advice": draft.advice,
        "out": out,
    }
    return Reply("\n".join([f"Wrote {out}.", *draft.advice]) if out else text.rstrip(), data)


def ingest(
    sources: Annotated[list[str], typer.Argument(metavar="FILE...", help=SOURCES_HELP)],
    mapping: MappingFile = None,
    as_of: AsOf = None,
    market: Annotated[bool, typer.Option("--market", help="The files hold monthly market series.")] = False,
    listings: Annotated[bool, typer.Option("--listings", help="The files hold crawls, one for each date.")] = False,
    source: Annotated[str | None, typer.Option(help="With --listings: the site's name. Default: files.")] = None,
    accept: Accept = False,
    query: Query = None,
    asset: Asset = "vehicle",
    home: Home = None,
) -> Reply:
    """Read, validate and store sales, listings crawled elsewhere, or market series."""
    from revalue.flows.orchestration import orchestration
    from revalue.store.workspace import Workspace

    if (market and listings) or ((source or accept) and not listings):
        raise InputError("--source and --accept go with --listings, and --market does not.")
    check_files(mapping)
    workspace = Workspace.at(home)
    with gathered(sources, query) as files, orchestration(workspace) as server:
        if listings:
            from revalue.flows.crawl import ingest_listings

            server.wait()
            return crawls_reply(
                lambda: ingest_listings(workspace.home, files, source or "files", mapping, as_of, accept)
            )
        from revalue.flows.ingest import ingest

        server.wait()
        loaded = ingest(workspace.home, files, mapping, as_of, market, asset)
    return Reply("\n".join(map(str, loaded)), {"files": loaded})


def withdraw(batch: BatchName, reason: Reason = "", asset: Asset = "vehicle", home: Home = None) -> Reply:
    """Take a loaded file out of training."""
    return _mark(batch, "withdrawn", reason, home, asset)


def reinstate(batch: BatchName, reason: Reason = "", asset: Asset = "vehicle", home: Home = None) -> Reply:
    """Put a withdrawn or quarantined file back."""
    return _mark(batch, "reinstated", reason, home, asset)


def _mark(name: str, action: "Action", reason: str, home: Path | None, asset: Asset) -> Reply:
    from revalue.store.withdrawals import mark_batch
    from revalue.store.workspace import Workspace

    batch = mark_batch(Workspace.at(home, asset), name, action, reason)
    return Reply(
        f"Batch {batch.batch} ({batch.file}) is {batch.state}. The next retrain takes that into account.", batch
    )


def export(
    table: Annotated[
        str,
        typer.Argument(
            help="sales, rejected, market, batches, adjustments, listings, crawls, repricings, values, future_values, "
            "index or movers."
        ),
    ],
    out: Out,
    version: Annotated[str | None, typer.Option(help="A model version, or all. Default: the live one.")] = None,
    asset: Asset = "vehicle",
    home: Home = None,
) -> Reply:
    """Get any table out."""
    from revalue.reading.writing import write_table
    from revalue.store import exporting
    from revalue.store.workspace import Workspace

    check_output(out)
    rows = exporting.export(Workspace.at(home, asset), table, version)
    write_table(rows, out)
    return Reply(f"Wrote {len(rows):,} rows of {table} to {out}.", {"table": table, "rows": len(rows), "out": out})
