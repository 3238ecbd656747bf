"""A workspace at a glance."""

from datetime import UTC, date, datetime

from revalue.cleanse.scope import out_of_scope
from revalue.health.drift import LiveError, live_error
from revalue.model.published import Model
from revalue.operations.needs import needs
from revalue.operations.timetable import Timetable
from revalue.settings.strict import Strict
from revalue.store.history import counted, current, with_features
from revalue.store.ledger import Batch, Ledger
from revalue.store.runs import Run
from revalue.store.versions import Change, Record, live_errors
from revalue.store.workspace import Workspace


class Status(Strict):
    home: str
    live: str | None
    live_days: int | None
    model: Record | None
    report: str | None
    live_error: LiveError | None  # on the sales that were loaded since it was trained
    live_errors: list[LiveError]  # of each live model in turn, by month
    last_load: str | None
    last_sale: date | None
    versions: dict[str, str]  # the gate's verdict on each
    changes: tuple[Change, ...]
    batches: list[Batch]
    scheduler_running: bool
    last_runs: list[Run]
    next_runs: dict[str, datetime]
    mlflow_uri: str
    needs_a_person: list[str]


def status(workspace: Workspace) -> Status:
    versions, ledger, timetable = workspace.versions, Ledger.read(workspace.tables), Timetable(workspace)
    records, live, changes, now = versions.records, versions.live, versions.pointer.changes, datetime.now(UTC)
    record = versions.record(live) if live else None
    error, last_sale = _since_training(workspace, ledger, record)
    return Status(
        home=str(workspace.home),
        live=live,
        live_days=(now - datetime.fromisoformat(changes[-1].at)).days if live else None,
        model=record,
        report=str(versions.report(live)) if live else None,
        live_error=error,
        live_errors=live_errors(records),
        last_load=max((event.at for event in ledger.events if event.action == "loaded"), default=None),
        last_sale=last_sale,
        versions={record.version: record.status for record in records},
        changes=changes,
        batches=list(ledger.batches.values()),
        scheduler_running=timetable.is_served,
        last_runs=list({run.job: run for run in workspace.runs.all()}.values()),
        next_runs={job.name: job.next_due(now) for job in timetable.jobs},
        mlflow_uri=workspace.mlflow_uri,
        needs_a_person=needs(workspace) + [f"No model is live. {versions.how_to_train}."] * (live is None),
    )


def _since_training(workspace: Workspace, ledger: Ledger, live: Record | None) -> tuple[LiveError | None, date | None]:
    """The live model's error on later sales, and the date of the latest sale. Only later batches are read."""
    if live is None or not live.last_sale:
        return None, None
    last_sale = date.fromisoformat(live.last_sale)
    later = [
        name
        for name, batch in ledger.batches.items()
        if batch.table == "sales" and batch.counts and name not in live.batches
    ]
    if not later or (rows := current(counted(workspace.tables, ledger, "sales", batch=later))).empty:
        return None, last_sale
    last_sale = max([last_sale, *rows["date"].dropna().nlargest(1).dt.date])
    if workspace.versions.damage(live.version):
        return None, last_sale
    if workspace.asset == "battery":
        from revalue.battery import gate, packs
        from revalue.store.snapshot import battery_series

        priced = packs.with_market(with_features(rows, ledger.market.features), battery_series(workspace))
        return gate.live_error(workspace.model(live.version, gate.PackModel.load), priced), last_sale
    model = workspace.model(live.version, Model.load)
    sales = with_features(rows, model.pricer.schema.market.features)
    return live_error(model, sales.drop(index=out_of_scope(sales, workspace.settings.scope).index)), last_sale
