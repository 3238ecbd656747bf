"""Make a version live, and hand its tables on."""

import shutil

from revalue.disk import replacing
from revalue.errors import InputError
from revalue.reading.writing import write_table
from revalue.store.versions import Change
from revalue.store.workspace import Workspace

PUBLISHED_TABLES = ("values", "future_values", "index", "movers")


def go_live(workspace: Workspace, version: str, action: str, reason: str = "") -> Change:
    """The tables come first, so that the pointer never names a version whose prices are missing."""
    workspace.versions.intact(version)
    for table in _published(workspace):
        workspace.tables.put(table, workspace.versions.table(version, table), version)
    _export(workspace, version)
    return workspace.versions.move_pointer(action, version, reason)


def promote(workspace: Workspace, name: str, reason: str) -> Change:
    versions = workspace.versions
    record = versions.record(versions.resolve(name))
    if record.version == versions.live:
        raise InputError(f"{record.version} is already live.")
    if record.status == "refused" and not reason.strip():
        failed = ", ".join(check.name for check in record.checks if check.outcome == "failed")
        raise InputError(f"The gate refused {record.version} ({failed}). To override it, give a --reason.")
    return go_live(workspace, record.version, "promoted", reason)


def _published(workspace: Workspace) -> tuple[str, ...]:
    return PUBLISHED_TABLES if workspace.asset == "vehicle" else ()


def _export(workspace: Workspace, version: str) -> None:
    if workspace.settings.publish.export_dir is None:
        return
    folder = workspace.home / workspace.settings.publish.export_dir.expanduser() / workspace.folder / version
    for table in _published(workspace):
        write_table(workspace.versions.table(version, table).assign(model_version=version), folder / f"{table}.csv")
    with replacing(folder / "report.html") as path:
        shutil.copyfile(workspace.versions.report(version), path)
