"""The makes, models and trims that training saw: how often, and with what specifications."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from revalue.fields import NAMES
from revalue.model.cars import AGE, LOG_NEW_PRICE, MILEAGE, OPTION_COUNT, OPTIONS, UNKNOWN, Cars, position, usual
from revalue.model.schema import Schema, folded
from revalue.reading.text import fold

MARKET_DEPTH, MAKE_DEPTH, MODEL_DEPTH, TRIM_DEPTH = range(4)
DOMINANT_SHARE = 0.6
USUAL_KM_PER_YEAR = (5000, 40_000)


@dataclass(frozen=True)
class Catalogue:
    """One row for the market and for each make, model and trim, sorted by `_depth` and `_key`."""

    schema: Schema
    table: pd.DataFrame

    @classmethod
    def learn(cls, schema: Schema, sales: pd.DataFrame, cars: Cars) -> "Catalogue":
        numbers = pd.DataFrame({name: cars[name] for name in (*schema.numeric, *schema.directions, LOG_NEW_PRICE)})
        parts = []
        for depth in range(TRIM_DEPTH + 1):
            groups, keys = pd.factorize(cars.key(NAMES[:depth]), sort=True)
            counts = np.bincount(groups)
            first = pd.Series(np.arange(cars.size)).groupby(groups).min().to_numpy()
            columns = {"_depth": depth, "_key": keys, "_sales": counts}
            for name in NAMES[:depth]:
                columns |= {name: cars[name][first], f"_name:{name}": sales[name].iloc[first].array}
            for name in set(schema.specs) & set(schema.categorical):
                columns[name] = _dominant(groups, counts, cars[name])
            if schema.options:
                columns[OPTIONS] = list(_option_shares(groups, cars))
            # "lower" keeps each median a value that some car really has.
            parts.append(numbers.groupby(groups).quantile(0.5, interpolation="lower").assign(**columns))
        return cls(schema, pd.concat(parts, ignore_index=True).sort_index(axis=1))

    @cached_property
    def _columns(self) -> list[dict[str, np.ndarray]]:
        numbers = self.table.select_dtypes("number")
        return [{str(name): part[name].to_numpy() for name in part} for _, part in numbers.groupby("_depth")]

    def at(self, depth: int) -> pd.DataFrame:
        return self.table[self.table["_depth"] == depth].reset_index(drop=True)

    def names(self, depth: int) -> pd.DataFrame:
        return self.at(depth)[[f"_name:{name}" for name in NAMES[:depth]]].set_axis(NAMES[:depth], axis=1)

    @cached_property
    def km_per_year(self) -> float:
        market = self._columns[MARKET_DEPTH]
        return float(np.clip(12 * market[MILEAGE][0] / max(market[AGE][0], 1), *USUAL_KM_PER_YEAR))

    @cached_property
    def models(self) -> pd.DataFrame:
        """Each model's `title`, and its `make` and `model` folded. `own_make` is as the sales spelt it."""
        names = self.names(MODEL_DEPTH)
        known = names.fillna("")
        return known.map(fold).assign(title=(known["make"] + " " + known["model"]).str.strip(), own_make=names["make"])

    @cached_property
    def _makes(self) -> dict[str, str]:
        known = self.models.dropna().query("model != ''").drop_duplicates("model", keep=False)
        return dict(zip(known["model"], known["own_make"], strict=True))

    def make_of(self, models: pd.Series) -> pd.Series:
        """For model names that only one make uses."""
        places, texts = folded(models)
        return pd.Series(pd.array([self._makes.get(text) for text in texts], "str").take(places), models.index)

    def find(self, cars: Cars, depth: int) -> np.ndarray:
        """Each car's row among those of this depth, or -1."""
        return position(self._columns[depth]["_key"], cars.key(NAMES[:depth]))

    def sales(self, cars: Cars, depth: int) -> np.ndarray:
        found = self.find(cars, depth)
        return np.where(found < 0, 0, self._columns[depth]["_sales"][found])

    def renamed(self, cars: Cars, models: np.ndarray) -> Cars:
        """The same cars, as if they were of these models."""
        known = self._columns[MODEL_DEPTH]
        return cars.changed({name: known[name][models].astype(np.int32) for name in NAMES[:MODEL_DEPTH]})

    def usual_version(self, cars: Cars) -> Cars:
        """The same cars, with no trim and their model's usual specifications."""
        codes = self.schema.codes
        gaps = {name: codes[name][""] if name in codes else np.nan for name in self.schema.specs} | {"trim": UNKNOWN}
        return self.complete(cars.changed({name: np.full(cars.size, gap) for name, gap in gaps.items()}))

    def complete(self, cars: Cars) -> Cars:
        """Fill each gap with what is usual for the car's trim, else its model, its make or the market."""
        found = [self.find(cars, depth) for depth in range(TRIM_DEPTH + 1)]

        def typical(name: str, deepest: int, rows: np.ndarray | slice = np.s_[:]) -> np.ndarray:
            values = self._columns[MARKET_DEPTH][name][found[MARKET_DEPTH][rows]]
            for depth in range(MAKE_DEPTH, deepest + 1):
                own = self._columns[depth][name][found[depth][rows]]
                values = np.where((found[depth][rows] < 0) | np.isnan(own), values, own)
            return values

        filled = {usual(name): typical(name, MODEL_DEPTH) for name in self.schema.directions}
        specs = (*self.schema.specs, LOG_NEW_PRICE)
        for name in dict.fromkeys(specs + self.schema.numeric):
            is_text = name in self.schema.levels
            gaps = cars[name] == self.schema.codes[name][""] if is_text else np.isnan(cars[name])
            if gaps.any():
                values = typical(name, TRIM_DEPTH if name in specs else MARKET_DEPTH, gaps)
                filled[name] = cars[name].copy()
                filled[name][gaps] = np.where(np.isnan(values), cars[name][gaps], values)
        if self.schema.options and (gaps := np.isnan(cars[OPTION_COUNT])).any():
            filled |= self._usual_options(cars, found, gaps)
        return cars.changed(filled)

    def _usual_options(self, cars: Cars, found: list[np.ndarray], gaps: np.ndarray) -> dict[str, np.ndarray]:
        """A car with no list gets a fraction of each option: the share of like cars that have it."""
        shares, known = self._shares
        starts, rows = np.searchsorted(self.table["_depth"], range(len(found))), found[MARKET_DEPTH]
        for start, own in zip(starts, found, strict=True):
            rows = np.where((own >= 0) & known[start + own], start + own, rows)
        options = cars[OPTIONS] + shares[np.where(gaps, rows, -1)]
        return {OPTIONS: options, OPTION_COUNT: options.sum(axis=1).astype(float)}

    @cached_property
    def _shares(self) -> tuple[sparse.csr_array, np.ndarray]:
        """With a spare last row of zeros; and which of the rows are known."""
        shares = np.vstack([*self.table[OPTIONS], np.zeros(len(self.schema.options), np.float32)])
        return sparse.csr_array(np.nan_to_num(shares)), np.isfinite(shares[:, 0])


def _option_shares(groups: np.ndarray, cars: Cars) -> np.ndarray:
    known = np.isfinite(cars[OPTION_COUNT])
    members = sparse.csr_array((known.astype(np.float32), (groups, np.arange(cars.size))))
    counts = members.sum(axis=1)[:, None]
    return (members @ cars[OPTIONS]).toarray() / np.where(counts > 0, counts, np.nan)


def _dominant(groups: np.ndarray, counts: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Each group's code, where most of its rows agree on one."""
    width = int(codes.max()) + 1
    pairs, votes = np.unique(groups * width + codes, return_counts=True)
    winners = pairs[votes >= DOMINANT_SHARE * counts[pairs // width]]
    dominant = np.full(len(counts), np.nan)
    dominant[winners // width] = winners % width
    return dominant
