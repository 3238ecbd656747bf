"""A study's report: one HTML file that needs nothing else."""

import warnings
from base64 import b64encode
from io import BytesIO

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure
from pandas.api.types import is_numeric_dtype

from revalue.lab.plots import difference_plot
from revalue.lab.splits import describe
from revalue.lab.study import Exhibit, Findings, Study
from revalue.report.page import METRICS, readable
from revalue.report.templates import fill

SHOWN_ROWS = 500  # MLflow gets the whole of each table
BRIEF = ["mae_ratio_points", "mae", "median_error", "rmse", "r2", "within_5", "within_10"]


def standings(findings: Findings) -> pd.DataFrame:
    table = pd.DataFrame({"contender": name} | result.metrics for name, result in findings.results.items())
    differences = table.filter(like="_difference").columns
    own = [name for name in table if f"{name}_difference" in differences and name != "mae"]
    return table.filter(["contender", *BRIEF, *own, "seconds"])


def exhibits(study: Study, findings: Findings) -> list[Exhibit]:
    differences = findings.differences
    clear = (differences["low"] > 0) | (differences["high"] < 0)
    verdicts = np.where(clear, np.where(differences["difference"] > 0, "higher", "lower"), "not clear")
    how = "The contender's measure less the other's, with a 95% interval from a paired bootstrap over cars. "
    return [
        Exhibit("Contenders", "Seconds are for fitting and valuing, over all folds.", standings(findings)),
        Exhibit("Differences", how + "It leaves out the luck of the seed.", differences.assign(verdict=verdicts)),
        Exhibit("", "", [difference_plot(rows) for _, rows in differences.groupby("measure", sort=False)]),
        *study.exhibit(findings),
    ]


def as_words(table: pd.DataFrame) -> pd.DataFrame:
    def figure(number: float) -> str:
        return "" if np.isnan(number) else f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"

    own = {name: table[name].map(figure) for name in table.select_dtypes(float) if name not in METRICS}
    return readable(table.assign(**own)).rename(columns=lambda name: name.replace("_", " "))


def _svg(figure: Figure) -> bytes:
    """Text is left to the browser, whose fonts know more scripts than Matplotlib's."""
    stream = BytesIO()
    with rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(stream, format="svg", bbox_inches="tight")
    return stream.getvalue()


def _section(exhibit: Exhibit) -> tuple[Exhibit, pd.DataFrame | None, int, list[str]]:
    """With its table as text and how many columns come before the numbers, or with its plots."""
    if isinstance(table := exhibit.content, pd.DataFrame):
        numbers = [*map(is_numeric_dtype, table.dtypes), True]
        return exhibit, as_words(table.head(SHOWN_ROWS)), numbers.index(True), []
    return exhibit, None, 0, [b64encode(_svg(figure)).decode() for figure in exhibit.content]


def render(name: str, study: Study, findings: Findings, shown: list[Exhibit], run_id: str) -> str:
    about = {"name": name, "study": study, "bench": findings.bench, "split": describe(findings.windows)}
    return fill("study.html", sections=[*map(_section, shown)], run_id=run_id, **about)
