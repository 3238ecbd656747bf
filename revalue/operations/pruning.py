"""Free the room that old models and replaced tables take. Records, reports, prices and every sale stay."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass

from revalue.store.listings import Book
from revalue.store.versions import Record
from revalue.store.workspace import Workspace

ROLLBACKS_KEPT = 3


@dataclass(frozen=True)
class Pruned:
    versions: list[str]
    kept: list[str]
    table_files: int


def prune(workspace: Workspace, keep: int, dry_run: bool, forget: Callable[[Record], None]) -> Pruned:
    """`forget` deletes a version's models from MLflow."""
    workspace.create()
    versions, tables = workspace.versions, workspace.tables
    # Not `writing`, which refuses on the full disk that this may be meant to clear.
    with workspace.locked(), versions.pointing():
        needed = {*versions.names[-keep:], *versions.pointer.stack[-1 - ROLLBACKS_KEPT :]}
        present = [name for name in versions.names if versions.model_folder(name).exists()]
        old = [name for name in present if name not in needed]
        for name in [] if dry_run else old:
            forget(versions.record(name))
            # In one step, so that a kill leaves no model with only some of its files.
            shutil.rmtree(versions.model_folder(name).rename(versions.new_draft() / "model"))
        # Only these two are ever replaced. The tables that models learn from only grow.
        committed = Book.read(tables).version
        files = tables.vacuum("listings", [] if committed is None else [committed], dry_run)
        files += tables.vacuum("repricings", [], dry_run)
    return Pruned(old, [name for name in present if name in needed], files)
