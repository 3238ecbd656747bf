"""From a snapshot to a candidate model: the stages that the retrain, a rebuild and a replay share."""

from dataclasses import dataclass

import pyarrow as pa
from prefect.futures import wait

from revalue.flows.workers import workers
from revalue.health.backtest import Backtest, Choice
from revalue.model.published import Model
from revalue.store.snapshot import Snapshot
from revalue.store.workspace import Workspace
from revalue.tasks.backtest import back_test
from revalue.tasks.cleanse import Cleansed, apply_scope, cleanse
from revalue.tasks.fit import fit_before_window, fit_candidates, fit_winner


@dataclass(frozen=True)
class Candidate:
    model: Model
    cleansed: Cleansed
    choice: Choice
    tested: Backtest


def train_candidate(workspace: Workspace, snapshot: Snapshot, version: str) -> Candidate:
    scoped = apply_scope(snapshot)
    # Each of the three cleanses and fits on its own rows alone, so they can run side by side.
    with workers(workspace.settings, threads=min(workspace.settings.threads, 2)) as pool:
        choosing, before = (pool.submit(fit, {"scoped": scoped}) for fit in (fit_candidates, fit_before_window))
        # Past the size of the others' samples, the full fit needs the memory to itself.
        if workspace.settings.threads == 1 or len(scoped.sales) > snapshot.context.settings.training.sample_rows:
            wait([choosing, before])
            pa.default_memory_pool().release_unused()
        cleansed, choice, pricer = cleanse(scoped), choosing.result(), before.result()
    tested = back_test(pricer, scoped.window, choice)
    return Candidate(fit_winner(cleansed, choice, tested, version), cleansed, choice, tested)
