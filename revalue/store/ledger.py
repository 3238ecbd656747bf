"""The `batches` table: every load, withdrawal and quarantine, in order. Writing here commits a load."""

import getpass
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from revalue.errors import InputError
from revalue.months import month_of
from revalue.reading.mapping import Mapping
from revalue.settings.strict import Strict
from revalue.store.tables import Tables


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


class Act(Strict):
    """Who did something, when and why."""

    at: str = Field(default_factory=now)
    by: str = Field(default_factory=getpass.getuser)
    reason: str = ""


class Event(Act):
    batch: str
    action: Literal["loaded", "withdrawn", "quarantined", "reinstated"]
    key: str = ""  # withdraws or reinstates only the row of this key
    table: str = ""
    file: str = ""
    source: str = ""
    rows: int = 0
    rejected: int = 0
    mapping: str = ""  # the currency, basis and features that it declared, as JSON
    months: str = ""  # a quarantine of only these months, as in "2021-06 2021-07"


class Batch(Strict):
    batch: str
    table: str
    file: str
    rows: int
    rejected: int
    state: Literal["loaded", "withdrawn", "quarantined", "reinstated", "superseded"]
    months: str
    reason: str

    @property
    def counts(self) -> bool:
        return self.state in ("loaded", "reinstated") or bool(self.months)


@dataclass(frozen=True)
class Ledger:
    events: tuple[Event, ...]

    @classmethod
    def read(cls, tables: Tables) -> "Ledger":
        rows = sorted(
            tables.read("batches").fillna({"key": ""}).to_dict("records"), key=lambda row: row.pop("sequence")
        )
        return cls(tuple(Event(**row) for row in rows))

    def with_event(self, event: Event) -> "Ledger":
        return Ledger((*self.events, event))

    def commit(self, tables: Tables, event: Event) -> "Ledger":
        tables.append("batches", pd.DataFrame([event.model_dump() | {"sequence": len(self.events)}]))
        return self.with_event(event)

    @cached_property
    def batches(self) -> dict[str, Batch]:
        batches: dict[str, Batch] = {}
        # A file loaded again with another mapping replaces its earlier reading.
        readings: dict[str, list[str]] = {}
        for event in (event for event in self.events if not event.key):
            earlier = batches.get(event.batch)
            state = {"state": event.action, "months": event.months, "reason": event.reason}
            if earlier is None:
                batches[event.batch] = Batch.model_validate(event.model_dump(include=set(Batch.model_fields)) | state)
            elif event.action != "loaded":
                batches[event.batch] = earlier.model_copy(update=state)
            if event.action == "loaded":
                readings.setdefault(event.source, []).append(event.batch)
        for twins in readings.values():
            latest = next((name for name in reversed(twins) if batches[name].counts), None)
            for name in twins:
                if name != latest and batches[name].counts:
                    batches[name] = batches[name].model_copy(update={"state": "superseded", "months": ""})
        return batches

    @cached_property
    def withdrawn_rows(self) -> dict[int, Event]:
        """By key, the rows that a person took out one at a time."""
        latest = {int(event.key): event for event in self.events if event.key}
        return {key: event for key, event in latest.items() if event.action == "withdrawn"}

    def find(self, name: str) -> Batch:
        """By its id, or by its file's name if only one batch has that."""
        found = [batch for batch in self.batches.values() if Path(name).name in (batch.batch, batch.file)]
        if len(found) != 1:
            known = ", ".join(f"{batch.batch} ({batch.file})" for batch in found or self.batches.values()) or "none"
            raise InputError(f"'{name}' does not name one batch. Give one of: {known}.")
        return found[0]

    @property
    def market(self) -> Mapping:
        """The workspace's currency, basis and features: of each, the last that a counted batch declared."""
        declared: dict[str, object] = {}
        for event in self.events:
            if event.mapping and self.batches[event.batch].counts:
                declared |= Mapping.model_validate_json(event.mapping).model_dump(exclude_defaults=True)
        return Mapping.model_validate(declared)

    def counted(self, rows: pd.DataFrame) -> np.ndarray:
        """Which stored rows belong to a load that was committed and still counts."""
        loads = [(event.batch, place) for place, event in enumerate(self.events) if event.action == "loaded"]
        loads = [load for load in loads if self.batches[load[0]].counts]
        keep = pd.MultiIndex.from_frame(rows[["batch", "sequence"]]).isin(loads)
        for batch in self.batches.values():
            if batch.months:
                keep &= ~(
                    (rows["batch"] == batch.batch) & np.isin(month_of(rows["date"]), month_of(batch.months.split()))
                )
        return np.asarray(keep)
