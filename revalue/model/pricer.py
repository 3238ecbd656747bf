"""The point model: log ratio = backbone + market + monotone trees."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from revalue.model.backbone import Backbone, Parts, total
from revalue.model.cars import LOG_NEW_PRICE, MODEL_EFFECT, MONTH, OPTION_COUNT, OPTIONS, Cars, usual
from revalue.model.catalogue import MAKE_DEPTH, MODEL_DEPTH, TRIM_DEPTH, Catalogue
from revalue.model.embedding import Embedding
from revalue.model.newcomers import borrowed_parts, with_generalist
from revalue.model.outlook import Outlook
from revalue.model.schema import Schema
from revalue.model.series import Series
from revalue.model.terms import is_wear
from revalue.model.trees import Trees
from revalue.months import month_of
from revalue.settings.training import Recipe

# Monotone trees can only steepen a curve. Handing them a share of the backbone's lets them ease it too.
WEAR_LEFT_TO_TREES = 0.2
LEVEL_LEFT_TO_TREES = 0.05
LEFT_TO_TREES_WITH_EQUIPMENT = 0.35  # options act in combinations, which trees find and a regression does not
MIN_RATIO = 0.005


@dataclass(frozen=True)
class Estimate:
    cars: Cars
    parts: Parts  # the backbone's
    log_value: np.ndarray
    # How far wear has brought the value down. For one car, log_value + drop never varies with age or mileage.
    drop: np.ndarray
    ahead: np.ndarray  # months since the last sale
    make_sales: np.ndarray
    model_sales: np.ndarray
    trim_sales: np.ndarray
    guessed_new_price: np.ndarray
    guessed_equipment: np.ndarray
    lenders: np.ndarray  # for each car of an unseen model, the catalogue's models that it borrowed from
    supported: np.ndarray

    @property
    def unseen(self) -> np.ndarray:
        return self.model_sales == 0


@dataclass(frozen=True)
class Pricer:
    recipe: Recipe
    series: Series
    backbone: Backbone
    generalist: Backbone  # for unseen models
    embedding: Embedding
    trees: dict[str, Trees]
    outlook: Outlook

    @property
    def catalogue(self) -> Catalogue:
        return self.embedding.catalogue

    @property
    def schema(self) -> Schema:
        return self.catalogue.schema

    def using(self, learners: Iterable[str]) -> "Pricer":
        return replace(self, trees={name: self.trees[name] for name in learners})

    def values(self, rows: pd.DataFrame) -> np.ndarray:
        return np.exp(self.estimate(rows).log_value)

    def estimate(self, rows: pd.DataFrame, changes: dict[str, np.ndarray] | None = None) -> Estimate:
        """`rows` are typed cars, each to be valued on its `date`. `changes` replace columns of the encoded cars."""
        catalogue, given = self.catalogue, self.schema.encode(rows).changed(changes or {})
        make_sales, model_sales, trim_sales = (
            catalogue.sales(given, depth) for depth in (MAKE_DEPTH, MODEL_DEPTH, TRIM_DEPTH)
        )
        unseen, guessed = model_sales == 0, np.isnan(given[LOG_NEW_PRICE])
        named, heirs = self._with_predecessors(given, rows, unseen)
        cars = self.series.join(catalogue.complete(named))
        parts, models = self.backbone.parts(cars), catalogue.find(cars, MODEL_DEPTH)
        strangers = np.flatnonzero(models < 0)
        lenders = self.embedding.nearest(cars.take(strangers))
        newcomers = cars.take(strangers), given.take(strangers)
        if len(strangers):
            for name, part in borrowed_parts(catalogue, self.backbone, *newcomers, lenders).items():
                parts[name][strangers] = part
        log_ratio = self._log_ratio(cars, parts, self.embedding.locate(models, lenders))
        if len(strangers) and self.recipe != "paper":
            log_ratio[strangers] = with_generalist(log_ratio[strangers], catalogue, self.generalist, *newcomers)

        ahead = self.outlook.ahead(month_of(rows["date"]))
        log_ratio = log_ratio - self.outlook.vintage * ahead
        if self.schema.uses_new_price:
            log_ratio = np.minimum(log_ratio, 0)
        unworn = total({name: part for name, part in parts.items() if not is_wear(name, self.schema)})
        all_lenders = np.repeat(models[:, None], lenders.shape[1], axis=1)
        all_lenders[models < 0] = lenders
        placed = (make_sales > 0) & self.schema.has("make")
        return Estimate(
            cars=cars,
            parts=parts,
            log_value=cars[LOG_NEW_PRICE] + log_ratio + self.outlook.move(ahead),
            drop=unworn - log_ratio,
            ahead=ahead,
            make_sales=make_sales,
            model_sales=model_sales,
            trim_sales=trim_sales,
            guessed_new_price=guessed,
            guessed_equipment=np.isnan(given.get(OPTION_COUNT, np.zeros(given.size))),
            lenders=all_lenders,
            supported=~unseen | heirs | placed | (self.schema.uses_new_price & ~guessed),
        )

    def inputs(self, cars: Cars, parts: Parts, points: np.ndarray) -> tuple[np.ndarray, list[int]]:
        """The trees' features, and the direction that each is constrained to."""
        schema = self.schema
        signs = dict.fromkeys(schema.features, 0) | schema.directions
        if self.recipe == "paper":
            signs = {"make": 0} | signs | {MONTH: 0}
        else:
            # New price stays out, or a step in the ratio would be a fall in the value.
            signs.pop(LOG_NEW_PRICE, None)
            signs |= dict.fromkeys([MODEL_EFFECT, *[usual(LOG_NEW_PRICE)] * schema.uses_new_price], 0)
            cars = cars.changed({MODEL_EFFECT: parts["model"]})
        # Codes run from the commonest text, which stands in for an unseen one.
        columns = [np.maximum(cars[name], 0) if name in schema.levels else cars[name] for name in signs]
        free = [points]
        if schema.options:
            free += [cars[OPTION_COUNT][:, None], np.rint(csr_array(cars[OPTIONS]).toarray())]
        features = np.hstack([np.column_stack(columns), *free], dtype=np.float32)
        return features, [*signs.values(), *[0] * (features.shape[1] - len(signs))]

    def left_to_trees(self, parts: Parts) -> np.ndarray:
        wear = total({name: parts[name] for name in self.schema.directions if is_wear(name, self.schema)})
        level = parts["model"] + parts["trim"] + parts["use"]
        if self.schema.options:
            return LEFT_TO_TREES_WITH_EQUIPMENT * (wear + level + parts["equipment"])
        return WEAR_LEFT_TO_TREES * wear + LEVEL_LEFT_TO_TREES * level

    def _log_ratio(self, cars: Cars, parts: Parts, points: np.ndarray) -> np.ndarray:
        features, _ = self.inputs(cars, parts, points)
        trees = np.mean([learner.predict(features) for learner in self.trees.values()], axis=0)
        if self.recipe == "paper":
            return np.log(np.maximum(trees, MIN_RATIO)) if self.schema.uses_new_price else trees
        return total(parts) - self.left_to_trees(parts) + trees

    def _with_predecessors(self, cars: Cars, rows: pd.DataFrame, unseen: np.ndarray) -> tuple[Cars, np.ndarray]:
        heirs = unseen & rows["predecessor"].notna().to_numpy() if unseen.any() else unseen
        if not heirs.any():
            return cars, heirs
        former = cars.changed({"model": self.schema.code("model", rows["predecessor"])})
        heirs &= self.catalogue.find(former, MODEL_DEPTH) >= 0
        return cars.changed({"model": np.where(heirs, former["model"], cars["model"])}), heirs
