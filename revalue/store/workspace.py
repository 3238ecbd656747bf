"""A workspace: the folder that holds one market."""

import logging
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from filelock import FileLock, Timeout

from revalue.disk import explaining_a_full_disk, require_room, write_text
from revalue.errors import InputError, RevalueError
from revalue.fields import Asset
from revalue.settings import Settings

if TYPE_CHECKING:
    from revalue.store.runs import Runs
    from revalue.store.tables import Tables
    from revalue.store.versions import Versions

Loaded = TypeVar("Loaded")
FORMAT = 2
LOCK_WAIT_SECONDS = 3600
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Workspace:
    """Its stores are imported on first use, so that a command can start its server before loading pandas."""

    home: Path
    asset: Asset = "vehicle"  # each has its own tables and versions, and shares the rest

    @classmethod
    def at(cls, home: str | Path | None = None, asset: Asset = "vehicle") -> "Workspace":
        workspace = cls(Path(home or os.environ.get("REVALUE_HOME") or "revalue-home").expanduser().resolve(), asset)
        if workspace.home.is_file():
            raise InputError(f"{workspace.home} is a file. Give a folder as --home.")
        if (found := workspace._format) > FORMAT:
            raise RevalueError(f"{workspace.home} has format {found}; this release reads {FORMAT}. Upgrade revalue.")
        return workspace

    def create(self) -> None:
        self.home.mkdir(parents=True, exist_ok=True)
        first_files = {
            "id": f"{uuid.uuid4().hex}\n",
            "revalue.toml": files(__package__).joinpath("revalue.toml").read_text(),
        }
        with explaining_a_full_disk(self.home):
            # Format 1 needs no change. But its release would misread what is written now, so it must refuse.
            if self._format != FORMAT:
                write_text(self.home / "format", f"{FORMAT}\n")
            for name, text in first_files.items():
                if not (self.home / name).exists():
                    write_text(self.home / name, text)

    @property
    def _format(self) -> int:
        marker = self.home / "format"
        return int(marker.read_text() or 0) if marker.exists() else 0

    @cached_property
    def settings(self) -> Settings:
        path = self.home / "revalue.toml"
        return Settings.from_toml(path) if path.exists() else Settings()

    @property
    def folder(self) -> str:
        return "" if self.asset == "vehicle" else self.asset

    @property
    def id(self) -> str:
        """Tells this workspace's runs and models from others' on a shared server, wherever its folder moves."""
        self.create()
        return (self.home / "id").read_text().strip()

    @property
    def tables_location(self) -> str:
        """Where the tables are now. The next writer moves them to where the settings say."""
        marker = self.home / "tables.location"
        return (marker.exists() and marker.read_text().strip()) or str(self.home / "tables")

    @property
    def tables(self) -> "Tables":
        from revalue.store.tables import Tables

        return Tables(f"{self.tables_location}/{self.folder}".rstrip("/"))

    @property
    def versions(self) -> "Versions":
        from revalue.store.versions import Versions

        return Versions(self.home / self.folder / "models", self.asset)

    def model(self, version: str, load: Callable[[Path, int], Loaded]) -> Loaded:
        """`load` is the asset's own."""
        threads = self.settings.threads  # here, so that a bad setting is not taken for a damaged model
        return self.versions.load(version, lambda folder: load(folder, threads))

    @property
    def runs(self) -> "Runs":
        from revalue.store.runs import Runs

        return Runs(self.home / "runs")

    @property
    def mlflow(self) -> Path:
        return self.home / "mlflow"

    @property
    def mlflow_uri(self) -> str:
        return self.settings.servers.mlflow or f"sqlite:///{self.mlflow / 'mlflow.db'}"

    @contextmanager
    def writing(self, wait: bool = True) -> Iterator[None]:
        self.create()
        require_room(self.home)
        with self.locked(wait):
            self._move_tables()
            yield

    @contextmanager
    def locked(self, wait: bool = True) -> Iterator[None]:
        """One writer at a time. The operating system frees the lock if its holder is killed."""
        lock = FileLock(self.home / "workspace.lock", is_singleton=True)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            if not wait:
                raise InputError("Another run is changing this workspace. Try again when it ends.") from None
            log.info("Another run is using %s; waiting for it", self.home)
            try:
                lock.acquire(timeout=LOCK_WAIT_SECONDS)
            except Timeout:
                raise RevalueError(f"Another run has held {self.home} for an hour. Wait for it, or end it.") from None
        try:
            with explaining_a_full_disk(self.home):
                yield
        finally:
            lock.release()

    def _move_tables(self) -> None:
        wanted = self.settings.servers.tables
        if (target := wanted or str(self.home / "tables")) != self.tables_location:
            from revalue.store.tables import Tables

            log.info("Copying the tables from %s to %s", self.tables_location, target)
            Tables(self.tables_location).copy_to(target)
            write_text(self.home / "tables.location", wanted)
