"""Commands that look after a workspace."""

from pathlib import Path
from typing import Annotated

import typer

from revalue.app.cli.common import Asset, Home, Reply, check_files


def rebuild(version: str, asset: Asset = "vehicle", home: Home = None) -> Reply:
    """Train a past version again, check that its values are the same, and restore its model if that is gone."""
    from revalue.flows.orchestration import orchestration
    from revalue.store.workspace import Workspace

    workspace = Workspace.at(home, asset)
    workspace.versions.resolve(version)
    with orchestration(workspace) as server:
        from revalue.flows.rebuild import rebuild

        server.wait()
        done = rebuild(workspace.home, version, asset)
    text = f"{done.version} was rebuilt, and gives the same {done.values:,} values."
    return Reply(text + " Its model was restored." * done.restored, done)


def backup(
    out: Annotated[Path, typer.Option("--out", "-o", help="The tar file to write.")], home: Home = None
) -> Reply:
    """Write the whole workspace to one file."""
    from revalue.operations.backup import back_up
    from revalue.store.workspace import Workspace

    files = back_up(Workspace.at(home), out)
    return Reply(f"Wrote {files:,} files, {out.stat().st_size / 1e6:,.1f} MB, to {out}.", {"files": files, "out": out})


def restore(file: Path, home: Home = None) -> Reply:
    """Unpack a backup into a new workspace."""
    from revalue.operations import backup
    from revalue.store.workspace import Workspace

    check_files(file)
    workspace = Workspace.at(home)
    backup.restore(file, workspace)
    live = workspace.versions.live
    return Reply(f"Restored {workspace.home}. {live or 'No model'} is live.", {"home": workspace.home, "live": live})


def prune(
    keep: Annotated[int, typer.Option(min=1, help="How many of the newest versions keep their models.")] = 12,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
    asset: Asset = "vehicle",
    home: Home = None,
) -> Reply:
    """Delete old versions' models and replaced table files. `rebuild` brings a model back."""
    from revalue.flows.environment import configure
    from revalue.operations import pruning
    from revalue.store.workspace import Workspace

    workspace = Workspace.at(home, asset)
    configure(workspace)
    from revalue.tracking.tracker import Tracker

    done = pruning.prune(workspace, keep, dry_run, Tracker(workspace).delete_models)
    models = f"the models of {', '.join(done.versions)}" if done.versions else "no model"
    return Reply(f"{'Would delete' if dry_run else 'Deleted'} {models}, and {done.table_files:,} table files.", done)
