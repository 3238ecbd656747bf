"""How a vehicle model with no sales is valued."""

import numpy as np
import pandas as pd

from revalue.model.backbone import Backbone, Parts
from revalue.model.cars import LOG_NEW_PRICE, MODEL, MONTH, UNKNOWN, Cars, usual
from revalue.model.catalogue import Catalogue
from revalue.model.regression import Regression
from revalue.model.terms import plan

BORROWED_SHARE = 0.3
GENERALIST_SHARE = 0.5
NEW_PRICE_CURVE_KEPT = 0.8
GENERALIST_ROWS = 4000
MIN_ROWS_A_MODEL = 10
GENERALIST_ROUNDS = 2


def fit_generalist(catalogue: Catalogue, cars: Cars, target: np.ndarray, seed: int) -> Backbone:
    """A backbone that is told no model names, so its terms compare models. Each gives a few of its latest sales."""
    models = pd.Series(cars.key(MODEL)).iloc[np.argsort(cars[MONTH], kind="stable")]
    rows = models.groupby(models).tail(max(GENERALIST_ROWS // models.nunique(), MIN_ROWS_A_MODEL)).index.to_numpy()
    some, every = _nameless(catalogue, cars.take(rows)), np.ones(len(rows), bool)
    regression = Regression(plan(catalogue.schema, some, ()), some, target[rows], ~every, threads=1)
    regression.learn_shrinkage(np.random.default_rng(seed), GENERALIST_ROUNDS)
    return regression.finish(every, catalogue.schema.directions)[0]


def borrowed_parts(catalogue: Catalogue, backbone: Backbone, cars: Cars, given: Cars, lenders: np.ndarray) -> Parts:
    """A mix of monotone parts, with weights that no monotone variable moves. `given` has its gaps still open."""
    parts = backbone.parts(cars)
    copies = catalogue.renamed(cars.take(np.repeat(np.arange(cars.size), lenders.shape[1])), lenders.ravel())
    for name, lent in backbone.parts(catalogue.complete(copies)).items():
        parts[name] += BORROWED_SHARE * (lent.reshape(lenders.shape).mean(axis=1) - parts[name])
    if catalogue.schema.uses_new_price:
        # The new-price curve compares trims of one model. Across models it holds only beside known specifications.
        flat = backbone.parts(cars.changed({LOG_NEW_PRICE: cars[usual(LOG_NEW_PRICE)]}))[LOG_NEW_PRICE]
        kept = NEW_PRICE_CURVE_KEPT * _specified(catalogue, given, if_none=0)
        parts[LOG_NEW_PRICE] = flat + kept * (parts[LOG_NEW_PRICE] - flat)
    return parts


def with_generalist(
    log_ratio: np.ndarray, catalogue: Catalogue, generalist: Backbone, cars: Cars, given: Cars
) -> np.ndarray:
    share = GENERALIST_SHARE * _specified(catalogue, given, if_none=1)
    return (1 - share) * log_ratio + share * generalist.predict(_nameless(catalogue, cars))


def _specified(catalogue: Catalogue, given: Cars, if_none: float) -> np.ndarray:
    """The share of the numeric specifications that each car came with."""
    known = [np.isfinite(given[name]) for name in catalogue.schema.specs if name in catalogue.schema.numeric]
    return np.mean(known or [if_none], axis=0)


def _nameless(catalogue: Catalogue, cars: Cars) -> Cars:
    return catalogue.complete(cars.changed(dict.fromkeys(("model", "trim"), np.full(cars.size, UNKNOWN))))
