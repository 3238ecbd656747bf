"""Gather the stored sales, and decide which to leave out."""

import logging
from dataclasses import dataclass

import pandas as pd
from prefect import task

from revalue.cleanse.scope import ABOVE_NEW_PRICE, in_scope
from revalue.settings import Recipe
from revalue.store.snapshot import Snapshot, take_snapshot
from revalue.store.workspace import Workspace
from revalue.training import Screening, screen

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Cleansed:
    snapshot: Snapshot
    screening: Screening
    left_out: pd.Series  # the reason, by the sale's index

    @property
    def priced(self) -> pd.DataFrame:
        above_new = self.left_out.index[self.left_out == ABOVE_NEW_PRICE]
        return pd.concat([self.screening.sales, self.snapshot.sales.loc[above_new]])


@task
def gather(workspace: Workspace, recipe: Recipe | None = None) -> Snapshot:
    settings = workspace.settings
    if recipe:
        settings = settings.model_copy(update={"training": settings.training.model_copy(update={"recipe": recipe})})
    return take_snapshot(workspace.tables, settings)


@task
def cleanse(snapshot: Snapshot) -> Cleansed:
    log.info("Cleansing %s sales", f"{len(snapshot.sales):,}")
    sales, reasons = in_scope(snapshot.sales, snapshot.context.settings.scope)
    screening = screen(sales, snapshot.context)
    flagged = pd.Series("price is an anomaly", sales.index[screening.flagged], dtype="str")
    log.info("Left out %s sales as out of scope and %s as anomalies", f"{len(reasons):,}", f"{len(flagged):,}")
    return Cleansed(snapshot, screening, pd.concat([reasons, flagged]))
