"""The command that says how a workspace stands."""

import contextlib
import sqlite3

from revalue.app.cli.common import NEEDS_A_PERSON, Asset, Home, Reply
from revalue.app.cli.models import describe

SHOWN_BATCHES = 12


def status(asset: Asset = "vehicle", home: Home = None) -> Reply:
    """Say what is live, how it is doing, and what ran. Exits 4 if a person is needed."""
    from revalue.operations import status
    from revalue.operations.needs import when
    from revalue.store.moving import follow_move
    from revalue.store.workspace import Workspace

    workspace = Workspace.at(home, asset)
    with contextlib.suppress(sqlite3.Error):  # a broken MLflow store must not hide the status
        follow_move(workspace)
    found = status.status(workspace)
    lines = [f"Workspace: {found.home}"]
    if found.model:
        change = found.changes[-1]
        age = {0: "today", 1: "a day ago"}.get(found.live_days or 0, f"{found.live_days} days ago")
        why = f": {change.reason}" * bool(change.reason)
        lines += [f"Live: {found.live}, {change.action} {change.at[:10]} ({age}) by {change.by}{why}."]
        lines += describe(found.model)
        lines.append(f"Since then: {found.live_error or 'no later sales to score it on'}.")
        if found.live_errors and not found.live_error:
            lines.append(f"Before it, {found.live_errors[-1].version} had a {found.live_errors[-1]}.")
        lines += [f"Alert: {check.detail}." for check in found.model.checks if check.outcome == "alert"]
        lines.append(f"Report: {found.report}")
    if found.last_load:
        lines.append(
            f"Data: last loaded {when(found.last_load)}" + f", up to {found.last_sale}" * bool(found.last_sale) + "."
        )
    if found.versions:
        lines.append("Versions: " + ", ".join(f"{name} {verdict}" for name, verdict in found.versions.items()))
    for place, batch in enumerate(found.batches, -len(found.batches)):
        if place >= -SHOWN_BATCHES or batch.state in ("withdrawn", "quarantined"):
            state = " ".join(filter(None, [batch.state, batch.months]))
            lines.append(
                f"Batch {batch.batch}: {batch.file}, {batch.rows:,} rows, {batch.rejected:,} rejected, {state}"
            )
    lines += [f"Last {run.job}: {when(run.started)}, {run.state}." for run in found.last_runs]
    unserved = "" if found.scheduler_running else ", but `revalue schedule` is not running"
    lines += [f"Next {job}: {when(due)}{unserved}." for job, due in found.next_runs.items()]
    lines += [f"Needs you: {need}" for need in found.needs_a_person]
    return Reply("\n".join(lines), found, NEEDS_A_PERSON * bool(found.needs_a_person))
