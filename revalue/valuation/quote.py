"""Value a request. Every interface's numbers come from here."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from revalue.defaults import DEFAULT_LEVEL
from revalue.model.cars import MILEAGE, age_at
from revalue.model.pricer import Estimate
from revalue.model.published import Model
from revalue.model.ranges import check_level
from revalue.reading.text import TEXT
from revalue.valuation.overlays import Adjustment, adjustment_share
from revalue.valuation.remarks import remark
from revalue.valuation.request import Request

SUPPORT = np.array(["own sales", "similar models", "none"], object)


@dataclass(frozen=True)
class Quote:
    model: Model
    request: Request
    places: np.ndarray  # of the rows that could be estimated
    valid: Request  # those rows
    estimate: Estimate
    adjustment: np.ndarray | None  # as a share of the value

    def spread(self, column: np.ndarray) -> np.ndarray:
        """From the estimated rows to all rows; NaN where there is no value."""
        full = np.full(len(self.request.rows), np.nan)
        full[self.places] = np.where(self.estimate.supported, column, np.nan)
        return full

    def money(self, amounts: np.ndarray) -> np.ndarray:
        return np.round(amounts, self.model.pricer.schema.decimals)

    def table(self, level: float = DEFAULT_LEVEL, shift: np.ndarray | float = 0) -> pd.DataFrame:
        check_level(level)
        estimate, rows = self.estimate, self.request.rows
        log_value = estimate.log_value + shift
        ends = self.model.ranges.ends(level, estimate, self.model.pricer.outlook)
        value = self.spread(np.exp(log_value))
        columns = {"value": self.money(value)}
        for name, end in zip(("value_low", "value_high"), ends, strict=True):
            columns[name] = self.money(self.spread(np.exp(log_value + end)))
        if self.adjustment is not None:
            columns["adjustment"] = self.money(value * self.spread(self.adjustment))
            columns["adjusted_value"] = self.money(columns["value"] + columns["adjustment"])
        support = np.nan_to_num(self.spread(estimate.unseen), nan=2).astype(int)
        notes = self.request.faults.copy()
        notes[self.places] = self.valid.notes
        return pd.DataFrame(
            columns
            | {
                "rv_ratio": value / rows["new_price"].to_numpy(),
                "valued_on": rows["date"].to_numpy(copy=True),
                "support": pd.array(SUPPORT[support], TEXT),
                "note": pd.array(notes, TEXT),
                "model_version": self.model.version,
            },
            copy=False,
        )


def quote(model: Model, request: Request, adjustments: list[Adjustment] | None = None) -> Quote:
    pricer, rows = model.pricer, request.rows
    age = age_at(rows, pricer.schema.registration_lag)
    request.fault(np.isnan(age), "no registered_on, age_months or model_year")
    request.fault(
        age < -1,
        "registered after the valuation date; `revalue forecast` values a car that is not yet registered",
    )
    request.fault(rows[MILEAGE].isna(), "no mileage_km")
    if (
        pricer.schema.has("make")
        and rows["make"].hasnans
        and (unnamed := rows["make"].isna() & rows["model"].notna()).any()
    ):
        rows.loc[unnamed, "make"] = pricer.catalogue.make_of(rows.loc[unnamed, "model"])
    places = np.flatnonzero(request.faults == "")
    valid = request.take(places)
    estimate = pricer.estimate(valid.rows)
    remark(valid, estimate, pricer)
    share = (
        adjustment_share(adjustments, valid.start, valid.rows, estimate.cars, pricer.schema) if adjustments else None
    )
    return Quote(model, request, places, valid, estimate, share)
