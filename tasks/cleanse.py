"""Gather the stored sales, and decide which to leave out."""

import logging
from dataclasses import dataclass

import pandas as pd
from prefect import task

from revalue.cleanse.scope import ABOVE_NEW_PRICE, in_scope
from revalue.health.backtest import Backtest, Choice
from revalue.health.gate import Evidence, Live
from revalue.health.windows import Window, last_window
from revalue.model.published import Model
from revalue.settings.training import Recipe
from revalue.store.snapshot import Snapshot, take_battery_snapshot, take_snapshot
from revalue.store.workspace import Workspace
from revalue.training import Screening, screen

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Scoped:
    snapshot: Snapshot
    sales: pd.DataFrame
    left_out: pd.Series
    window: Window  # the latest sales, which only the back-test and the final fit may see


@dataclass(frozen=True)
class Cleansed:
    snapshot: Snapshot
    screening: Screening
    left_out: pd.Series  # the reason, by the sale's index

    @property
    def priced(self) -> pd.DataFrame:
        above_new = self.left_out.index[self.left_out == ABOVE_NEW_PRICE]
        return pd.concat([self.screening.sales, self.snapshot.sales.loc[above_new]])

    def evidence(self, model: Model, choice: Choice, tested: Backtest, live: Live[Model] | None) -> Evidence:
        sales, snapshot = self.screening.sales, self.snapshot
        return Evidence(model, choice, tested, sales, self.priced, snapshot.vouched, live, snapshot.context)


@task
def gather(workspace: Workspace, recipe: Recipe | None = None) -> Snapshot:
    settings, is_vehicle = workspace.settings, workspace.asset == "vehicle"
    if recipe:
        section = "training" if is_vehicle else "battery"
        settings = settings.model_copy(
            update={section: getattr(settings, section).model_copy(update={"recipe": recipe})}
        )
    return take_snapshot(workspace.tables, settings) if is_vehicle else take_battery_snapshot(workspace, settings)


@task(name="scope rules")
def apply_scope(snapshot: Snapshot) -> Scoped:
    settings = snapshot.context.settings
    sales, reasons = in_scope(snapshot.sales, settings.scope)
    log.info("%s sales are in scope, and %s are not", f"{len(sales):,}", f"{len(reasons):,}")
    return Scoped(snapshot, sales, reasons, last_window(sales, settings.training.seed))


@task
def cleanse(scoped: Scoped) -> Cleansed:
    screening = screen(scoped.sales, scoped.snapshot.context)
    flagged = pd.Series("price is an anomaly", scoped.sales.index[screening.flagged], dtype="str")
    log.info("Cleansing flagged %s prices", f"{len(flagged):,}")
    return Cleansed(scoped.snapshot, screening, pd.concat([scoped.left_out, flagged]))
