"""A whole battery model, and its folder of plain files."""

from dataclasses import dataclass
from pathlib import Path
from statistics import NormalDist
from typing import Literal

import numpy as np
import pandas as pd

from revalue.battery.factors import types_of
from revalue.battery.packs import CAPACITY, TYPE
from revalue.battery.pricer import Encoded, Pricer, Trees
from revalue.battery.surface import Surface
from revalue.battery.trend import POWERS, Trend
from revalue.defaults import DEFAULT_LEVEL
from revalue.fields import MARKET
from revalue.model.folders import FORMAT, verified_manifest, write_folder
from revalue.model.ranges import MAX_WIDENING, Scores
from revalue.model.trees import EVERY_CORE, XGBoost
from revalue.months import month_of
from revalue.reading.mapping import Mapping
from revalue.settings.strict import Strict

# Deviations of the log price, at the least: for a type with no sales, and for each training span beyond the range.
UNSEEN_TYPE, BEYOND_RANGE = 0.15, 0.05
MAX_SPANS_BEYOND = 2


class Facts(Strict):
    """What a model knows besides how to price."""

    version: str
    market: Mapping
    decimals: int
    last_month: float | None  # none if the sales had no dates
    errors: Scores  # each over its expected size
    widening: float  # that size is 1, plus this much for each unit of a pack's lift
    sway: dict[str, float]  # the deviation of each factor's effect: the cost of not knowing it


class Manifest(Facts):
    format: int = FORMAT
    asset: Literal["battery"] = "battery"
    name: str
    trend: Trend
    learner: Surface | Encoded


@dataclass(frozen=True)
class PackModel:
    facts: Facts
    pricer: Pricer
    series: pd.DataFrame  # the market table

    @property
    def version(self) -> str:
        return self.facts.version

    def unseen_types(self, packs: pd.DataFrame) -> np.ndarray:
        known = self.pricer.trend.types
        return (packs[TYPE].notna() & ~types_of(packs).isin(known)).to_numpy() & bool(known)

    def months_ahead(self, packs: pd.DataFrame) -> np.ndarray:
        return np.fmax(month_of(packs["date"]) - (self.facts.last_month or np.nan), 0)

    def appraise(
        self, packs: pd.DataFrame, level: float = DEFAULT_LEVEL, doubted: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        """`value`, `value_low` and `value_high`. A range widens for each empty factor, and each that is `doubted`."""
        trend, factors = self.pricer.trend, self.pricer.trend.factors
        sway = np.array([self.facts.sway[name] for name in factors.names])
        unknown = packs[factors.names].isna()
        if CAPACITY in unknown:
            unknown[CAPACITY] &= ~(packs[TYPE].notna() & types_of(packs).isin(factors.capacities))
        if doubted is not None:
            unknown |= doubted.reindex(columns=factors.names, fill_value=False)
        of_type = np.maximum(self.facts.sway[TYPE] * packs[TYPE].isna(), UNSEEN_TYPE * self.unseen_types(packs))
        variance = unknown.to_numpy() @ sway**2 + of_type**2 + trend.monthly_variance * self.months_ahead(packs)
        spans = np.clip(factors.beyond(factors.matrix(packs)), -MAX_SPANS_BEYOND, MAX_SPANS_BEYOND)
        doubts = (np.maximum(2 * sway, BEYOND_RANGE) * spans) ** 2
        # Where the price stops at the edge of the range, the truth can lie on one side only.
        sides = np.sign(spans) * np.where(np.isin(factors.names, POWERS), 0, factors.directions)
        table, lift = {"value": self.pricer.values(packs)}, self.pricer.lift(packs)
        for name, side in (("value_low", -1), ("value_high", 1)):
            share = 0.5 + side * level / 2
            more = NormalDist().inv_cdf(share) ** 2 * (variance + (doubts * (sides != -side)).sum(axis=1))
            score = abs(self.facts.errors.score(share))
            own = score + lift * min(score * self.facts.widening, MAX_WIDENING)  # so that the low end never falls
            table[name] = table["value"] * np.exp(side * np.sqrt(own**2 + more))
        return pd.DataFrame(table, packs.index)

    def save(self, folder: Path) -> None:
        pricer, learner = self.pricer, self.pricer.learner
        numbers, boosters = (learner.surface, [learner.booster]) if isinstance(learner, Trees) else (learner, [])
        manifest = Manifest.model_validate(dict(self.facts, name=pricer.name, trend=pricer.trend, learner=numbers))
        write_folder(folder, manifest, {"series": self.series[list(MARKET)]}, boosters)

    @classmethod
    def load(cls, folder: Path, threads: int = EVERY_CORE) -> "PackModel":
        manifest = Manifest.model_validate_json(verified_manifest(folder))
        numbers = manifest.learner
        learner = Trees(numbers, XGBoost.load(folder, threads)) if isinstance(numbers, Surface) else numbers
        facts = Facts(**{name: getattr(manifest, name) for name in Facts.model_fields})
        return cls(facts, Pricer(manifest.name, manifest.trend, learner), pd.read_parquet(folder / "series.parquet"))
