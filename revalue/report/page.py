"""The model report: one HTML file that needs nothing else."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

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


@dataclass(frozen=True)
class Contents:
    record: Record
    evidence: Evidence
    batches: list[Batch]
    left_out: pd.Series
    movers: pd.DataFrame
    live_errors: list[LiveError]
    plots: list[Path]


def readable(table: pd.DataFrame) -> pd.DataFrame:
    """A table of metrics, as text under plain headings."""
    columns = {name: METRICS[name] for name in table if name in METRICS}
    texts = {name: table[name].map(form.format, na_action="ignore") for name, (_, form) in columns.items()}
    return table.assign(**texts).fillna("").rename(columns={name: title for name, (title, _) in columns.items()})


def render(contents: Contents) -> str:
    evidence = contents.evidence
    candidates = [{"candidate": name} | metrics(trial.scores) for name, trial in evidence.choice.trials.items()]
    return page(
        "report.html",
        contents.record,
        evidence.backtest.scores,
        pd.DataFrame(candidates),
        contents.batches,
        contents.left_out,
        contents.plots,
        market=evidence.model.pricer.schema.market,
        pricer=evidence.model.pricer,
        window=evidence.backtest.trial.window,
        choosing=evidence.choice.trials[evidence.choice.winner].window,
        movers=contents.movers,
        live_errors=contents.live_errors,
        top_movers=contents.movers.loc[contents.movers["change"].abs().nlargest(SHOWN_MOVERS).index].fillna(""),
    )


def page(
    template: str,
    record: Record,
    scores: pd.DataFrame,
    candidates: pd.DataFrame,
    batches: list[Batch],
    left_out: pd.Series,
    plots: list[Path],
    live_errors: Sequence[LiveError] = (),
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
