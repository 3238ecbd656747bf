"""Replay the stored history from several origins."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from prefect import flow

from revalue.cleanse.scope import in_scope
from revalue.health import replay
from revalue.months import label
from revalue.store.workspace import Workspace
from revalue.tasks.backtest import replay_origin
from revalue.tasks.cleanse import gather
from revalue.tasks.track import log_replay


@dataclass(frozen=True)
class Replay:
    run_id: str
    origins: list[str]
    summary: pd.DataFrame


@flow
def backtest(home: Path, origins: int = replay.DEFAULT_ORIGINS) -> Replay:
    workspace = Workspace.at(home)
    snapshot = gather(workspace)
    sales, _ = in_scope(snapshot.sales, workspace.settings.scope)
    months = replay.origins(sales, origins)
    summary = replay.summarise(
        pd.concat([replay_origin(sales, month, snapshot.context) for month in months], ignore_index=True)
    )
    labels = [label(month) for month in months]
    return Replay(log_replay(workspace, snapshot, labels, summary), labels, summary)
