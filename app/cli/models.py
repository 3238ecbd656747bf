"""Commands that train models, and say or change which is live."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from revalue.app.cli.common import (
    STOPPED_BY_GATE,
    Asset,
    Home,
    MappingFile,
    MaybeOut,
    Reason,
    Reply,
    check_files,
    check_output,
)
from revalue.app.cli.data import SOURCES_HELP, AsOf, Query
from revalue.reading.sources import gathered

if TYPE_CHECKING:
    from revalue.flows.retrain import Outcome
    from revalue.store.versions import Change, Record
    from revalue.store.workspace import Workspace

log = logging.getLogger(__name__)


def retrain(
    files: Annotated[list[str] | None, typer.Argument(help=SOURCES_HELP)] = None,
    mapping: MappingFile = None,
    as_of: AsOf = None,
    recipe: Annotated[Literal["default", "paper"] | None, typer.Option(help="Default: revalue.toml's.")] = None,
    query: Query = None,
    home: Home = None,
) -> Reply:
    """Ingest any files, then train, check and publish a model."""
    return trained(*run_training("vehicle", home, files, query, mapping, as_of, recipe))


def run_training(
    asset: Asset, home: Path | None, files: list[str] | None, query: str | None, mapping: Path | None, *options: Any
) -> tuple["Workspace", "Outcome"]:
    from revalue.flows.orchestration import orchestration
    from revalue.store.workspace import Workspace

    check_files(mapping)
    workspace = Workspace.at(home, asset)
    with gathered(files or [], query) as paths, orchestration(workspace) as server:
        from revalue.flows.retrain import Stopped, retrain, warm_up

        if asset == "battery":
            from revalue.flows.battery import train_batteries
        warm_up(workspace)
        server.wait()
        flow = train_batteries if asset == "battery" else retrain
        try:
            return workspace, flow(workspace.home, paths, mapping, *options)
        except Stopped as stopped:
            return workspace, stopped.outcome


def trained(workspace: "Workspace", outcome: "Outcome") -> Reply:
    """The reply to a retrain of either asset."""
    record, live = outcome.record, workspace.versions.live
    asset = workspace.versions.option
    standing = f"{live} is live." if live else "No model is live."
    data: dict[str, object] = {"live": live, "files": outcome.loaded, "quarantined": outcome.quarantined}
    if record is None:
        return Reply(f"Nothing is new, so nothing was trained. {standing}", {"status": "nothing new"} | data)
    lines = [f"  {check.outcome:<8} {check.name}: {check.detail}" for check in record.checks]
    lines += ["", *describe(record)]
    lines += [
        f"Batch {name} is quarantined. If it is right after all: revalue reinstate {name}{asset}"
        for name in outcome.quarantined
    ]
    if record.status != "passed":
        lines.append(f"The gate {record.status} {record.version}.")
    if record.status == "held":
        lines.append(f"To make it live: revalue promote {record.version}{asset}")
    report = workspace.versions.report(record.version)
    data = record.model_dump(mode="json", exclude={"settings"}) | data | {"report": report}
    return Reply(
        "\n".join([*lines, f"{standing} Report: {report}"]),
        data,
        STOPPED_BY_GATE * (record.status != "passed"),
    )


def describe(record: "Record") -> list[str]:
    scores = record.metrics
    points = f", MAE {scores['mae_ratio_points']:.2f} ratio points" if "mae_ratio_points" in scores else ""
    return [
        f"{record.version} ({record.winner}) learnt from {record.sales:,} sales"
        + (f", {record.first_sale} to {record.last_sale}." if record.first_sale else "."),
        f"Back-test: median error {scores['median_error']:.1%}{points}, {scores['within_10']:.0%} within 10%.",
        *record.limits,
    ]


def backtest(
    origins: Annotated[
        int | None, typer.Option(min=1, help="How many past months to train at. Default: 6, or all with --gate.")
    ] = None,
    gate: Annotated[
        bool, typer.Option("--gate", help="Retrain month by month, and show what would have gone live.")
    ] = False,
    out: MaybeOut = None,
    home: Home = None,
) -> Reply:
    """Replay the stored history: error, bias and coverage at 1 to 36 months."""
    from revalue.flows.orchestration import orchestration
    from revalue.store.workspace import Workspace

    check_output(out)
    workspace = Workspace.at(home)
    with orchestration(workspace) as server:
        from revalue.flows.backtest import backtest, replay_gate
        from revalue.reading.writing import write_table
        from revalue.report.page import readable

        server.wait()
        replay = (replay_gate if gate else backtest)(workspace.home, origins)
    if out:
        write_table(replay.summary, out)
    table = replay.summary
    if gate:
        lines = [f"{row.month}: {row.why}." for row in table[table["why"] != ""].itertuples()]
        lines.append(f"{table['gate'].eq('passed').sum()} of {len(table)} months would have gone live.")
        table = table.drop(columns="why")
    else:
        lines = [f"Origins: {', '.join(replay.origins)}."]
        columns = ["horizon", "origins", "sales", "mae_ratio_points", "mae", "median_error", "bias", "coverage"]
        table = table[table["horizon"].str.isdigit()].filter(columns)
    text = "\n".join([readable(table).to_string(index=False), *lines]) + f" MLflow run {replay.run_id}."
    return Reply(text, {"run_id": replay.run_id, "origins": replay.origins, "results": replay.summary})


def promote(version: str, reason: Reason = "", asset: Asset = "vehicle", home: Home = None) -> Reply:
    """Make a version live. One that the gate refused needs a --reason."""
    from revalue.store import publishing
    from revalue.store.workspace import Workspace

    workspace = Workspace.at(home, asset)
    return _changed(workspace, publishing.promote(workspace, version, reason))


def rollback(reason: Reason = "", asset: Asset = "vehicle", home: Home = None) -> Reply:
    """Go back to the version that was live before."""
    from revalue.store.workspace import Workspace

    workspace = Workspace.at(home, asset)
    workspace.versions.resolve(None)
    return _changed(workspace, workspace.versions.move_pointer("rolled back", None, reason))


def _changed(workspace: "Workspace", change: "Change") -> Reply:
    from revalue.flows.environment import configure
    from revalue.operations.alerts import tell

    try:
        configure(workspace)
        from revalue.tracking.tracker import Tracker

        Tracker(workspace).crown(workspace.versions.record(change.version))
    except Exception as error:  # the pointer has moved, whatever ails MLflow
        log.warning("MLflow's champion alias was not moved (%s). The next retrain repairs it.", error)
    tell(workspace)
    return Reply(f"{change.version} is live.", {"live": change.version} | change.model_dump())
