"""The geometry of the pages' charts, in percent of their box, so that they fit any width with no script."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
from matplotlib.ticker import MaxNLocator

MAX_X_LABELS = 6
MAX_DOTS = 50


@dataclass(frozen=True)
class Lines:
    paths: dict[str, str]
    band: str
    dots: list[tuple[float, float, str, int]]  # each with its text, and the number of its line
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def lines(
    labels: Sequence[str],
    series: Mapping[str, Sequence[float]],
    show: Callable[[float], str],
    band: tuple[Sequence[float], Sequence[float]] | None = None,
    from_zero: bool = False,
) -> Lines:
    """`labels` name points that are evenly spaced."""
    every = np.concatenate([*series.values(), *(band or ()), [0] * from_zero])
    ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(np.nanmin(every), np.nanmax(every) * 1.001)
    across = np.linspace(0, 100, len(labels)).round(2) if len(labels) > 1 else np.array([50.0])

    def down(values: Sequence[float]) -> np.ndarray:
        return np.interp(values, [ticks[0], ticks[-1]], [100, 0]).round(2)

    def points(values: Sequence[float]) -> list[str]:
        return [f"{x},{y}" for x, y in zip(across, down(values), strict=True) if np.isfinite(y)]

    step = max(ceil((len(labels) - 1) / (MAX_X_LABELS - 1)), 1)
    dots = [
        (x, y, f"{name}: {show(value)}", line)
        for line, values in enumerate(series.values())
        for x, y, name, value in zip(across, down(values), labels, values, strict=True)
        if np.isfinite(y)
    ]
    return Lines(
        paths={name: " ".join(points(values)) for name, values in series.items()},
        band=" ".join([*points(band[0]), *points(band[1])[::-1]]) if band else "",
        dots=dots if len(dots) <= MAX_DOTS else [],
        x_ticks=list(zip(across[::step], labels[::step], strict=True)),
        y_ticks=list(zip(down(ticks), map(show, ticks), strict=True)),
    )


@dataclass(frozen=True)
class Bar:
    name: str
    amount: float
    start: float
    width: float
    is_total: bool


def waterfall(parts: Mapping[str, float]) -> list[Bar]:
    """The first part, each step from it, and the value that they add up to."""
    ends = np.cumsum(list(parts.values()))
    steps = [*zip(parts, [0, *ends[:-1]], ends, strict=True), ("value", 0, ends[-1])]
    scale, last = 100 / ends.max(), len(parts)
    return [
        Bar(
            name, end - start, round(min(start, end) * scale, 2), round(abs(end - start) * scale, 2), place in (0, last)
        )
        for place, (name, start, end) in enumerate(steps)
    ]
