"""The Python API for packs. Every interface's prices come from here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from revalue.battery.model import PackModel
from revalue.battery.packs import CAPACITY, HEALTH, TYPE, quoted, with_market
from revalue.battery.reasons import in_money
from revalue.battery.trend import POWERS
from revalue.defaults import DEFAULT_LEVEL
from revalue.fields import BATTERY, BATTERY_SERIES
from revalue.model.ranges import check_level
from revalue.months import label, month_of
from revalue.reading.dates import parse_day
from revalue.reading.mapping import Mapping
from revalue.reading.rows import all_fields
from revalue.valuation.batches import Job, Progress, Written, write_in_chunks
from revalue.valuation.given import (
    Chunk,
    FilesGiven,
    MappingGiven,
    RowsGiven,
    bad_cells,
    beside,
    cells_of,
    in_market,
    whole_tables,
)
from revalue.valuation.remarks import FORECAST_AFTER_MONTHS
from revalue.valuation.request import Day, Request

ANOTHER_UNIT = 50  # times beyond the training range, as a price a tonne is among prices a kg


@dataclass(frozen=True)
class PackValuer:
    model: PackModel
    dask: str = ""  # the address of a cluster that values files

    def value(
        self,
        packs: RowsGiven,
        *,
        mapping: MappingGiven = None,
        as_of: Day | None = None,
        level: float = DEFAULT_LEVEL,
        reasons: bool = True,
    ) -> pd.DataFrame:
        """Takes a data frame, or a file, folder or glob. The `reason_` columns add up to `value`."""
        known = in_market(mapping, self.model.facts.market)
        chunks, work = whole_tables(packs, known), self._work(known, as_of, level, reasons)
        return beside(cells_of(chunks), pd.concat(map(work, chunks)))

    def value_file(
        self,
        files: FilesGiven,
        out: str | Path,
        *,
        mapping: MappingGiven = None,
        as_of: Day | None = None,
        level: float = DEFAULT_LEVEL,
        reasons: bool = True,
        progress: Progress | None = None,
    ) -> Written:
        """As `value`, from a file, folder or glob to a file, in memory that does not grow with its length."""
        known = in_market(mapping, self.model.facts.market)
        job = Job(self._work(known, as_of, level, reasons), known, BATTERY, judge=lambda sample: [])
        return write_in_chunks(job, files, out, self.dask, progress)

    def _work(
        self, mapping: Mapping, as_of: Day | None, level: float, reasons: bool
    ) -> Callable[[Chunk], pd.DataFrame]:
        day = pd.Timestamp.today().normalize() if as_of is None else parse_day(as_of)
        return partial(self._values, mapping, day, as_of is None, level, reasons)

    def _values(
        self, mapping: Mapping, day: pd.Timestamp, own_dates: bool, level: float, reasons: bool, chunk: Chunk
    ) -> pd.DataFrame:
        market, names = self.model.facts.market, self.model.pricer.trend.factors.names
        reading = chunk.read(mapping, BATTERY)
        reading.require([(HEALTH,), (CAPACITY, TYPE)])
        request, fields = Request.of(reading.rows, market, BATTERY), all_fields(market, BATTERY)
        rows = request.rows
        for name in reading.rows.filter([*names, *["date"] * own_dates]):
            filled = rows[name].notna()
            faults = bad_cells(reading, rows, fields[name])
            bad = rows.index.isin(faults.index)
            fatal = bad & (filled.to_numpy() | (name in (HEALTH, "date")))  # impossible, or needed
            request.fault(fatal, faults[fatal[bad]])
            request.note(bad, faults)
        rows["date"] = (rows["date"].fillna(day) if own_dates else pd.Series(day, rows.index)).astype("M8[s]")
        return self.quote(request, level, reasons)

    def quote(self, request: Request, level: float, reasons: bool) -> pd.DataFrame:
        check_level(level)
        model, decimals = self.model, self.model.facts.decimals
        request.fault(request.rows[HEALTH].isna(), "no health")
        stale = self._stale_quotes(request)
        request.rows = with_market(request.rows, model.series)
        self._refuse_other_units(request)
        places = np.flatnonzero(request.faults == "")
        valid = request.take(places)
        packs, stale = valid.rows, stale.take(places).reset_index(drop=True)
        table = model.appraise(packs, level, stale).round(decimals).assign(valued_on=packs["date"])
        table = table.assign(support=np.where(self._remark(valid), "similar models", "own sales"), note=valid.notes)
        table["model_version"] = model.version
        if reasons:
            shares = model.pricer.reasons(packs)
            amounts = in_money(model.pricer.typical_value, shares.to_numpy(), decimals)
            table[[f"reason_{name}" for name in ("base", *shares)]] = amounts
        table = table.set_axis(places).reindex(request.rows.index)
        table.insert(3, "rv_ratio", np.nan)  # a pack has no new price; the column is there as it is for vehicles
        return table.assign(
            valued_on=request.rows["date"],
            support=table["support"].astype("str").fillna("none"),
            note=table["note"].astype("str").fillna(pd.Series(request.faults, dtype="str")),
            model_version=model.version,
        )

    def _stale_quotes(self, request: Request) -> pd.DataFrame:
        """Notes and marks the market factors that will come from an old row of the market table."""
        rows, stale = request.rows, pd.DataFrame(index=request.rows.index)
        for name in rows[self.model.pricer.trend.factors.names].filter(BATTERY_SERIES):
            dates = quoted(self.model.series, name, rows["date"])["date"]
            stale[name] = rows[name].isna() & (month_of(rows["date"]) - month_of(dates) > FORECAST_AFTER_MONTHS)
            request.note(stale[name], f"{name} is that of " + dates[stale[name]].dt.strftime("%Y-%m"))
        return stale

    def _refuse_other_units(self, request: Request) -> None:
        factors = self.model.pricer.trend.factors
        for name, low, high in zip(factors.names, factors.low, factors.high, strict=True):
            if name in POWERS:
                far = (request.rows[name] < low / ANOTHER_UNIT) | (request.rows[name] > high * ANOTHER_UNIT)
                request.fault(far, f"{name} is far outside the training range ({low:g} to {high:g}); check its unit")

    def _remark(self, request: Request) -> np.ndarray:
        """Notes what is missing or far from the sales, and marks the packs that are unlike those sold."""
        model, packs, factors = self.model, request.rows, self.model.pricer.trend.factors
        beyond, unseen = factors.beyond(factors.matrix(packs)) != 0, model.unseen_types(packs)
        for name, low, high, outside in zip(factors.names, factors.low, factors.high, beyond.T, strict=True):
            found = packs[name][outside].map("{:g}".format).astype("str")
            request.note(outside, f"{name} " + found + f" is outside the training range ({low:g} to {high:g})")
        request.note(unseen, "no sales of type '" + packs[TYPE][unseen] + "', so an average is used")
        gaps = packs[factors.names].isna()
        lacking = gaps.any(axis=1)
        listed = gaps[lacking].dot(gaps.columns.to_numpy(object) + ", ").astype("str")
        request.note(lacking, "no " + listed + "so the typical pack's is used")
        if (later := model.months_ahead(packs) > FORECAST_AFTER_MONTHS).any():
            request.note(later, f"valued long after the last sales ({label(model.facts.last_month or 0)})")
        return beyond.any(axis=1) | unseen
