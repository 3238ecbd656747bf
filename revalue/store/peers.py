"""The stored sales that a new file's units are held against."""

import pandas as pd

from revalue.errors import InputError
from revalue.reading.delivery import Checked
from revalue.reading.survey import thinned
from revalue.store.ledger import Ledger
from revalue.store.tables import Tables
from revalue.valuation.plausibility import COMPARED, own_doubts, unit_doubts

NEAR_DAYS = 45
ENOUGH_PEERS = 500


def check_units(tables: Tables, files: list[Checked], gated: bool) -> None:
    """Each file against the stored sales, or failing those against the files before it.

    `gated` leaves all but miles to the health gate, which quarantines the file and tells someone.
    """
    ledger, earlier = Ledger.read(tables), pd.DataFrame()
    for checked in files:
        delivery = checked.delivery
        rows, trusted = thinned(delivery.rows.drop(index=checked.reasons.index)), delivery.mapping.trust_units
        peers = _stored(tables, ledger, rows["date"].median(), delivery.source)
        doubts = unit_doubts(rows, earlier if peers.empty else peers, trusted)
        for doubt in doubts + own_doubts(rows, trusted):
            if doubt.is_miles or not gated:
                raise InputError(f"{delivery.path}: {doubt} Nothing was stored.")
        earlier = thinned(pd.concat([earlier, rows])) if len(earlier) else rows


def _stored(tables: Tables, ledger: Ledger, day: pd.Timestamp, source: str) -> pd.DataFrame:
    """Not the file's own earlier reading, which a corrected mapping replaces."""
    own = {event.batch for event in ledger.events if event.source == source}
    days = pd.date_range(day.normalize() - pd.Timedelta(days=NEAR_DAYS), periods=2 * NEAR_DAYS).date.tolist()
    for near in ({"date": days}, {}):
        rows = tables.read("sales_history", [*COMPARED, "batch", "sequence", "content"], None, **near)
        if len(rows):
            rows = rows[ledger.counted(rows) & ~rows["batch"].isin(own)]
        if len(rows) >= ENOUGH_PEERS:
            break
    return thinned(rows.sort_values("content")) if len(rows) else rows
