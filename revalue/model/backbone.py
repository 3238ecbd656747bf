"""The fitted backbone: effects and curves, made monotone for any car at the moment of use."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from revalue.model.cars import LOG_NEW_PRICE, MILEAGE, OPTIONS, Cars, combine, distinct, position, usual
from revalue.model.terms import between_knots, options_by_group

Parts = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Table:
    """A fitted term. Its last row is for a group that training never saw."""

    part: str
    keys: tuple[str, ...]
    variable: str | None
    knots: np.ndarray
    groups: np.ndarray
    values: np.ndarray


@dataclass(frozen=True)
class Backbone:
    tables: list[Table]
    directions: dict[str, int]
    tails: dict[str, tuple[float, float]]  # each curve's slope before its first knot and after its last

    def parts(self, cars: Cars) -> Parts:
        """The log ratio, by part. A monotone variable is a part of its own, which nothing else depends on."""
        rows = self._rows(cars)
        parts: Parts = defaultdict(lambda: np.zeros(cars.size))
        for table in self.tables:
            groups, count = rows[table.keys], len(table.values)
            if table.variable is None:
                parts[table.part] += table.values[groups, 0]
            elif table.variable == OPTIONS:
                parts[table.part] += options_by_group(cars[OPTIONS], groups % count, count) @ table.values.ravel()
            elif table.variable not in self.directions:
                parts[table.part] += _along(table.knots, table.values, groups, cars[table.variable])
        for name, (knots, tables) in self._curves.items():
            anchors = np.interp(cars[usual(name)], knots, np.arange(len(knots))).round()
            some, places = distinct(combine([anchors, *(rows[keys] for keys, _ in tables)], cars.size))
            curves = np.sum([values[rows[keys][some]] for keys, values in tables], axis=0)
            curves = self.directions[name] * _rising(self.directions[name] * curves, anchors[some])
            if name == LOG_NEW_PRICE:  # the ratio may fall with new price, but not so fast that the value does
                curves = _rising(curves + knots, anchors[some]) - knots
            before, after = self.tails.get(name, (0, 0))
            excess, span = cars[name] - np.clip(cars[name], knots[0], knots[-1]), np.ptp(knots)
            if name == MILEAGE:  # each further kilometre costs less
                excess = np.sign(excess) * span * np.log1p(np.abs(excess) / span)
            parts[name] = _along(knots, curves, places, cars[name]) + np.where(excess < 0, before, after) * excess
        for name in self.tails.keys() - self._curves.keys():
            parts[name] = self.tails[name][1] * (cars[name] - cars[usual(name)])
        return parts

    def predict(self, cars: Cars) -> np.ndarray:
        return total(self.parts(cars))

    def last_knot(self, name: str) -> float:
        return float(self._curves[name][0][-1]) if name in self._curves else np.inf

    def _rows(self, cars: Cars) -> dict[tuple[str, ...], np.ndarray]:
        groups = {table.keys: table.groups for table in self.tables}
        return {keys: position(known, cars.key(keys)) for keys, known in groups.items()}

    @cached_property
    def _curves(self) -> dict[str, tuple[np.ndarray, list[tuple[tuple[str, ...], np.ndarray]]]]:
        """Each monotone variable's tables, on one set of knots so that they can be summed."""
        curves = {}
        for name in self.directions:
            if tables := [table for table in self.tables if table.variable == name]:
                knots = np.unique(np.concatenate([table.knots for table in tables]))
                curves[name] = (knots, [(table.keys, _on_knots(table, knots)) for table in tables])
        return curves


def total(parts: Parts) -> np.ndarray:
    return np.sum(list(parts.values()), axis=0)


def _on_knots(table: Table, knots: np.ndarray) -> np.ndarray:
    below, share = between_knots(table.knots, knots)
    return table.values[:, below] * (1 - share) + table.values[:, below + 1] * share


def _along(knots: np.ndarray, curves: np.ndarray, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
    below, share = between_knots(knots, values)
    start = curves[rows, below]
    return start + share * (curves[rows, below + 1] - start)


def _rising(curves: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """Flatten every dip, working outward from the knot where a model's sales lie, which stays as it is."""
    offset = np.arange(curves.shape[1]) - anchors[:, None]
    after = np.maximum.accumulate(np.where(offset >= 0, curves, -np.inf), axis=1)
    before = np.minimum.accumulate(np.where(offset <= 0, curves, np.inf)[:, ::-1], axis=1)[:, ::-1]
    return np.where(offset >= 0, after, before)
