"""The monthly retrain."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from revalue.errors import Halted
from revalue.flows.ingest import feed_from_listings, load_files
from revalue.flows.training import train_candidate
from revalue.flows.watching import watched
from revalue.settings.training import Recipe
from revalue.store.loading import Loaded
from revalue.store.snapshot import Snapshot
from revalue.store.versions import Record
from revalue.store.workspace import Workspace
from revalue.tasks.cleanse import gather
from revalue.tasks.gate import health_gate
from revalue.tasks.publish import alias_champion, publish
from revalue.tasks.report import Draft, report
from revalue.tasks.track import log_retrain
from revalue.tracking.tracker import Tracker
from revalue.training import import_learners

Made = tuple[Draft, Record, list[str]]  # a version's files, its record, and the batches that its gate quarantined


@dataclass(frozen=True)
class Outcome:
    loaded: list[Loaded]
    record: Record | None = None  # none if there was nothing new
    quarantined: list[str] = field(default_factory=list)

    @property
    def nothing_new(self) -> bool:
        return self.record is None


class Stopped(Halted):
    """The gate refused or held the model."""

    def __init__(self, outcome: Outcome, record: Record) -> None:
        super().__init__(record.why_stopped)
        self.outcome = outcome


def warm_up(workspace: Workspace) -> None:
    """Slow first steps that need no Prefect server, for while it starts."""
    import_learners()
    Tracker(workspace).check()


def renew(
    workspace: Workspace,
    load: Callable[[], list[Loaded]],
    recipe: Recipe | None,
    make_version: Callable[[Workspace, Snapshot], Made],
) -> Outcome:
    """The month's round for either asset. Nothing goes live before `make_version` has logged it."""
    with workspace.writing():
        loaded, snapshot = load(), gather(workspace, recipe)
        if workspace.versions.has_judged(snapshot.fingerprint):
            alias_champion(workspace)
            return Outcome(loaded)
        draft, record, quarantined = make_version(workspace, snapshot)
        publish(workspace, draft.folder, record)
        alias_champion(workspace)
    outcome = Outcome(loaded, record, quarantined)
    if record.status != "passed":
        raise Stopped(outcome, record)
    return outcome


def _make_version(workspace: Workspace, snapshot: Snapshot) -> Made:
    new = train_candidate(workspace, snapshot, workspace.versions.next_name)
    evidence, checks, quarantined = health_gate(workspace, new.model, new.cleansed, new.choice, new.tested)
    draft = report(workspace, evidence, checks, new.cleansed)
    return draft, log_retrain(workspace, draft, evidence), quarantined


@watched
def retrain(
    home: Path,
    files: list[Path],
    mapping: Path | None = None,
    as_of: str | None = None,
    recipe: Recipe | None = None,
) -> Outcome:
    workspace = Workspace.at(home)

    def load() -> list[Loaded]:
        return load_files(workspace, files, mapping, as_of) + feed_from_listings(workspace)

    return renew(workspace, load, recipe, _make_version)
