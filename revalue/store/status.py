"""A workspace at a glance, and whether it needs a person."""

from revalue.settings.strict import Strict
from revalue.store.ledger import Batch, Ledger
from revalue.store.listings import failing_crawls
from revalue.store.versions import Change, Record
from revalue.store.workspace import Workspace


class Status(Strict):
    home: str
    live: str | None
    model: Record | None
    report: str | None
    versions: dict[str, str]  # the gate's verdict on each
    changes: tuple[Change, ...]
    batches: list[Batch]
    mlflow_uri: str
    needs_a_person: list[str]


def status(workspace: Workspace) -> Status:
    versions = workspace.versions
    records, live, changes = (
        [versions.record(name) for name in versions.names],
        versions.live,
        versions.pointer.changes,
    )
    ledger, needs = Ledger.read(workspace.tables), failing_crawls(workspace.tables)
    if live is None:
        needs.append("No model is live. Run `revalue retrain FILE`.")
    elif damage := versions.damage(live):
        needs.append(damage)
    if records and (last := records[-1]).status != "passed":
        # A promotion, rollback, withdrawal or reinstatement since then shows that a person has looked.
        acts = [*changes, *(event for event in ledger.events if event.action in ("withdrawn", "reinstated"))]
        if not any(act.at > last.at for act in acts):
            cure = (
                f"`revalue promote {last.version}`"
                if last.status == "held"
                else "correct or withdraw the data, and retrain"
            )
            needs.append(f"{last.why_stopped}. Read {versions.report(last.version)}, then {cure}.")
    return Status(
        home=str(workspace.home),
        live=live,
        model=versions.record(live) if live else None,
        report=str(versions.report(live)) if live else None,
        versions={record.version: record.status for record in records},
        changes=changes,
        batches=list(ledger.batches.values()),
        mlflow_uri=workspace.mlflow_uri,
        needs_a_person=needs,
    )
