"""Store a checked file: its new and corrected rows, its rejected ones, and the event that commits them."""

import hashlib
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from revalue.fields import FIELDS, MARKET
from revalue.reading.delivery import Checked, Delivery
from revalue.reading.text import as_arrow, header_key
from revalue.store.history import counted, current, packed
from revalue.store.identity import IDENTITIES, inherited_keys, own_keys, repeated_sales, row_hashes
from revalue.store.ledger import Event, Ledger
from revalue.store.tables import Tables

MAX_LOOKED_UP = 50_000  # ids; for more, reading every row is faster


@dataclass(frozen=True)
class Loaded:
    file: str
    batch: str
    state: str
    rows: int
    added: int
    replaced: int
    unchanged: int
    rejected: int
    emptied: dict[str, int]

    def __str__(self) -> str:
        counts = {name: getattr(self, name) for name in ("added", "replaced", "unchanged", "rejected")}
        text = f"{self.file} is batch {self.batch}: " + ", ".join(f"{count:,} {name}" for name, count in counts.items())
        if self.emptied:
            text += "; emptied as unreadable or out of range: " + ", ".join(
                f"{count:,} {name}" for name, count in self.emptied.items()
            )
        if self.state in ("withdrawn", "quarantined"):
            text += f". It is {self.state}; `revalue reinstate {self.batch}` puts it back"
        return text + "."


def load(tables: Tables, checked: Checked) -> Loaded:
    delivery, table = checked.delivery, checked.delivery.table
    rows = _stored_form(delivery)
    batch = hashlib.sha256(np.sort(rows["content"]).tobytes()).hexdigest()[:10]
    bad = rows.loc[checked.reasons.index].assign(reason=checked.reasons, file=delivery.path.name)
    good = rows.drop(index=bad.index).drop_duplicates("content")
    before = Ledger.read(tables)
    known = before.batches.get(batch)
    declared = delivery.mapping.model_dump_json(include={"currency", "basis", "features"}) if table == "sales" else ""
    event = Event(
        batch=batch,
        action="loaded",
        table=table,
        file=delivery.path.name,
        source=delivery.source,
        mapping=declared,
    )
    after = before.with_event(event)

    history = _related(tables, after, good, delivery)
    if len(history):  # a killed attempt at this very load may have left rows, which are not yet stored
        history = history[history["sequence"] < len(before.events)]
    stored = current(history)
    good = _keyed(good, stored, delivery)
    if known and known.state in ("withdrawn", "quarantined"):
        good = good[:0]
    elif len(stored):
        # A file seen before must not undo the corrections that came after it.
        good = good[~good["content"].isin((history if known else stored)["content"])]
    replaced = int(good["key"].isin(stored.get("key", [])).sum())

    bookkeeping = {"batch": batch, "sequence": len(before.events)}
    new_faults = not known and len(bad) > 0
    twin = after.batches[batch].counts and any(
        not after.batches[name].counts for name, old in before.batches.items() if old.counts
    )
    if len(good):
        tables.append(f"{table}_history", good.assign(**bookkeeping))
    if new_faults:
        tables.append("rejected", bad.assign(**bookkeeping))
    if len(good) or new_faults or twin or after.market != before.market:
        before.commit(tables, event.model_copy(update={"rows": len(good), "rejected": len(bad)}))
    unchanged = len(rows) - len(bad) - len(good)
    state = after.batches[batch].state
    return Loaded(
        str(delivery.path),
        batch,
        state,
        len(rows),
        len(good) - replaced,
        replaced,
        unchanged,
        len(bad),
        checked.emptied,
    )


def _related(tables: Tables, ledger: Ledger, rows: pd.DataFrame, delivery: Delivery) -> pd.DataFrame:
    """The stored rows that these could repeat or correct: those with one of their ids, or with none and their date."""
    if delivery.table == "market":
        return counted(tables, ledger, "market", ["series"], withdrawn=True)
    read = partial(counted, tables, ledger, "sales", IDENTITIES[delivery.asset].compared, withdrawn=True)
    ids, stored = rows["id"].dropna(), tables.read("sales_history", ["id"])
    if stored.empty or len(ids) > MAX_LOOKED_UP:
        return read()
    known = pa.array(stored["id"])
    shared = known.filter(pc.is_in(known, as_arrow(ids))).unique().to_pylist()  # pandas' isin takes twice as long
    days = [None if pd.isna(day) else day.date() for day in rows["date"][rows["id"].isna()].unique()]
    return pd.concat([read(id=shared), read(id=[None], date=days)], ignore_index=True)


def _stored_form(delivery: Delivery) -> pd.DataFrame:
    named = delivery.rows[list(FIELDS[delivery.asset] if delivery.table == "sales" else MARKET)]
    features = delivery.rows[list(delivery.mapping.features.names)].astype("str")
    taken = {header_key(name) for name in features}
    others = pd.concat(
        [features, delivery.others[[name for name in delivery.others if header_key(name) not in taken]]],
        axis=1,
    )
    content = row_hashes(pd.concat([named, others], axis=1))
    return named.assign(other=packed(others), row=delivery.numbers, content=content)


def _keyed(rows: pd.DataFrame, stored: pd.DataFrame, delivery: Delivery) -> pd.DataFrame:
    if delivery.table == "market":
        keyed = rows.assign(key=row_hashes(rows[[name for name in MARKET if name != "value"]]))
        return keyed.drop_duplicates("key", keep="last")
    identity = IDENTITIES[delivery.asset]
    rows = rows[~repeated_sales(rows, identity)]
    keys = pd.Series(own_keys(rows[list(FIELDS[delivery.asset])]), rows.index)
    if len(stored):
        inherited = inherited_keys(rows, stored, identity)
        keys.loc[inherited.index] = inherited.to_numpy()
    return rows.assign(key=keys)
