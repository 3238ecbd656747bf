"""Model versions on disk, and the one pointer that says which is live."""

import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

import pandas as pd
from filelock import BaseFileLock, FileLock

from revalue.disk import flush, write_text
from revalue.errors import InputError, RevalueError
from revalue.fields import Asset
from revalue.health.checks import Check, Status
from revalue.health.drift import Drift, LiveError
from revalue.model.folders import verified_manifest
from revalue.settings import Settings
from revalue.settings.strict import Strict
from revalue.store.ledger import Act

Loaded = TypeVar("Loaded")


class Record(Act):
    """How a version was made and judged."""

    version: str
    status: Status
    fingerprint: str  # of the data and settings: a retrain with the same one has nothing new
    tables: dict[str, int]
    batches: list[str]
    settings: Settings
    sales: int
    first_sale: str
    last_sale: str
    winner: str
    metrics: dict[str, float]
    checks: list[Check]
    limits: list[str]
    live_error: LiveError | None = None  # of the version before, on the sales that this one was first to learn from
    drift: tuple[Drift, ...] = ()
    run_id: str = ""
    model_uri: str = ""

    @property
    def why_stopped(self) -> str:
        stops = "; ".join(check.detail for check in self.checks if check.outcome in ("failed", "held"))
        return f"{self.version} was {self.status}: {stops}"


def live_errors(records: Iterable[Record]) -> list[LiveError]:
    """By month. A refused version's new sales may be the very fault that it was refused for."""
    errors = [record.live_error for record in records if record.live_error and record.status != "refused"]
    return sorted({(error.month, error.version): error for error in errors}.values(), key=lambda error: error.month)


class Change(Act):
    action: Literal["published", "promoted", "rolled back"]
    version: str


class Pointer(Strict):
    changes: tuple[Change, ...] = ()

    @property
    def stack(self) -> list[str]:
        """The live version, on top of those that rollbacks would return to."""
        stack: list[str] = []
        for change in self.changes:
            stack = stack[:-1] if change.action == "rolled back" else [*stack, change.version]
        return stack


@dataclass(frozen=True)
class Versions:
    root: Path
    asset: Asset = "vehicle"

    @property
    def option(self) -> str:
        """What a command in a message needs, to mean this asset."""
        return "" if self.asset == "vehicle" else f" --asset {self.asset}"

    @property
    def how_to_train(self) -> str:
        return f"Run `revalue {'retrain' if self.asset == 'vehicle' else f'{self.asset} train'} FILE`"

    @property
    def names(self) -> list[str]:
        return sorted((folder.name for folder in self.root.glob("v[0-9]*")), key=lambda name: int(name[1:]))

    @property
    def records(self) -> list[Record]:
        return [self.record(name) for name in self.names]

    @property
    def next_name(self) -> str:
        return f"v{int(self.names[-1][1:]) + 1 if self.names else 1}"

    @property
    def pointer(self) -> Pointer:
        path = self.root / "live.json"
        return Pointer.model_validate_json(path.read_bytes()) if path.exists() else Pointer()

    @property
    def live(self) -> str | None:
        return next(reversed(self.pointer.stack), None)

    def resolve(self, name: str | None) -> str:
        """The version of this name, or the live one."""
        name = self.live if name is None else "v" + str(name).lower().removeprefix("v")
        if name is None:
            raise InputError(f"No model is live in {self.root.parent}. {self.how_to_train}, or give --home.")
        if name not in self.names:
            raise InputError(f"There is no version {name}. The versions are: {', '.join(self.names) or 'none'}.")
        return name

    def has_judged(self, fingerprint: str) -> bool:
        """Whether the live or the latest version came from the same data. One that a crash left unpublished did not."""
        published = {change.version for change in self.pointer.changes}
        records = [self.record(name) for name in (self.live, *self.names[-1:]) if name]
        return any(
            record.fingerprint == fingerprint and (record.status != "passed" or record.version in published)
            for record in records
            if not self.damage(record.version)
        )

    def model_folder(self, name: str) -> Path:
        return self.root / name / "model"

    def damage(self, name: str) -> str | None:
        try:
            self._read(name, verified_manifest)
        except RevalueError as error:
            return str(error)
        return None

    def intact(self, name: str) -> Path:
        self.load(name, verified_manifest)
        return self.model_folder(name)

    def load(self, name: str, read: Callable[[Path], Loaded]) -> Loaded:
        """This version's model, or an error that names the way out."""
        try:
            return self._read(name, read)
        except RevalueError as error:
            raise RevalueError(f"{error}{self._cure(name)}") from error

    def _read(self, name: str, read: Callable[[Path], Loaded]) -> Loaded:
        if not self.model_folder(name).exists():
            raise RevalueError(f"The model of {name} was pruned or removed.")
        return read(self.model_folder(name))

    def _cure(self, name: str) -> str:
        earlier = self.pointer.stack[-2::-1] if name == self.live else []
        sound = next((other for other in earlier if not self.damage(other)), None)
        way_back = "rollback" if [sound] == earlier[:1] else f"promote {sound}"
        cure = f" `revalue {way_back}{self.option}` returns to {sound}, which is intact." if sound else ""
        return f"{cure} `revalue rebuild {name}{self.option}` makes {name} again."

    def record(self, name: str) -> Record:
        return Record.model_validate_json((self.root / name / "record.json").read_bytes())

    def table(self, name: str, table: str) -> pd.DataFrame:
        return pd.read_parquet(self.root / name / f"{table}.parquet")

    def report(self, name: str) -> Path:
        return self.root / name / "report.html"

    def new_draft(self) -> Path:
        """A folder for a version being made. Only the holder of the workspace's lock may ask."""
        draft = self.root / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        return draft

    def keep(self, draft: Path, record: Record) -> None:
        write_text(draft / "record.json", record.model_dump_json(indent=1))
        flush(draft)
        draft.rename(self.root / record.version)

    def restore(self, name: str, model: Path) -> None:
        flush(model)
        shutil.rmtree(self.model_folder(name), ignore_errors=True)
        model.rename(self.model_folder(name))

    def pointing(self) -> BaseFileLock:
        """While it is held, nobody else changes which version is live."""
        self.root.mkdir(parents=True, exist_ok=True)
        return FileLock(self.root / "live.lock")

    def move_pointer(self, action: str, name: str | None, reason: str) -> Change:
        """With no name, to the version that was live before."""
        with self.pointing():
            pointer = self.pointer
            if name is None and len(pointer.stack) < 2:
                raise InputError("There is no earlier live version to roll back to.")
            change = Change.model_validate({"action": action, "version": name or pointer.stack[-2], "reason": reason})
            self.intact(change.version)
            write_text(self.root / "live.json", Pointer(changes=(*pointer.changes, change)).model_dump_json(indent=1))
        return change
