"""Replay the stored history from several origins."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from revalue.cleanse.scope import in_scope
from revalue.flows.training import train_candidate
from revalue.flows.watching import watched
from revalue.flows.workers import workers
from revalue.health import replay
from revalue.health.gate import Live
from revalue.months import label, month_of
from revalue.store.ledger import Ledger
from revalue.store.workspace import Workspace
from revalue.tasks.backtest import judge_month, replay_origin
from revalue.tasks.cleanse import gather
from revalue.tasks.track import log_gate_replay, log_replay


@dataclass(frozen=True)
class Replay:
    run_id: str
    origins: list[str]
    summary: pd.DataFrame


@watched
def backtest(home: Path, origins: int | None = None) -> Replay:
    workspace = Workspace.at(home)
    snapshot = gather(workspace)
    sales, _ = in_scope(snapshot.sales, workspace.settings.scope)
    months = replay.origins(sales, origins or replay.DEFAULT_ORIGINS)
    given = {"sales": sales, "context": snapshot.context}
    with workers(workspace.settings) as pool:
        replays = [pool.submit(replay_origin, given | {"origin": month}) for month in months]
        summary = replay.summarise(pd.concat([each.result() for each in replays], ignore_index=True))
    labels = [label(month) for month in months]
    return Replay(log_replay(workspace, snapshot, labels, summary), labels, summary)


@watched
def replay_gate(home: Path, origins: int | None = None) -> Replay:
    """Each month's sales arrive as a batch of their own, and nobody steps in. Nothing is stored or published."""
    workspace = Workspace.at(home)
    snapshot = gather(workspace)
    months = replay.retrain_months(in_scope(snapshot.sales, workspace.settings.scope)[0])[-(origins or 0) :]
    # Each label names a batch. Earlier sales all came with the first.
    labels, arrived = [label(month) for month in months], np.searchsorted(months, month_of(snapshot.sales["date"]))
    sales = snapshot.sales[arrived < len(months)].assign(batch=np.array(labels)[arrived[arrived < len(months)]])
    live, rows = None, []
    for month in labels:
        known = replace(snapshot, sales=sales[sales["batch"] <= month], ledger=Ledger(()))
        new = train_candidate(workspace, known, month)
        row, blames = judge_month(new.cleansed.evidence(new.model, new.choice, new.tested, live))
        sales = replay.without_blamed(sales, blames)
        if row["gate"] == "passed":
            live = Live(new.model, labels[: labels.index(month) + 1], new.tested.metrics)
        rows.append(row | {"live": live.model.version if live else ""})
    summary = pd.DataFrame(rows)
    return Replay(log_gate_replay(workspace, snapshot, summary), labels, summary)
