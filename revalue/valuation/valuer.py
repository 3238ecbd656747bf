"""The Python API: one model, and everything that can be asked of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from revalue.defaults import (
    DEFAULT_LEVEL,
    DEFAULT_SELLING_COST,
    DEFAULT_TAIL_LEVEL,
    DEFAULT_TERM_MONTHS,
    GRID_KM_PER_YEAR,
    GRID_TERMS,
)
from revalue.errors import InputError
from revalue.fields import MAX_TERM_MONTHS, NEEDED_TO_VALUE, VEHICLE
from revalue.model.pricer import Pricer
from revalue.model.published import Model
from revalue.settings import Settings
from revalue.valuation import leasing
from revalue.valuation.batches import Job, Progress, Work, Written, write_in_chunks
from revalue.valuation.explanation import Explanation, explain
from revalue.valuation.given import Chunk, FilesGiven, MappingGiven, RowsGiven, beside, cells_of, whole_tables
from revalue.valuation.intake import FIELDS, Intake
from revalue.valuation.overlays import Adjustment, scenario_shift
from revalue.valuation.portfolio import Portfolio, assess, check_contracts
from revalue.valuation.quote import Quote, quote
from revalue.valuation.request import Day, Request, at_lease_end

MAX_GRID_CELLS = 5_000_000
MAX_EXPLAINED = 1000


@dataclass(frozen=True)
class Valuer:
    """Each method takes a data frame, or a file, folder or glob."""

    model: Model
    settings: Settings = field(default_factory=Settings)
    adjustments: list[Adjustment] = field(default_factory=list)
    # From cars at lease end, their packs' columns. `revalue.load` gives it.
    salvage: Callable[[Request, Pricer, float], pd.DataFrame] | None = None

    def value(
        self,
        cars: RowsGiven,
        *,
        mapping: MappingGiven = None,
        as_of: Day | None = None,
        level: float = DEFAULT_LEVEL,
    ) -> pd.DataFrame:
        given, request = self._read(cars, mapping, as_of, NEEDED_TO_VALUE, leased=False)
        return beside(given, self._quote(request).table(level))

    def forecast(
        self,
        cars: RowsGiven,
        *,
        months: int = DEFAULT_TERM_MONTHS,
        km_per_year: float | None = None,
        scenario: str = "base",
        mapping: MappingGiven = None,
        as_of: Day | None = None,
        level: float = DEFAULT_LEVEL,
        salvage: bool = False,
    ) -> pd.DataFrame:
        """`salvage` adds what the live battery model says each electric car's pack will fetch."""
        given, request = self._read(cars, mapping, as_of, (), leased=True)
        return beside(given, self._forecast(self._aged(request, months, km_per_year), scenario, level, salvage))

    def value_file(
        self,
        files: FilesGiven,
        out: str | Path,
        *,
        mapping: MappingGiven = None,
        as_of: Day | None = None,
        level: float = DEFAULT_LEVEL,
        progress: Progress | None = None,
    ) -> Written:
        """As `value`, from a file, folder or glob to a file, in memory that does not grow with its length."""
        intake = Intake.of(self.model, mapping, as_of, NEEDED_TO_VALUE, leased=False)
        work = partial(self._values, intake, level)
        return self._write(work, intake, files, out, progress)

    def forecast_file(
        self,
        files: FilesGiven,
        out: str | Path,
        *,
        months: int = DEFAULT_TERM_MONTHS,
        km_per_year: float | None = None,
        scenario: str = "base",
        mapping: MappingGiven = None,
        as_of: Day | None = None,
        level: float = DEFAULT_LEVEL,
        salvage: bool = False,
        progress: Progress | None = None,
    ) -> Written:
        intake = Intake.of(self.model, mapping, as_of, (), leased=True)
        work = partial(self._forecasts, intake, months, km_per_year, scenario, level, salvage)
        return self._write(work, intake, files, out, progress)

    def explain(
        self,
        cars: RowsGiven,
        *,
        months: int | None = None,
        km_per_year: float | None = None,
        rows: Sequence[int] | None = None,
        mapping: MappingGiven = None,
        as_of: Day | None = None,
    ) -> list[Explanation]:
        """Today's value, or with `months` the forecast. `rows` picks cars, counting from 1."""
        _, request = self._read(cars, mapping, as_of, NEEDED_TO_VALUE if months is None else (), months is not None)
        if rows:
            _check("A row", rows, 1, len(request.rows))
            request = request.take(np.array(rows) - 1)
        if len(request.rows) > MAX_EXPLAINED:
            raise InputError(f"At most {MAX_EXPLAINED:,} cars are explained at once. Pick some with --row.")
        return explain(self._quote(request if months is None else self._aged(request, months, km_per_year)))

    def grid(
        self,
        cars: RowsGiven,
        *,
        terms: Sequence[int] = GRID_TERMS,
        km_per_year: Sequence[float] = GRID_KM_PER_YEAR,
        rate: float | None = None,
        loan_to_value: float | None = None,
        scenario: str = "base",
        mapping: MappingGiven = None,
        as_of: Day | None = None,
        level: float = DEFAULT_LEVEL,
    ) -> pd.DataFrame:
        """One row for each car, term and annual mileage. `rate` is yearly: 0.06 for 6%."""
        _check("A term", terms, 1, MAX_TERM_MONTHS)
        _check("An annual mileage", km_per_year, 0, VEHICLE["km_per_year"].high)
        _check("The rate (0.06 is 6%)", [rate or 0], 0, 1)
        _check("The loan-to-value (0.8 is 80%)", [loan_to_value or 0], 0, 1.5)
        given, request = self._read(cars, mapping, as_of, (), leased=False)
        if len(given) * len(terms) * len(km_per_year) > MAX_GRID_CELLS:
            raise InputError(f"A grid may have {MAX_GRID_CELLS:,} cells. Give fewer cars, terms or mileages.")
        cells, which = leasing.cells(request, self.model.pricer, terms, km_per_year)
        table = self._forecast(cells, scenario, level)
        decimals = self.model.pricer.schema.decimals
        if rate is not None:
            today = self._quote(leasing.cells(request, self.model.pricer, [0], [0])[0])
            table = leasing.with_payments(table, leasing.capital_cost(today)[which], rate, decimals)
        if loan_to_value is not None:
            table["credit_line"] = leasing.credit_line(table, loan_to_value).round(decimals)
        table = table.rename(columns={"forecast_months": "term_months", "forecast_km_per_year": "km_per_year"})
        return beside(given.iloc[which].reset_index(drop=True), table)

    def portfolio(
        self,
        book: RowsGiven,
        *,
        scenarios: Sequence[str] | None = None,
        selling_cost: float = DEFAULT_SELLING_COST,
        level: float = DEFAULT_TAIL_LEVEL,
        km_per_year: float | None = None,
        mapping: MappingGiven = None,
        as_of: Day | None = None,
    ) -> Portfolio:
        _check("The selling cost (0.03 is 3%)", [selling_cost], 0, 0.5)
        _check("The tail's level", [level], 0.5, 0.999)
        given, request = self._read(book, mapping, as_of, [("contract_rv",), ("end_date", "term_months")], True)
        check_contracts(request)
        ended = self._quote(self._aged(request, 0, km_per_year))
        shifts = {name: self._shift(name, ended) for name in scenarios or self.settings.all_scenarios}
        summary, contracts = assess(ended, shifts, selling_cost, level)
        return Portfolio(summary, beside(given, contracts))

    def _read(
        self, cars: RowsGiven, mapping: MappingGiven, as_of: Day | None, needs: Sequence[tuple[str, ...]], leased: bool
    ) -> tuple[pd.DataFrame, Request]:
        intake = Intake.of(self.model, mapping, as_of, needs, leased)
        chunks = whole_tables(cars, intake.mapping)
        return cells_of(chunks), Request.joined([intake.request(chunk) for chunk in chunks])

    def _write(
        self, work: Work, intake: Intake, files: FilesGiven, out: str | Path, progress: Progress | None
    ) -> Written:
        job = Job(work, intake.mapping, FIELDS, intake.doubts)
        return write_in_chunks(job, files, out, self.settings.servers.dask, progress)

    def _values(self, intake: Intake, level: float, chunk: Chunk) -> pd.DataFrame:
        return self._quote(intake.request(chunk)).table(level)

    def _forecasts(
        self,
        intake: Intake,
        months: int,
        km_per_year: float | None,
        scenario: str,
        level: float,
        salvage: bool,
        chunk: Chunk,
    ) -> pd.DataFrame:
        return self._forecast(self._aged(intake.request(chunk), months, km_per_year), scenario, level, salvage)

    def _aged(self, request: Request, months: int, km_per_year: float | None) -> Request:
        _check("The term, in months,", [months], 0, MAX_TERM_MONTHS)
        _check("The annual mileage", [km_per_year or 0], 0, VEHICLE["km_per_year"].high)
        return at_lease_end(request, self.model.pricer, months, km_per_year)

    def _quote(self, request: Request) -> Quote:
        return quote(self.model, request, self.adjustments)

    def _shift(self, name: str, ended: Quote) -> np.ndarray:
        return scenario_shift(
            name, self.settings.scenario(name), ended.valid.rows, ended.estimate.cars, self.model.pricer
        )

    def _forecast(self, aged: Request, scenario: str, level: float, salvage: bool = False) -> pd.DataFrame:
        ended = self._quote(aged)
        terms = aged.rows[["term_months", "km_per_year", "mileage_km"]].round()
        terms.columns = ["forecast_months", "forecast_km_per_year", "forecast_mileage_km"]
        table = terms.join(ended.table(level, self._shift(scenario, ended))).assign(scenario=scenario)
        if not salvage:
            return table
        if self.salvage is None:
            raise InputError("Salvage values need a workspace's battery model. Open it with revalue.load.")
        return table.join(self.salvage(aged, self.model.pricer, level))


def _check(what: str, numbers: Sequence[float], low: float, high: float) -> None:
    for number in numbers:
        if not low <= number <= high:
            raise InputError(f"{what} must be from {low:g} to {high:g}; it is {number:g}.")
