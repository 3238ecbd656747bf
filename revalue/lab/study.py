"""What a study declares, and what the runner hands it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from revalue import training
from revalue.errors import InputError
from revalue.health.backtest import choose
from revalue.health.windows import Window
from revalue.lab.options import Options
from revalue.lab.splits import latest
from revalue.training import Context

PRODUCTION = "production"
PHOTOS = "_photos"  # a list of files for each car
MIN_ROWS = 100


class Predictor(Protocol):
    def values(self, rows: pd.DataFrame) -> np.ndarray: ...


@dataclass(frozen=True)
class Bench:
    """The rows that a study runs on."""

    origin: str
    rows: pd.DataFrame
    context: Context
    options: Options
    cache: Path
    others: pd.DataFrame  # the file's other columns, as text
    left_out: dict[str, int] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)  # photos, with the reason
    donor: "Bench | None" = None  # the larger of two markets

    @property
    def seed(self) -> int:
        return self.context.settings.training.seed

    @property
    def threads(self) -> int:
        return self.context.settings.threads

    def without(self, reasons: pd.Series) -> "Bench":
        """`reasons` names, by index, the rows that leave. The report counts them."""
        left_out = self.left_out | reasons.value_counts().to_dict()
        if (count := len(self.rows) - len(reasons)) < MIN_ROWS:
            gone = "".join(f"; {number:,} left out: {reason}" for reason, number in left_out.items())
            raise InputError(f"A study needs {MIN_ROWS} rows, and {self.origin} has {count}{gone}. Give more.")
        return replace(self, rows=self.rows.drop(index=reasons.index), left_out=left_out)

    def lacks(self, wanted: str, cure: str) -> InputError:
        columns = [name for name in self.rows.dropna(axis=1, how="all") if name[0] != "_"] + list(self.others)
        return InputError(f"This study needs {wanted}. {cure} {self.origin} has: {', '.join(columns[:60])}.")


@dataclass(frozen=True)
class Entry:
    """What one contender did on one fold."""

    name: str
    values: np.ndarray | None = None  # its prices for the test rows
    # Its own measures, by row. Each one's mean is a metric.
    measures: dict[str, pd.Series] = field(default_factory=dict)
    model: Any = None  # the first fold's is kept for the exhibits, and logged to MLflow if it has `save`
    against: str | None = None  # a contender to compare it with, besides the first


@dataclass(frozen=True)
class Fold:
    bench: Bench
    train: pd.DataFrame
    test: pd.DataFrame  # with no prices

    def entry(self, name: str, model: Predictor, against: str | None = None, **measures: pd.Series) -> Entry:
        return Entry(name, model.values(self.test), measures, model, against)

    def production(self) -> Entry:
        """As the retrain makes it: its trees are chosen on a window of the training rows."""
        context = self.bench.context
        return self.entry(PRODUCTION, training.train(self.train, context, choose(self.train, context).learners))


@dataclass(frozen=True)
class Result:
    """One contender, over all folds."""

    name: str
    metrics: dict[str, float]
    scores: pd.DataFrame  # the test rows' prices beside its values; empty if it gives none
    model: Any


@dataclass(frozen=True)
class Findings:
    bench: Bench
    windows: list[Window]
    results: dict[str, Result]
    differences: pd.DataFrame


@dataclass(frozen=True)
class Exhibit:
    title: str
    caption: str
    content: pd.DataFrame | list[Figure]


@dataclass(frozen=True)
class Study:
    question: str
    method: str  # a few sentences for the report
    contend: Callable[[Fold], Iterable[Entry]]  # the others are compared with the first
    exhibit: Callable[[Findings], Iterable[Exhibit]] = lambda findings: ()
    prepare: Callable[[Bench], Bench] = lambda bench: bench  # checks its columns, and applies its fixed rules
    split: Callable[[pd.DataFrame, int], list[Window]] = latest
    two_markets: bool = False
    read: Callable[[list[Path]], pd.DataFrame] | None = None  # for a table that is not of vehicles
