"""A car's name, as the deep-learning paper has it: its model, or its make where the model is rare."""

import numpy as np
import pandas as pd

from revalue.model.schema import folded_cells
from revalue.settings.strict import Strict

MIN_ROWS = 20


class Names(Strict):
    known: tuple[str, ...]  # the first is the whole market's, for a make that is rare too

    @classmethod
    def learn(cls, rows: pd.DataFrame) -> "Names":
        counts = pd.Series(_keys(rows)[1:].ravel()).value_counts()
        return cls(known=("", *counts.index[counts >= MIN_ROWS]))

    def places(self, rows: pd.DataFrame) -> np.ndarray:
        market, make, model = (pd.Index(self.known).get_indexer(keys) for keys in _keys(rows))
        return np.select([model >= 0, make >= 0], [model, make], market)

    def moments(self, rows: pd.DataFrame, column: str) -> np.ndarray:
        """Each name's mean and standard deviation. With too few rows they are its make's, else the market's."""
        target = rows[column].to_numpy()
        groups = pd.Series(np.tile(target, 3)).groupby(_keys(rows).ravel())
        found = groups.agg(["mean", "std"])[(groups.size() >= MIN_ROWS) & (groups.std() > 0)]
        keys = pd.Series(self.known)
        own, make = (found.reindex(each).to_numpy() for each in (keys, keys.str.replace(r"\n.*", "", regex=True)))
        return np.where(np.isnan(own), np.where(np.isnan(make), [target.mean(), target.std() or 1], make), own)

    def table(self, rows: pd.DataFrame) -> pd.DataFrame:
        """By place, each name that these rows use, as they spell it, and its sales."""
        places = self.places(rows)
        models = rows["model"].where(["\n" in self.known[place] for place in places], "(other)")
        names = (rows["make"].fillna("").where(places > 0, "") + " " + models.fillna("")).str.strip()
        return names.groupby(places).agg(name="first", sales="size")

    def standard(self, known: pd.DataFrame, rows: pd.DataFrame, column: str) -> np.ndarray:
        """How many standard deviations each of `rows` is from the mean of the `known` rows of its name."""
        mean, spread = self.moments(known, column)[self.places(rows)].T
        return (rows[column].to_numpy() - mean) / spread


def _keys(rows: pd.DataFrame) -> np.ndarray:
    makes, models = folded_cells(rows["make"]), folded_cells(rows["model"])
    return np.array([makes * 0, " " + makes, " " + makes + "\n" + models])
