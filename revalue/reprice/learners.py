"""The two models that the rounds can use, behind one face."""

import numpy as np
import pandas as pd

from revalue import training
from revalue.reprice.paper import Gbrt
from revalue.training import Context


class Backboned:
    """The retrain's own model: a robust backbone, with trees on its residuals."""

    def __init__(self, cars: pd.DataFrame, context: Context) -> None:
        screening = training.screen(cars, context)
        self._out_of_fold = cars["price"].to_numpy() / np.exp(screening.peers.gap)
        self.pricer = training.fit(screening, ["xgboost"])

    def values(self, cars: pd.DataFrame) -> np.ndarray:
        return self.pricer.values(cars)

    def out_of_fold(self) -> np.ndarray:
        return self._out_of_fold


def learn(cars: pd.DataFrame, context: Context) -> Backboned | Gbrt:
    return Gbrt(cars, context) if context.settings.reprice.model == "gbrt" else Backboned(cars, context)
