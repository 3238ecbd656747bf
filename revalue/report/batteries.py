"""The plots and tables that only the battery model's report has."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from revalue.battery.model import PackModel
from revalue.battery.packs import HEALTH
from revalue.battery.training import Candidate
from revalue.fields import BATTERY
from revalue.reading.rows import with_all_fields
from revalue.report.plots import BLUE, error_plot, new_axes


def battery_plots(candidate: Candidate) -> dict[str, Figure]:
    figure, axes = new_axes("The wolves' search for C and sigma", "iteration", "best cross-validated R²")
    for name, trial in candidate.choice.trials.items():
        if trial.fitted.tuning:
            axes.plot(trial.fitted.tuning.curve, marker=".", label=name)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(frameon=False)
    return {"health": _health_plot(candidate.model), "errors": error_plot(candidate.tested.scores), "search": figure}


def _health_plot(model: PackModel) -> Figure:
    figure, axes = new_axes("The typical pack's price by health, with its 80% range", "health")
    factors = model.pricer.trend.factors
    place = factors.names.index(HEALTH)
    health = np.linspace(factors.low[place], factors.high[place])
    typical = dict(zip(factors.names, factors.typical, strict=True))
    packs = with_all_fields(pd.DataFrame(typical | {HEALTH: health}), BATTERY)
    values = model.appraise(packs)
    axes.plot(packs[HEALTH], values["value"], color=BLUE)
    axes.fill_between(packs[HEALTH], values["value_low"], values["value_high"], color=BLUE, alpha=0.12, lw=0)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def factor_table(model: PackModel) -> pd.DataFrame:
    factors = model.pricer.trend.factors
    return pd.DataFrame(
        {
            "factor": factors.names,
            "screening": np.where(np.isin(factors.names, factors.screened_out), "dropped", "kept"),
            "correlation": np.round(factors.correlations, 2),
            "lowest": factors.low,
            "typical": np.round(factors.typical, 4),
            "highest": factors.high,
            "effect": [f"±{model.facts.sway[name]:.1%}" for name in factors.names],
        }
    )
