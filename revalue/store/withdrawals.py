"""Take a batch or one sale out of training, or put it back. Both are events in the ledger."""

from typing import Any, Literal

import pandas as pd

from revalue.errors import InputError
from revalue.store.history import counted, current
from revalue.store.ledger import Batch, Event, Ledger
from revalue.store.workspace import Workspace

Action = Literal["withdrawn", "reinstated"]


def mark_batch(workspace: Workspace, name: str, action: Action, reason: str) -> Batch:
    with workspace.writing():
        ledger = Ledger.read(workspace.tables)
        batch = ledger.find(name)
        if action == "reinstated" and batch.state not in ("withdrawn", "quarantined"):
            raise InputError(
                f"Batch {batch.batch} is {batch.state}; only a withdrawn or quarantined one can be reinstated."
            )
        event = Event(batch=batch.batch, action=action, reason=reason)
        return ledger.commit(workspace.tables, event).batches[batch.batch]


def sales_by_key(workspace: Workspace, ledger: Ledger, columns: list[str] | None = None, **equal: Any) -> pd.DataFrame:
    """With those that are withdrawn singly; the latest loaded first."""
    rows = current(counted(workspace.tables, ledger, "sales", columns, withdrawn=True, **equal))
    return rows.set_index("key")[::-1] if len(rows) else rows


def mark_sale(workspace: Workspace, key: int, batch: str, action: Action, by: str, reason: str) -> None:
    with workspace.writing(wait=False):
        ledger = Ledger.read(workspace.tables)
        if (key in ledger.withdrawn_rows) == (action == "withdrawn"):
            raise InputError(f"This sale is {'already' if action == 'withdrawn' else 'not'} withdrawn.")
        ledger.commit(workspace.tables, Event(batch=batch, key=str(key), action=action, by=by, reason=reason))
