"""The plots that several studies show."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullLocator

from revalue.report.plots import BLUE, GREY, embedding_plot, new_axes

INCHES_A_ROW = 0.24


def listed_axes(title: str, xlabel: str, names: list[str]) -> tuple[Figure, Axes]:
    """One row for each name, from the top down."""
    figure, axes = new_axes(title, xlabel)
    figure.set_figheight(1.2 + INCHES_A_ROW * len(names))
    axes.set_yticks(np.arange(len(names)), [name[:45] for name in names], parse_math=False)
    axes.set_ylim(len(names) - 0.5, -0.5)
    return figure, axes


def difference_plot(differences: pd.DataFrame) -> Figure:
    rows = differences.drop_duplicates("contender")
    measure, against = rows["measure"].iloc[0].replace("_", " ").replace("mae", "MAE"), rows["against"].iloc[0]
    figure, axes = listed_axes(f"Against {against}", f"difference in {measure}", list(rows["contender"]))
    axes.hlines(np.arange(len(rows)), rows["low"], rows["high"], color=BLUE)
    axes.plot(rows["difference"], np.arange(len(rows)), "o", color=BLUE, markersize=4)
    axes.axvline(0, color=GREY)
    return figure


def bar_plot(title: str, xlabel: str, table: pd.DataFrame) -> Figure:
    """A group of bars for each row, in the colours of the columns."""
    figure, axes = listed_axes(title, xlabel, [str(name) for name in table.index])
    height = 0.8 / table.shape[1]
    for place, name in enumerate(table):
        axes.barh(np.arange(len(table)) - 0.4 + (place + 0.5) * height, table[name], height, label=name)
    axes.legend(frameon=False, fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def line_plot(title: str, xlabel: str, ylabel: str, table: pd.DataFrame) -> Figure:
    figure, axes = new_axes(title, xlabel, ylabel)
    axes.plot(table.index, table.to_numpy(), label=list(table))
    axes.legend(frameon=False, fontsize=8)
    return figure


def quantile_plot(scores: dict[str, pd.DataFrame]) -> Figure:
    figure, axes = new_axes("Quantiles of value against quantiles of price", "price", "value")
    for name, own in scores.items():
        prices, values = own[["price", "value"]].quantile(np.linspace(0.005, 0.995, 100)).to_numpy().T
        axes.loglog(prices, values, ".", markersize=4, label=name)
    axes.plot(prices, prices, color=GREY, linewidth=1)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set(major_locator=LogLocator(subs=(1, 3)), major_formatter=EngFormatter(), minor_locator=NullLocator())
    axes.legend(frameon=False, fontsize=8)
    return figure


def map_plot(points: pd.DataFrame) -> Figure:
    """Each cluster's best seller is named."""
    figure = embedding_plot(points)
    for point in points.loc[points.groupby("cluster")["sales"].idxmax()].itertuples():
        figure.axes[0].annotate(point.name[:30], (point.x, point.y), fontsize=8, parse_math=False)
    return figure
