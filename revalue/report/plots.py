"""The plots of the model report, of MLflow runs and of explanations."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from revalue.health.metrics import log_errors
from revalue.model.cars import AGE
from revalue.model.catalogue import MODEL_DEPTH
from revalue.model.published import Model
from revalue.valuation.explanation import Explanation
from revalue.valuation.quote import quote
from revalue.valuation.request import Request, at_lease_end

BLUE, RED, GREEN, GREY = "#1f5fa8", "#c0392b", "#2e8b57", "#8a94a0"
CURVE_MODELS = 6
INDEX_MONTHS_AHEAD = 36


def new_axes(title: str, xlabel: str = "", ylabel: str = "") -> tuple[Figure, Axes]:
    figure = Figure(figsize=(6.4, 3.8), dpi=100)
    axes = figure.add_axes((0.12, 0.14, 0.84, 0.76))
    axes.set_title(title, loc="left", parse_math=False)
    axes.set(xlabel=xlabel, ylabel=ylabel, axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e6e9ed")
    return figure, axes


def error_plot(scores: pd.DataFrame) -> Figure:
    figure, axes = new_axes(
        "Errors on sales that the model had not seen", "value against price (ends: 50% or more)", "sales"
    )
    axes.stairs(
        *np.histogram(np.clip(np.expm1(-log_errors(scores)), -0.5, 0.5), 50, (-0.5, 0.5)),
        fill=True,
        color=BLUE,
    )
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def curve_plot(model: Model) -> Figure:
    pricer = model.pricer
    title = f"Depreciation from new, at {round(pricer.catalogue.km_per_year, -3):,.0f} km a year"
    figure, axes = new_axes(title, "years", "of new price" if pricer.schema.uses_new_price else "of value when new")
    best_sold = pricer.catalogue.at(MODEL_DEPTH)["_sales"].nlargest(CURVE_MODELS).index
    names, terms = pricer.catalogue.names(MODEL_DEPTH).loc[best_sold], np.arange(0, 85, 6.0)
    today = pricer.schema.last_month_start
    new = names.merge(pd.DataFrame({"term_months": terms}), how="cross").assign(
        date=today, mileage_km=0.0, **{AGE: 0.0}
    )
    estimate = quote(model, at_lease_end(Request.of(new, pricer.schema.market), pricer, 0, None)).estimate
    curves = np.exp(estimate.log_value - estimate.cars["_log_new_price"]).reshape(len(names), -1)
    lines = axes.plot(terms / 12, (curves if pricer.schema.uses_new_price else curves / curves[:, :1]).T)
    labels = [" ".join(row.dropna())[:30] or "all cars" for _, row in names.iterrows()]
    for text in axes.legend(lines, labels, frameon=False, fontsize=8).get_texts():
        text.set_parse_math(False)
    axes.set_ylim(0, 1.05)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def index_plot(model: Model) -> Figure:
    outlook = model.pricer.outlook
    figure, axes = new_axes("Market index, and its forecast with an 80% range", ylabel="first month = 100")
    ahead = np.arange(INDEX_MONTHS_AHEAD + 1)
    past, future = np.array(outlook.months), outlook.months[-1] + ahead
    middle, margin = outlook.level(future), 1.2816 * np.sqrt(outlook.market_variance(ahead))
    axes.plot(1970 + past / 12, 100 * np.exp(outlook.index), color=BLUE, marker=".")
    axes.plot(1970 + future / 12, 100 * np.exp(middle), color=BLUE, linestyle="--")
    axes.fill_between(
        1970 + future / 12, *(100 * np.exp([middle - margin, middle + margin])), color=BLUE, alpha=0.12, lw=0
    )
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.ticklabel_format(useOffset=False)
    return figure


def embedding_plot(points: pd.DataFrame) -> Figure:
    """`points` have x, y, cluster and sales."""
    figure, axes = new_axes("Vehicle models in the embedding, by cluster; size is sales")
    sizes = 6 + 120 * np.sqrt(points["sales"] / points["sales"].max())
    axes.scatter(points["x"], points["y"], sizes, points["cluster"], cmap="tab20", alpha=0.7, lw=0)
    return figure


def horizon_plot(summary: pd.DataFrame) -> Figure:
    figure, axes = new_axes("Replayed accuracy", "months ahead")
    rows = summary[summary["horizon"].str.isdigit()]
    for name, colour in (("coverage", GREEN), ("median_error", BLUE), ("bias", RED)):
        axes.plot(rows["horizon"].astype(int), rows[name], color=colour, marker=".", label=name.replace("_", " "))
    axes.legend(frameon=False)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def waterfall(explanation: Explanation) -> Figure:
    figure, axes = new_axes(f"{explanation.car[:40]}, on {explanation.valued_on}")
    steps = np.array([*explanation.parts.values(), explanation.value])
    bottoms = np.r_[0, np.cumsum(steps[:-2]), 0]
    colours = [GREY, *np.where(steps[1:-1] < 0, RED, GREEN), BLUE]
    names = [*(name.replace("_", " ") for name in explanation.parts), "value"]
    axes.bar(names, steps, bottom=bottoms, color=colours)
    for place, (step, top) in enumerate(zip(steps, np.maximum(bottoms, bottoms + steps), strict=True)):
        signed = "+" if 0 < place < len(steps) - 1 else ""
        top = explanation.value_high if place == len(steps) - 1 else top
        axes.annotate(f"{step:{signed},.0f}", (place, top), (0, 3), textcoords="offset points", ha="center", fontsize=9)
    axes.vlines(len(steps) - 1, explanation.value_low, explanation.value_high, color="black")
    axes.set_ylim(0, 1.1 * max(np.cumsum(steps[:-1]).max(), explanation.value_high))
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.grid(False, axis="x")
    return figure


def model_plots(model: Model, scores: pd.DataFrame) -> dict[str, Figure]:
    plots = {"errors": error_plot(scores), "depreciation": curve_plot(model), "index": index_plot(model)}
    points = model.pricer.embedding.points.assign(sales=model.pricer.catalogue.at(MODEL_DEPTH)["_sales"])
    return plots | ({"embedding": embedding_plot(points)} if model.pricer.schema.has("model") else {})
