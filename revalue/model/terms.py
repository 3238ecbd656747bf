"""The backbone's terms: which effects and curves it has, and for which groups of cars."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
from scipy import sparse

from revalue.fields import NAMES, VEHICLE
from revalue.model.cars import AGE, LOG_NEW_PRICE, MODEL, MONTH, OPTION_COUNT, OPTION_SET, OPTIONS, YEAR, Cars
from revalue.model.schema import Schema

MONTHLY_MARKET_STEP = 0.03
MAX_EXACT_KNOTS = 40
MAX_LEVELS_OF_A_NUMBER = 60
MIN_ROWS_A_VARIANT = 10  # on average, for variants to have slopes of their own


class Stage(IntEnum):
    """Terms join the fit from coarse to fine, so that what children share ends up in their parent."""

    MARKET = 0
    GROUP = 1
    MODEL = 2  # up to here nothing stands for a car's vintage, so age and time are told apart
    FINE = 3


@dataclass(frozen=True, eq=False)
class Term:
    """A number for each group of cars, or a piecewise-linear curve in `variable`, or a number for each option."""

    part: str  # where an explanation shows it
    keys: tuple[str, ...] = ()
    variable: str | None = None
    knots: np.ndarray = field(default_factory=lambda: np.zeros(1))
    spread: float = 0.03  # the prior's standard deviation; where `learnt`, only its starting point
    learnt: bool = True
    stage: Stage = Stage.FINE


def plan(schema: Schema, cars: Cars, series: tuple[str, ...]) -> list[Term]:
    """Every term that these cars can inform, once."""
    varies = {name for name, column in cars.items() if column.min() < column.max()}
    terms: dict[tuple[frozenset[str], str | None, int], Term] = {}
    for term in (*_effects(schema, cars), *_curves(schema, cars), *_market(schema, cars, series)):
        if term.variable is None or len(term.knots) > 1:
            kept = frozenset(term.keys) & varies
            terms.setdefault((kept, term.variable, len(term.knots) if kept else 0), term)
    return [*terms.values(), *_equipment(schema, cars, varies)]


def _variant(schema: Schema) -> tuple[str, ...]:
    """Where trims are missing or coarse, the named specifications tell a model's versions apart."""
    return (*NAMES, *(name for name in schema.specs if name in VEHICLE))


def _effects(schema: Schema, cars: Cars) -> Iterator[Term]:
    yield Term("base", spread=10, learnt=False, stage=Stage.MARKET)
    yield Term("model", ("make",), spread=0.2, stage=Stage.GROUP)
    yield Term("model", MODEL, spread=0.15, stage=Stage.MODEL)
    yield Term("trim", NAMES)
    yield Term("trim", _variant(schema))
    yield Term("trim", (*_variant(schema), *(name for name in schema.numeric if name not in VEHICLE)))
    for name in schema.features:
        part = "trim" if name in schema.specs else "use"
        if name in schema.levels:
            yield Term(part, (name,), spread=0.05, stage=Stage.GROUP)
        elif name in schema.directions:
            continue
        else:
            yield Term(part, (), name, _knots(cars[name], 8), 0.1, stage=Stage.GROUP)
        yield Term(part, (*MODEL, name), spread=0.02)


def _curves(schema: Schema, cars: Cars) -> Iterator[Term]:
    # In one day's listings with only a year, age and model year are one variable.
    year_is_age = len(np.unique(cars[AGE])) <= len(np.unique(cars[YEAR]))
    for name in schema.directions:
        if name == YEAR and year_is_age:
            continue
        knots = _knots(cars[name], 12)
        few = _thinned(knots, cars[name], 4)
        stages = [Stage.FINE] * 3 if name == YEAR else list(Stage)
        yield Term(name, (), name, knots, 0.3, learnt=False, stage=stages[0])
        yield Term(name, ("make",), name, few, 0.05, stage=stages[1])
        yield Term(name, MODEL, name, knots[[0, -1]] if len(knots) > 1 else knots, stage=stages[2])
        if name == (AGE if year_is_age else YEAR):  # a new generation is a step in one model's curve
            yield Term(name, MODEL, name, knots)
            for group in ("make", *(spec for spec in schema.specs if spec in schema.levels)) * (name == YEAR):
                yield Term(name, (group,), name, knots, 0.02)
        if name == AGE and len(knots) > 1:
            if cars.size > MIN_ROWS_A_VARIANT * len(np.unique(cars.key(_variant(schema)))):
                yield Term(name, _variant(schema), name, knots[[0, -1]], 0.01)
            for group in _segments(schema):
                yield Term(name, (group,), name, few, 0.02, stage=Stage.GROUP)
            for group in schema.features:
                is_coarse = group in schema.levels or len(np.unique(cars[group])) <= MAX_LEVELS_OF_A_NUMBER
                if is_coarse and group not in (*_segments(schema), *schema.directions):
                    yield Term(name, (group,), name, knots[[0, -1]], 0.01)


def _market(schema: Schema, cars: Cars, series: tuple[str, ...]) -> Iterator[Term]:
    months = np.unique(cars[MONTH])
    spread = MONTHLY_MARKET_STEP * float(np.sqrt(cars[MONTH].std()))
    yield Term("market", (), MONTH, months, spread, learnt=False, stage=Stage.MARKET)
    for name in series:
        ends = np.unique([cars[name].min(), cars[name].max()])
        yield Term("market", (), name, ends, 0.1, learnt=False, stage=Stage.GROUP)
    # Knots crowd toward the present, where a group's own trend matters most.
    back = np.array([0, 1, 2, 4, 6, 9, 12, 16, 20, 24, 30, 36, 48, 60, 84, 120, np.inf])
    knots = np.maximum(months[-1] - back, months[0])
    yield Term("market", MODEL, MONTH, np.unique(knots[::2]), 0.02)
    for group in ("make", *_segments(schema), *(name for name in ("region", "channel") if schema.has(name))):
        yield Term("market", (group,), MONTH, np.unique(knots), 0.02)


def _equipment(schema: Schema, cars: Cars, varies: set[str]) -> Iterator[Term]:
    if OPTION_COUNT in varies:
        yield Term("equipment", (), OPTION_COUNT, _knots(cars[OPTION_COUNT], 8), 0.05, stage=Stage.GROUP)
    if schema.options:
        # Cars with the very same list are of one package, or one dealer.
        yield Term("equipment", (*MODEL, OPTION_SET), spread=0.02)
        # Each option's worth, in the market and on each model. The solver needs these to come last.
        each = np.arange(len(schema.options), dtype=float)
        yield Term("equipment", (), OPTIONS, each, 0.02, stage=Stage.GROUP)
        if "model" in varies:
            yield Term("equipment", MODEL, OPTIONS, each, 0.01)


def _segments(schema: Schema) -> list[str]:
    return [name for name in ("segment", "fuel") if name in schema.levels]


def _knots(values: np.ndarray, count: int) -> np.ndarray:
    exact = np.unique(values)
    if len(exact) <= (MAX_EXACT_KNOTS if count > 8 else count):
        return exact
    shares = np.r_[0, 0.01, np.linspace(0, 1, count)[1:-1], 0.97, 0.995, 0.9995]
    return np.unique(np.quantile(values, shares, method="nearest"))


def _thinned(knots: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    wanted = np.searchsorted(knots, np.quantile(values, np.linspace(0, 1, count)))
    return knots[np.unique(np.minimum(wanted, len(knots) - 1))]


def is_wear(part: str, schema: Schema) -> bool:
    """Whether a part is one of the monotone curves that the trees may bend."""
    return part in schema.directions and part != LOG_NEW_PRICE


def between_knots(knots: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The knot below each value, and the share of the way to the next."""
    place = np.interp(values, knots, np.arange(len(knots)))
    below = np.minimum(place.astype(np.int32), len(knots) - 2)
    return below, place - below


def options_by_group(options: sparse.csr_array, groups: np.ndarray, count: int) -> sparse.csr_array:
    """Each car's options, moved to the columns of its group."""
    rows, width = options.shape
    columns = options.indices + width * np.repeat(groups, np.diff(options.indptr))
    return sparse.csr_array((options.data, columns, options.indptr), (rows, width * count))
