"""Is a whole file in another unit than the workspace's? Its cars are compared with sales of the same model and age."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from revalue.model.cars import AGE, MILEAGE, age_at, combine
from revalue.model.schema import folded_cells
from revalue.months import elapsed
from revalue.reading.units import UNITS

COMPARED = ["date", "make", "model", "fuel", "registered_on", AGE, "model_year", MILEAGE, "price", "new_price"]
MIN_ROWS, MIN_ROWS_FOR_MILES, MIN_PEERS = 5, 30, 5
MONEY_FACTOR = 3  # against the same model; no market moves so far at once
YEARLY_DRIFT = 0.25
GROSS_FACTOR = 30  # against any car
MILE = np.log(UNITS["km"]["mi"])
MILE_TOLERANCE, SHAPE_TOLERANCE, STANDARD_ERRORS = 0.09, 0.2, 4
USUAL_RATIOS, USUAL_KM_PER_YEAR = (0.015, 3), 15_000


@dataclass(frozen=True)
class Doubt:
    field: str
    factor: float
    against: str = "that of such cars in the workspace's sales"

    @property
    def gross(self) -> bool:
        return bool(abs(np.log(self.factor)) > np.log(GROSS_FACTOR))

    @property
    def is_miles(self) -> bool:
        return self.field == MILEAGE and not self.gross

    @property
    def guess(self) -> str:
        if not self.is_miles:
            return "in another unit"
        return "in miles" if self.factor < 1 else "in km, and taken for miles"

    def __str__(self) -> str:
        return (
            f"{self.field} is typically {self.factor:.3g} times {self.against}, as if it were {self.guess}. "
            f"Correct its unit or times in the mapping. If it is right, say so there: "
            f'trust_units = ["{self.field}"].'
        )


def unit_doubts(rows: pd.DataFrame, sales: pd.DataFrame, trusted: tuple[str, ...]) -> list[Doubt]:
    """`rows` are a sample of the file. Too few of either say nothing."""
    if len(rows) < MIN_ROWS or len(sales) < MIN_PEERS:
        return []
    both = pd.concat([table.reindex(columns=COMPARED) for table in (rows, sales)], ignore_index=True)
    both["registered_on"] = both["registered_on"].astype("datetime64[s]")
    own, age = np.arange(len(both)) < len(rows), age_at(both)
    years, now = np.floor(np.maximum(age, 0) / 12), elapsed(both["date"]) / 12
    models = combine([_codes(both[name]) for name in ("make", "model") if both[name][own].notna().any()], len(both))
    alike = np.where(both["model"].notna(), combine([models % 2**50, years], len(both)), 0)
    apart = abs(pd.Series(now[own]).median() - pd.Series(now[~own]).median())
    factors = {
        name: _money_factor(_logs(both[name]), alike, years, own, np.log(MONEY_FACTOR) + YEARLY_DRIFT * apart)
        for name in ("price", "new_price")
    }
    fuels = _codes(both["fuel"])  # diesels drive further
    groups = [
        np.where(alike > 0, combine([alike % 2**50, fuels], len(both)), 0),
        combine([years, fuels], len(both)),
        years + 1,
    ]
    factors[MILEAGE] = _mileage_factor(_yearly_km(both, age), groups, own)
    doubts = [Doubt(name, factor) for name, factor in factors.items() if factor and name not in trusted]
    return [doubt for doubt in doubts if _are_many(both[own], doubt.field)]


def _are_many(cars: pd.DataFrame, name: str) -> bool:
    """One car at many mileages, or many cars at one, is someone asking what if."""
    commonest = (part.value_counts(dropna=False).max() for part in (cars[name].dropna(), cars.drop(columns=name)))
    return max(commonest) < cars[name].count() / 2


def own_doubts(rows: pd.DataFrame, trusted: tuple[str, ...]) -> list[Doubt]:
    """What is amiss in a file of sales whatever its market, and so shows even in a workspace's first."""
    rates = _yearly_km(rows.assign(**{MILEAGE: rows[MILEAGE].clip(lower=1)}), age_at(rows)).dropna()  # 0 counts too
    usual = Doubt(MILEAGE, np.exp(rates.median()) / USUAL_KM_PER_YEAR, f"the usual {USUAL_KM_PER_YEAR:,} km a year")
    is_amiss = len(rates) >= MIN_ROWS and usual.gross and MILEAGE not in trusted
    return [usual] * is_amiss + ratio_doubts(rows, "price", trusted)


def ratio_doubts(rows: pd.DataFrame, name: str, trusted: tuple[str, ...]) -> list[Doubt]:
    """Two amounts of one file in different units, which needs no sales to tell."""
    ratios = np.exp(_logs(rows[name]) - _logs(rows["new_price"])).dropna()
    if len(ratios) < MIN_ROWS or {name, "new_price"} & set(trusted):
        return []
    return [] if USUAL_RATIOS[0] < ratios.median() < USUAL_RATIOS[1] else [Doubt(name, ratios.median(), "new_price")]


def _money_factor(logs: pd.Series, alike: np.ndarray, years: np.ndarray, own: np.ndarray, limit: float) -> float | None:
    gross = max(limit, np.log(GROSS_FACTOR))
    for groups, most in ((alike, limit), (years + 1, gross), (np.ones(len(own)), gross)):
        gaps = _gaps(logs, groups, own)[own].dropna()
        if len(gaps) >= MIN_ROWS:
            return float(np.exp(gaps.median())) if abs(gaps.median()) > most else None
    return None


def _mileage_factor(rates: pd.Series, groupings: list[np.ndarray], own: np.ndarray) -> float | None:
    """Miles move every car by one factor. Cars that were picked for their mileage are less spread out."""
    gaps = reduce(pd.Series.fillna, (_gaps(rates, groups, own) for groups in groupings))
    ours, theirs = gaps[own].dropna(), gaps[~own].dropna()
    if ours.nunique() < MIN_ROWS:
        return None
    low, middle, high = np.quantile(ours, [0.2, 0.5, 0.8]) - np.quantile(theirs, [0.2, 0.5, 0.8])
    error = 0.75 * np.ptp(np.quantile(theirs, [0.2, 0.8])) * np.sqrt(1 / len(ours) + 1 / len(theirs))
    is_miles = (
        len(ours) >= MIN_ROWS_FOR_MILES
        and abs(middle) > STANDARD_ERRORS * error
        and abs(abs(middle) - MILE) < MILE_TOLERANCE + error
        and abs(high - low) < SHAPE_TOLERANCE + 2 * error
    )
    return float(np.exp(middle)) if is_miles or abs(middle) > np.log(GROSS_FACTOR) else None


def _gaps(logs: pd.Series, groups: np.ndarray, own: np.ndarray) -> pd.Series:
    """From the median of the sales in the same group. Group 0 is no group."""
    peers = logs.mask(own | (groups == 0)).groupby(groups)
    return (logs - peers.transform("median")).where(peers.transform("count") >= MIN_PEERS)


def _yearly_km(cars: pd.DataFrame, age: np.ndarray) -> pd.Series:
    """As a log, and only of cars that are old enough for it to say something."""
    return _logs(12 * cars[MILEAGE].where(age >= 12) / np.maximum(age, 12))


def _logs(amounts: pd.Series) -> pd.Series:
    return np.log(amounts.astype(float).where(amounts > 0))


def _codes(names: pd.Series) -> np.ndarray:
    return pd.factorize(folded_cells(names))[0]
