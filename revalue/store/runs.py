"""The workspace's own note of its latest flow runs, so that `status` needs no server."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import Field

from revalue.disk import is_held, write_text
from revalue.settings.strict import Strict
from revalue.store.ledger import now

KEPT_A_JOB = 30
# stopped: by the health gate or a crawl's checks. declined: by the input of, or at the wish of, whoever ran it.
State = Literal["running", "done", "nothing new", "stopped", "declined", "failed", "crashed"]


class Run(Strict):
    id: str  # Prefect's
    job: str
    scheduled: bool
    started: str = Field(default_factory=now)
    ended: str = ""
    state: State = "running"
    message: str = ""
    closed: bool = False  # Prefect and MLflow are known not to show it as running

    @property
    def finished(self) -> bool:
        return self.state in ("done", "nothing new", "stopped")


@dataclass(frozen=True)
class Runs:
    root: Path

    def all(self) -> list[Run]:
        """Oldest first. One whose process died without a word has crashed."""
        return sorted(filter(None, map(self._read, self.root.glob("[!.]*.json"))), key=lambda run: run.started)

    def is_alive(self, run_id: str) -> bool:
        return is_held(self.root / f"{run_id}.lock")

    def note(self, run: Run, **changes: object) -> None:
        write_text(self.root / f"{run.id}.json", run.model_copy(update=changes).model_dump_json(indent=1))

    @contextmanager
    def living(self, run: Run) -> Iterator[None]:
        self.root.mkdir(exist_ok=True)
        with FileLock(self.root / f"{run.id}.lock"):
            alike = [old for old in self.all() if (old.job, old.scheduled) == (run.job, run.scheduled) and old.closed]
            for old in alike[:-KEPT_A_JOB]:
                for file in self.root.glob(f"{old.id}.*"):
                    file.unlink(missing_ok=True)
            self.note(run)
            yield

    def _read(self, file: Path) -> Run | None:
        try:
            run = Run.model_validate_json(file.read_bytes())
            if run.state == "running" and not self.is_alive(run.id):
                run = Run.model_validate_json(file.read_bytes())  # it may have ended just now
                if run.state == "running":
                    return run.model_copy(update={"state": "crashed", "message": "Its process was killed."})
        except FileNotFoundError:
            return None
        return run
