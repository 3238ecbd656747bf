"""Commands that train models, and say or change which is live."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from revalue.app.cli.common import (
    NEEDS_A_PERSON,
    STOPPED_BY_GATE,
    Home,
    MappingFile,
    MaybeOut,
    Reason,
    Reply,
    check_output,
)
from revalue.app.cli.data import AsOf, check_files

if TYPE_CHECKING:
    from revalue.store.versions import Change, Record
    from revalue.store.workspace import Workspace

log = logging.getLogger(__name__)


def retrain(
    files: Annotated[list[Path] | None, typer.Argument()] = None,
    mapping: MappingFile = None,
    as_of: AsOf = None,
    recipe: Annotated[Literal["default", "paper"] | None, typer.Option(help="Default: revalue.toml's.")] = None,
    home: Home = None,
) -> Reply:
    """Ingest any files, then train, check and publish a model."""
    from revalue.flows.servers import orchestration
    from revalue.store.workspace import Workspace

    check_files(*files or [], mapping)
    workspace = Workspace.at(home)
    with orchestration(workspace) as server:
        from revalue.flows.retrain import Stopped, retrain, warm_up

        warm_up(workspace)
        server.wait()
        try:
            outcome = retrain(workspace.home, files or [], mapping, as_of, recipe)
        except Stopped as stopped:
            outcome = stopped.outcome
    record, live = outcome.record, workspace.versions.live
    standing = f"{live} is live." if live else "No model is live."
    data: dict[str, object] = {"live": live, "files": outcome.loaded, "quarantined": outcome.quarantined}
    if record is None:
        return Reply(f"Nothing is new, so nothing was trained. {standing}", {"status": "nothing new"} | data)
    lines = [f"  {check.outcome:<8} {check.name}: {check.detail}" for check in record.checks]
    lines += ["", *_describe(record)]
    lines += [
        f"Batch {name} is quarantined. If it is right after all: revalue reinstate {name}"
        for name in outcome.quarantined
    ]
    if record.status != "passed":
        lines.append(f"The gate {record.status} {record.version}.")
    if record.status == "held":
        lines.append(f"If the move is real: revalue promote {record.version}")
    report = workspace.versions.report(record.version)
    data = record.model_dump(mode="json", exclude={"settings"}) | data | {"report": report}
    return Reply(
        "\n".join([*lines, f"{standing} Report: {report}"]),
        data,
        STOPPED_BY_GATE * (record.status != "passed"),
    )


def _describe(record: "Record") -> list[str]:
    scores = record.metrics
    points = f", MAE {scores['mae_ratio_points']:.2f} ratio points" if "mae_ratio_points" in scores else ""
    return [
        f"{record.version} ({record.winner}) learnt from {record.sales:,} sales, "
        f"{record.first_sale} to {record.last_sale}.",
        f"Back-test: median error {scores['median_error']:.1%}{points}, {scores['within_10']:.0%} within 10%.",
        *record.limits,
    ]


def backtest(
    origins: Annotated[int, typer.Option(min=1, help="How many past months to train at.")] = 6,
    out: MaybeOut = None,
    home: Home = None,
) -> Reply:
    """Replay the stored history: error, bias and coverage at 1 to 36 months."""
    from revalue.flows.servers import orchestration
    from revalue.store.workspace import Workspace

    check_output(out)
    workspace = Workspace.at(home)
    with orchestration(workspace) as server:
        from revalue.flows.backtest import backtest
        from revalue.reading.writing import write_table
        from revalue.report.page import readable

        server.wait()
        replay = backtest(workspace.home, origins)
    if out:
        write_table(replay.summary, out)
    shown = replay.summary[replay.summary["horizon"].str.isdigit()]
    shown = shown.filter(["horizon", "origins", "sales", "mae_ratio_points", "mae", "median_error", "bias", "coverage"])
    text = (
        f"{readable(shown).to_string(index=False)}\nOrigins: {', '.join(replay.origins)}. MLflow run {replay.run_id}."
    )
    return Reply(text, {"run_id": replay.run_id, "origins": replay.origins, "results": replay.summary})


def status(home: Home = None) -> Reply:
    """Say what is live. Exits 4 if a person is needed."""
    from revalue.store import status
    from revalue.store.workspace import Workspace

    found = status.status(Workspace.at(home))
    lines = [f"Workspace: {found.home}"]
    if found.model:
        change = found.changes[-1]
        lines += [
            f"Live: {found.live}, {change.action} {change.at[:10]} by {change.by}.",
            *_describe(found.model),
        ]
        lines += [f"Alert: {check.detail}." for check in found.model.checks if check.outcome == "alert"]
        lines.append(f"Report: {found.report}")
    if found.versions:
        lines.append("Versions: " + ", ".join(f"{name} {verdict}" for name, verdict in found.versions.items()))
    for batch in found.batches:
        state = " ".join(filter(None, [batch.state, batch.months]))
        lines.append(f"Batch {batch.batch}: {batch.file}, {batch.rows:,} rows, {batch.rejected:,} rejected, {state}")
    lines += [f"Needs you: {need}" for need in found.needs_a_person]
    return Reply("\n".join(lines), found, NEEDS_A_PERSON * bool(found.needs_a_person))


def promote(version: str, reason: Reason = "", home: Home = None) -> Reply:
    """Make a version live. One that the gate refused needs a --reason."""
    from revalue.store import publishing
    from revalue.store.workspace import Workspace

    workspace = Workspace.at(home)
    return _changed(workspace, publishing.promote(workspace, version, reason))


def rollback(reason: Reason = "", home: Home = None) -> Reply:
    """Go back to the version that was live before."""
    from revalue.store.workspace import Workspace

    workspace = Workspace.at(home)
    workspace.versions.resolve(None)
    return _changed(workspace, workspace.versions.move_pointer("rolled back", None, reason))


def _changed(workspace: "Workspace", change: "Change") -> Reply:
    from revalue.flows.servers import configure

    configure(workspace)
    try:
        from revalue.tracking.tracker import Tracker

        Tracker(workspace).crown(workspace.versions.record(change.version))
    except Exception as error:  # the pointer has moved, whatever ails MLflow
        log.warning("MLflow's champion alias was not moved (%s). The next retrain repairs it.", error)
    return Reply(f"{change.version} is live.", {"live": change.version} | change.model_dump())


def ui(
    show: Callable[[Reply], None],
    prefect_port: Annotated[int, typer.Option(help="0 takes any free port.")] = 4200,
    mlflow_port: Annotated[int, typer.Option(help="0 takes any free port.")] = 5000,
    home: Home = None,
) -> None:
    """Serve Prefect's and MLflow's UIs on loopback, until interrupted."""
    import contextlib
    import os

    from revalue.errors import InputError, RevalueError
    from revalue.flows import servers
    from revalue.store.workspace import Workspace

    workspace = Workspace.at(home)
    workspace.create()
    if running := servers.shared_server(workspace):
        raise InputError(f"`revalue ui` is already serving this workspace; Prefect is at {running.url}.")
    servers.configure(workspace)
    log.info("Starting Prefect and MLflow")
    with (
        contextlib.suppress(KeyboardInterrupt),
        servers.prefect_server(workspace, prefect_port, with_ui=True) as prefect,
        servers.mlflow_server(workspace, mlflow_port) as mlflow,
    ):
        prefect.wait()
        mlflow.wait()
        with servers.shared(workspace, prefect):
            urls = {"prefect": prefect.url, "mlflow": mlflow.url}
            show(Reply(f"Prefect: {prefect.url}\nMLflow:  {mlflow.url}\nPress Ctrl-C to stop.", urls))
            os.waitpid(-1, 0)
            raise RevalueError(f"A server stopped. See {prefect.log} and {mlflow.log}.")
