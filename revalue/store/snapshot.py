"""Everything that a training run reads from the workspace, at one moment."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from revalue.errors import InputError
from revalue.model.series import no_series
from revalue.settings import Settings
from revalue.store.history import counted, current, with_features
from revalue.store.ledger import Ledger
from revalue.store.tables import Tables
from revalue.training import Context


@dataclass(frozen=True)
class Snapshot:
    sales: pd.DataFrame
    context: Context
    ledger: Ledger
    tables: dict[str, int]
    fingerprint: str

    @property
    def vouched(self) -> set[str]:
        """Batches that a person put back, which the gate does not blame again."""
        return {name for name, batch in self.ledger.batches.items() if batch.state == "reinstated"}


def take_snapshot(tables: Tables, settings: Settings) -> Snapshot:
    ledger = Ledger.read(tables)
    sales, series = (current(counted(tables, ledger, table)) for table in ("sales", "market"))
    if sales.empty:
        raise InputError(
            "There are no sales to train on. Give a file, or see `revalue status` for withdrawn and quarantined ones."
        )
    market = ledger.market
    # Sorted by content, so that the model does not depend on the order in which files or rows came.
    sales = with_features(sales.sort_values(["date", "content"], ignore_index=True), market.features)
    digest = hashlib.sha256(
        (market.model_dump_json() + settings.model_dump_json(include={"scope", "training", "gate"})).encode()
    )
    for rows in (sales, series):
        digest.update(np.sort(rows.get("content", [])).tobytes())
    reinstated = [batch.batch for batch in ledger.batches.values() if batch.state == "reinstated"]
    versions = {name: tables.version(name) for name in ("batches", "sales_history", "market_history")}
    return Snapshot(
        sales,
        Context(market, no_series() if series.empty else series, settings),
        ledger,
        {name: version for name, version in versions.items() if version is not None},
        " ".join([digest.hexdigest()[:16], *reinstated]),
    )
