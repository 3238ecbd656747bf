"""The model report: one HTML file that needs nothing else."""

import base64
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from revalue.health.drift import LiveError
from revalue.health.gate import Evidence
from revalue.health.metrics import by_segment, metrics
from revalue.report.templates import fill
from revalue.store.ledger import Batch
from revalue.store.versions import Record

METRICS = {
    "sales": ("Sales", "{:,.0f}"),
    "mae_ratio_points": ("MAE, ratio points", "{:.2f}"),
    "mae": ("MAE", "{:,.0f}"),
    "mae_by_model": ("MAE by model", "{:,.2f}"),
    "mape": ("MAPE", "{:.1%}"),
    "median_error": ("Median error", "{:.1%}"),
    "bias": ("Bias", "{:+.1%}"),
    "rmse": ("RMSE", "{:,.0f}"),
    "r2": ("R²", "{:.3f}"),
    "within_5": ("Within 5%", "{:.0%}"),
    "within_10": ("Within 10%", "{:.0%}"),
    "coverage": ("In 80% range", "{:.0%}"),
}
SHOWN_MOVERS = 10
SHOWN_MONTHS = 12


def readable(table: pd.DataFrame) -> pd.DataFrame:
    """A table of metrics, as text under plain headings."""
    columns = {name: METRICS[name] for name in table if name in METRICS}
    texts = {name: table[name].map(form.format, na_action="ignore") for name, (_, form) in columns.items()}
    return table.assign(**texts).fillna("").rename(columns={name: title for name, (title, _) in columns.items()})


def vehicle_facts(evidence: Evidence, movers: pd.DataFrame) -> dict[str, Any]:
    """What only the vehicle model's report has."""
    candidates = [{"candidate": name} | metrics(trial.scores) for name, trial in evidence.choice.trials.items()]
    return {
        "candidates": pd.DataFrame(candidates),
        "market": evidence.model.pricer.schema.market,
        "pricer": evidence.model.pricer,
        "window": evidence.backtest.trial.window,
        "choosing": evidence.choice.trials[evidence.choice.winner].window,
        "movers": movers,
        "top_movers": movers.loc[movers["change"].abs().nlargest(SHOWN_MOVERS).index].fillna(""),
    }


def page(
    template: str,
    record: Record,
    batches: Iterable[Batch],
    plots: list[Path],
    live_errors: list[LiveError],
    *,
    scores: pd.DataFrame,
    candidates: pd.DataFrame,
    left_out: pd.Series,
    **own: object,
) -> str:
    """What the reports of both assets share."""
    return fill(
        template,
        record=record,
        accuracy=readable(by_segment(scores)),
        candidates=readable(candidates),
        batches=pd.DataFrame(batch.model_dump() for batch in batches).drop(columns="months"),
        left_out=left_out.value_counts(),
        plots={path.stem: base64.b64encode(path.read_bytes()).decode() for path in plots},
        live_errors=readable(pd.DataFrame(error.model_dump() for error in live_errors[-SHOWN_MONTHS:])),
        **own,
    )
