"""Cars to be valued: their rows, what stops any of them, and what is odd about them."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from revalue.fields import AGE_FIELDS, LEASE_FIELDS, MAX_TERM_MONTHS, VEHICLE, Field
from revalue.model.cars import AGE, MILEAGE, YEAR, age_at
from revalue.model.equipment import UNSTATED
from revalue.model.pricer import Pricer
from revalue.months import add_months, elapsed
from revalue.reading.mapping import Mapping
from revalue.reading.rows import Reading, all_fields, with_all_fields
from revalue.valuation.given import bad_cells

DELIVERY_KM = 1000
IDLE_KM_PER_YEAR = 100
MAX_YEARS_APART = 2
Day = str | date


@dataclass
class Request:
    rows: pd.DataFrame  # typed, numbered from 0; `date` is the day to value each on
    start: np.ndarray  # the day of the quote; before `date` in a forecast
    notes: np.ndarray
    faults: np.ndarray  # the first reason why a row cannot be valued

    def note(self, where: np.ndarray | pd.Series, text: str | Iterable[str]) -> None:
        """`text` is one for all, or one for each row in `where`."""
        where = np.asarray(where)
        if where.any():
            earlier = self.notes[where]
            self.notes[where] = np.where(earlier == "", earlier, earlier + "; ") + np.asarray(text, object)

    def fault(self, where: np.ndarray | pd.Series, text: str | Iterable[str]) -> None:
        where = np.asarray(where)
        earlier = self.faults[where]
        self.faults[where] = np.where(earlier == "", np.asarray(text, object), earlier)

    def take(self, places: np.ndarray) -> "Request":
        is_all = np.array_equal(places, np.arange(len(self.rows)))
        rows = self.rows.copy(deep=False) if is_all else self.rows.take(places).reset_index(drop=True)
        return Request(rows, self.start[places], self.notes[places], self.faults[places])

    @classmethod
    def joined(cls, parts: list["Request"]) -> "Request":
        if len(parts) == 1:
            return parts[0]
        arrays = (np.concatenate([getattr(part, name) for part in parts]) for name in ("start", "notes", "faults"))
        return cls(pd.concat([part.rows for part in parts], ignore_index=True), *arrays)

    @classmethod
    def of(cls, rows: pd.DataFrame, market: Mapping, registry: dict[str, Field] = VEHICLE) -> "Request":
        # An empty cell may mean a car with no options; a missing column cannot.
        rows = with_all_fields(rows.reset_index(drop=True), all_fields(market, registry), equipment=UNSTATED)
        return cls(rows, rows["date"].to_numpy(), np.full(len(rows), "", object), np.full(len(rows), "", object))


def from_reading(
    reading: Reading, pricer: Pricer, as_of: pd.Timestamp | None, leased: bool, today: pd.Timestamp
) -> Request:
    schema = pricer.schema
    request = Request.of(reading.rows, schema.market)
    rows, fields = request.rows, all_fields(schema.market)
    used = {"new_price", MILEAGE, *AGE_FIELDS, *schema.numeric, *(LEASE_FIELDS if leased else ())}
    used |= {"date"} if as_of is None else set()
    needed = {"date", MILEAGE, *LEASE_FIELDS}
    bad = {name: bad_cells(reading, rows, fields[name], name != MILEAGE) for name in reading.rows if name in used}
    for name, texts in bad.items():
        if len(texts):
            where = rows.index.isin(texts.index)
            ageless = rows[list(AGE_FIELDS)].isna().all(axis=1).to_numpy()
            fatal = where & (ageless if name in AGE_FIELDS else name in needed)
            request.fault(fatal, texts[fatal[where]])
            request.note(where, texts + ", so it is left out")

    own = request.start
    dates = np.where(np.isnat(own) | (as_of is not None), np.datetime64(as_of or today, "s"), own)
    if not np.array_equal(dates, own):
        # A stated age is as of the row's own date.
        rows[AGE] = rows[AGE].to_numpy() + np.nan_to_num(elapsed(dates) - elapsed(own))
        rows["date"] = request.start = dates
    born = (elapsed(dates) - age_at(rows, schema.registration_lag)) / 12 + 1970
    request.note(np.abs(np.floor(born) - rows[YEAR].to_numpy()) > MAX_YEARS_APART, "model_year and age disagree")
    return request


def at_lease_end(request: Request, pricer: Pricer, months: float, km_per_year: float | None) -> Request:
    """The same cars, aged. A row's own term and annual mileage come before the defaults given here."""
    schema, aged = pricer.schema, request.take(np.arange(len(request.rows)))
    rows, now = aged.rows, elapsed(aged.start)
    age, mileage = age_at(rows, schema.registration_lag), rows[MILEAGE].to_numpy()
    this_years = rows["registered_on"].isna() & rows[AGE].isna() & (rows[YEAR] >= now // 12 + 1970)
    new = (np.isnan(age) & ~(mileage > DELIVERY_KM)) | (np.isnan(mileage) & ((age <= 0) | this_years.to_numpy()))
    aged.note(new, "taken to be a new car")
    age, mileage = np.where(new, np.fmin(age, 0), age), np.where(new, np.nan_to_num(mileage), mileage)
    aged.fault((age < -1) & (mileage > DELIVERY_KM), "registered after the valuation date, yet already driven")

    end = rows["end_date"].fillna(pd.Series(add_months(aged.start, rows["term_months"].fillna(months).to_numpy())))
    term = elapsed(end) - now
    aged.fault(term < 0, "end_date is before the valuation date")
    aged.fault(term > MAX_TERM_MONTHS + 0.5, f"end_date is over {MAX_TERM_MONTHS} months away")
    # In its first year, a car's own rate is blended with the market's.
    own_rate = (mileage + pricer.catalogue.km_per_year * np.clip(1 - age / 12, 0, 1)) / np.maximum(age / 12, 1)
    default = np.minimum(own_rate, VEHICLE["km_per_year"].high) if km_per_year is None else km_per_year
    rate = np.where(rows["km_per_year"].isna(), default, rows["km_per_year"])
    aged.note((rate > 0) & (rate < IDLE_KM_PER_YEAR), "very low km_per_year; check its unit")
    driven = np.maximum(term + np.minimum(age, 0), 0) / 12 * rate
    changes = {YEAR: schema.model_years(rows, age), AGE: age + term, MILEAGE: mileage + driven}
    aged.rows = rows.assign(**changes, date=end.astype("datetime64[s]"), term_months=term, km_per_year=rate)
    aged.rows.loc[:, "registered_on"] = pd.NaT
    return aged
