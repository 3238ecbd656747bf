"""The workspace's settings and live models, read again whenever they change."""

import logging
import time
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any, Generic, TypeVar

from revalue.api import load
from revalue.errors import RevalueError
from revalue.settings import Settings
from revalue.store.workspace import Workspace

TABLE_SECONDS, RETRY_SECONDS = 2, 5
# What else a value depends on: the committee's adjustments, and for packs the loads of market series.
_TABLES = {"vehicle": "adjustments", "battery": "batches"}
log = logging.getLogger(__name__)
Kept = TypeVar("Kept")


class Fresh(Generic[Kept]):
    """Read again when its stamp changes. If that fails, the last good one stays, and `trouble` says why."""

    def __init__(self, stamp: Callable[[], object], read: Callable[[], Kept]) -> None:
        self._stamp, self._read, self._lock = stamp, read, Lock()
        self._seen: object = None
        self._kept: Kept | None = None
        self.trouble, self._next_try = "", 0.0

    def get(self) -> Kept:
        with self._lock:
            if self._kept is not None and time.monotonic() < self._next_try:
                return self._kept
            try:
                if (stamp := self._stamp()) != self._seen or self._kept is None:
                    self._kept, self._seen = self._read(), stamp
                self.trouble = ""
            except RevalueError as error:
                if str(error) != self.trouble:
                    log.error("%s", error)
                self.trouble, self._next_try = str(error), time.monotonic() + RETRY_SECONDS
                if self._kept is None:
                    raise
            return self._kept


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        found = path.stat()
    except FileNotFoundError:
        return ()
    return found.st_ino, found.st_mtime_ns, found.st_size


def live_settings(workspace: Workspace) -> Fresh[Settings]:
    return Fresh(lambda: _stamp(workspace.home / "revalue.toml"), lambda: Workspace.at(workspace.home).settings)


def live_model(workspace: Workspace) -> Fresh[Any]:
    """None while no version is live. The pointer is checked for each request, so a rollback holds at once."""
    files = (workspace.versions.root / "live.json", workspace.home / "revalue.toml")

    @lru_cache(1)
    def table_version(_period: float) -> int | None:
        return Workspace.at(workspace.home).tables.version(_TABLES[workspace.asset])

    return Fresh(
        lambda: (*map(_stamp, files), table_version(time.monotonic() // TABLE_SECONDS)),
        lambda: load(workspace.home, asset=workspace.asset) if workspace.versions.live else None,
    )
