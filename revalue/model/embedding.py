"""Each vehicle model as a point in two dimensions, and the known models nearest to an unseen one."""

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from revalue.fields import VEHICLE
from revalue.model.backbone import Backbone
from revalue.model.cars import AGE, MILEAGE, MONTH, YEAR, Cars, distinct
from revalue.model.catalogue import MODEL_DEPTH, Catalogue

PROFILE_AGES = (12, 36, 72, 120)
PROFILE_KM_PER_MONTH = 1250
CLUSTERS = 12
NEIGHBOURS = 3
MAKE_WEIGHT = 2.0
SEARCH_ROWS = 5000


@dataclass(frozen=True)
class Embedding:
    catalogue: Catalogue
    points: pd.DataFrame  # x, y and cluster, in the order of the catalogue's models

    @classmethod
    def learn(cls, catalogue: Catalogue, backbone: Backbone, cars: Cars, seed: int) -> "Embedding":
        """A network predicts each model's RV curve from its one-hot code, through a layer of two units."""
        from scipy import sparse
        from sklearn.cluster import KMeans
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPRegressor

        examples = np.empty(len(catalogue.at(MODEL_DEPTH)), int)
        examples[catalogue.find(cars, MODEL_DEPTH)] = np.arange(cars.size)
        if len(examples) < NEIGHBOURS:
            return cls(catalogue, pd.DataFrame({"x": 0.0, "y": 0.0, "cluster": 0}, range(len(examples))))
        curves = np.column_stack([_at_age(catalogue, backbone, cars.take(examples), age) for age in PROFILE_AGES])
        profile = np.column_stack([curves.mean(axis=1), np.diff(curves, axis=1)])
        profile = (profile - profile.mean(axis=0)) / (profile.std(axis=0) + 1e-9)
        network = MLPRegressor(
            hidden_layer_sizes=(2, 8), activation="tanh", solver="lbfgs", max_iter=60, random_state=seed
        )
        # The network is stopped early on purpose. `catch_warnings` would not do: fits run in threads.
        warnings.filterwarnings("ignore", "lbfgs failed|Number of distinct clusters", ConvergenceWarning)
        network.fit(sparse.eye_array(len(examples), format="csr"), profile)
        points = np.tanh(network.coefs_[0] + network.intercepts_[0])
        count = min(CLUSTERS, int(np.sqrt(len(points))))
        clusters = KMeans(count, n_init=1, random_state=seed).fit_predict(points)
        return cls(catalogue, pd.DataFrame({"x": points[:, 0], "y": points[:, 1], "cluster": clusters}))

    def locate(self, models: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
        """A known model's own point. An unseen one (-1) takes the centroid of its neighbours' clusters."""
        own, centroids = self._positions
        points = own[models]
        points[models < 0] = centroids[neighbours].mean(axis=1)
        return points

    def nearest(self, cars: Cars) -> np.ndarray:
        """By make and specifications alone: were price, age or mileage to choose, monotonicity would break."""
        known, scales = self._specs
        some, places = distinct(cars.key(scales))
        found = []
        for rows in np.array_split(some, len(some) // SEARCH_ROWS + 1):
            distances = np.tile(known["_sales"] ** -0.5, (len(rows), 1))  # a rare model is a poor lender
            for name, scale in scales.items():
                own = cars[name][rows, None]
                if name in self.catalogue.schema.levels:
                    distances += scale * ((own != known[name]) & (own >= 0))
                else:
                    distances += np.minimum(np.nan_to_num(np.abs(own - known[name]) * scale, nan=1), 3)
            found.append(np.argsort(distances, axis=1, kind="stable")[:, :NEIGHBOURS])
        return np.concatenate(found)[places]

    @cached_property
    def _positions(self) -> tuple[np.ndarray, np.ndarray]:
        centroids = self.points.groupby("cluster")[["x", "y"]].transform("mean")
        return self.points[["x", "y"]].to_numpy(), centroids.to_numpy()

    @cached_property
    def _specs(self) -> tuple[dict[str, np.ndarray], dict[str, float]]:
        schema, models = self.catalogue.schema, self.catalogue.at(MODEL_DEPTH)
        numeric = [name for name in schema.specs if name in schema.numeric and models[name].std() > 0]
        scales = {"make": MAKE_WEIGHT} | {name: 2 / len(numeric) / models[name].std() for name in numeric}
        scales |= {name: 0.5 for name in schema.specs if name in schema.levels and name in VEHICLE}
        return {name: models[name].to_numpy(float) for name in ("_sales", *scales)}, scales


def _at_age(catalogue: Catalogue, backbone: Backbone, cars: Cars, age: int) -> np.ndarray:
    now, same = catalogue.schema.last_month, np.ones(cars.size)
    aged = {AGE: age, MILEAGE: age * PROFILE_KM_PER_MONTH, YEAR: 1970 + (now - age) / 12, MONTH: now}
    return backbone.predict(cars.changed({name: same * value for name, value in aged.items()}))
