"""From sales to a point model: `screen` finds the wrong prices, and `fit` learns from the rest."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from importlib import import_module

import numpy as np
import pandas as pd

from revalue.cleanse.forest import paper_cut, wrong_prices
from revalue.model.backbone import Backbone, total
from revalue.model.cars import AGE, LOG_NEW_PRICE, MILEAGE, MONTH, Cars, car_key
from revalue.model.catalogue import MODEL_DEPTH, Catalogue
from revalue.model.embedding import Embedding
from revalue.model.newcomers import fit_generalist
from revalue.model.outlook import MIN_SERIES_MONTHS, Outlook
from revalue.model.pricer import Pricer
from revalue.model.regression import Peers, Regression
from revalue.model.schema import Schema
from revalue.model.series import Series, feature_name
from revalue.model.terms import plan
from revalue.model.trees import LEARNERS, CatBoost, Examples, Trees
from revalue.reading.mapping import Mapping
from revalue.settings import Settings

BASKET_ROWS = 2000
AGEING_MONTHS = 24
MAX_VINTAGE = 0.15 / 12
EQUIPMENT_REACH = 2.5


@dataclass(frozen=True)
class Context:
    """All that a fit needs besides the sales."""

    market: Mapping
    series: pd.DataFrame
    settings: Settings


@dataclass(frozen=True)
class Screening:
    sales: pd.DataFrame
    cars: Cars
    target: np.ndarray
    catalogue: Catalogue
    series: Series
    regression: Regression
    peers: Peers
    flagged: np.ndarray
    settings: Settings


def import_learners() -> None:
    """Valuing needs few of these libraries, so the code that uses them imports them late."""
    for library in ("catboost", "isotree", "scipy.optimize", "sklearn.cluster", "sklearn.neural_network", "xgboost"):
        import_module(library)


def train(sales: pd.DataFrame, context: Context, learners: Iterable[str] = LEARNERS) -> Pricer:
    return fit(screen(sales, context), learners)


def screen(sales: pd.DataFrame, context: Context) -> Screening:
    settings, training = context.settings, context.settings.training
    schema = Schema.learn(sales, context.market)
    given, series = schema.encode(sales), Series.known(schema, context.series)
    catalogue = Catalogue.learn(schema, sales, given)
    cars = series.join(catalogue.complete(given))
    target = np.log(sales["price"].to_numpy()) - cars[LOG_NEW_PRICE]
    terms = plan(schema, cars, tuple(map(feature_name, series.by_segment)))
    regression = Regression(terms, cars, target, np.isnan(given[LOG_NEW_PRICE]), settings.threads)
    regression.learn_shrinkage(np.random.default_rng(training.seed))
    peers = regression.peers(car_key(sales), catalogue.sales(cars, MODEL_DEPTH))
    if training.recipe == "paper":
        raw = np.column_stack([np.exp(target), cars[AGE], cars[MILEAGE]])
        flagged = paper_cut(raw, training.seed, settings.threads)
    else:
        flagged = wrong_prices(peers, training.false_flag_share, training.seed, settings.threads)
    return Screening(sales, cars, target, catalogue, series, regression, peers, flagged, settings)


def fit(screening: Screening, learners: Iterable[str] = LEARNERS) -> Pricer:
    cars, catalogue, training = screening.cars, screening.catalogue, screening.settings.training
    kept = ~screening.flagged
    backbone, coarse = screening.regression.finish(kept, catalogue.schema.directions)
    embedding = Embedding.learn(catalogue, backbone, cars, training.seed)
    basket = favour_recent(cars[MONTH], BASKET_ROWS, training.seed)
    outlook = _outlook(screening, backbone, coarse, cars.take(basket))
    generalist = backbone  # which the paper's recipe never asks, and which is one already if no model is named
    if training.recipe != "paper" and catalogue.schema.has("model"):
        generalist = fit_generalist(catalogue, cars.take(kept), screening.target[kept], training.seed)
    pricer = Pricer(training.recipe, screening.series, backbone, generalist, embedding, {}, outlook)
    return replace(pricer, trees=_trees(screening, pricer, learners))


def favour_recent(months: np.ndarray, count: int, seed: int) -> np.ndarray:
    """The places of a sample in which a sale's chance halves over its first year of age."""
    draws = np.random.default_rng(seed).exponential(size=len(months)) * (12 + months.max() - months)
    return np.sort(np.argsort(draws)[:count])


def _trees(screening: Screening, pricer: Pricer, learners: Iterable[str]) -> dict[str, Trees]:
    training, threads = screening.settings.training, screening.settings.threads
    rows = np.flatnonzero(~screening.flagged)
    if training.recipe != "paper":
        rows = rows[favour_recent(screening.cars[MONTH][rows], training.sample_rows, training.seed)]
    cars, schema = screening.cars.take(rows), pricer.schema
    parts = pricer.backbone.parts(cars)
    points = pricer.embedding.points[["x", "y"]].to_numpy()[pricer.catalogue.find(cars, MODEL_DEPTH)]
    features, signs = pricer.inputs(cars, parts, points)
    if training.recipe == "paper":
        target = np.exp(screening.target[rows]) if schema.uses_new_price else screening.target[rows]
        examples, codes = Examples(features, signs, target, np.ones(len(rows))), 1 + len(schema.categorical)
        paper = {"iterations": training.paper_trees, "depth": 9, "learning_rate": 0.03, "border_count": 254}
        return {"catboost": CatBoost.fit(examples, training.seed, threads, codes, **paper)}
    gap, scale = screening.peers.gap[rows], screening.peers.scale[rows]
    # A rare set of options can be worth far more than an ordinary gap, so less is clipped where there are any.
    reach, power = (EQUIPMENT_REACH, 1) if schema.options else (1, 2)
    target = np.clip(gap, -reach * scale, reach * scale) + pricer.left_to_trees(parts)
    weights = screening.regression.recency[rows] / scale**power
    examples = Examples(features, signs, target, weights / weights.mean(), len(schema.options))
    return {name: LEARNERS[name].fit(examples, training.seed, threads) for name in learners}


def _outlook(screening: Screening, backbone: Backbone, coarse: Backbone, basket: Cars) -> Outlook:
    """Model year and trim stand in for age, so the full backbone cannot say how much of a trend is the market's.

    The coarse one can. It sets the index's slope, and how fast a car really ages.
    """
    months, sales = np.unique(screening.cars[MONTH].astype(int), return_counts=True)
    some = basket.take(np.arange(0, basket.size, 10))
    dated = some.take(np.tile(np.arange(some.size), len(months)))
    dated = screening.series.join(dated.changed({MONTH: np.repeat(months, some.size).astype(float)}))
    index, plain = (model.parts(dated)["market"].reshape(len(months), -1).mean(axis=1) for model in (backbone, coarse))
    if len(months) > 1:
        index = index + np.polyfit(months, plain - index, 1, w=np.sqrt(sales))[0] * (months - months[0])

    older = basket.changed({AGE: basket[AGE] + AGEING_MONTHS})
    slow, true = (np.mean(total(model.parts(older)) - model.predict(basket)) for model in (backbone, coarse))
    vintage = float(np.clip((slow - true) / AGEING_MONTHS, 0, MAX_VINTAGE))

    slopes = {
        table.variable: float(np.ptp(table.knots) ** -1 * (table.values[0, -1] - table.values[0, 0]))
        for table in backbone.tables
        if len(table.knots) == 2
    }
    elasticities = {
        name: slopes[feature_name(name)]
        for name, logs in screening.series.by_segment.items()
        if feature_name(name) in slopes and np.isfinite(logs).any(axis=0).sum() >= MIN_SERIES_MONTHS
    }
    return Outlook.learn(months, sales, index, vintage, screening.series.market_wide, elasticities)
