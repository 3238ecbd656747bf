"""From a user's cars to a request."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import get_args

import numpy as np
import pandas as pd

from revalue.errors import InputError
from revalue.fields import VEHICLE
from revalue.model.published import Model
from revalue.reading.catalogue import NewPrices
from revalue.reading.dates import parse_day
from revalue.reading.mapping import Amount, Mapping
from revalue.reading.rows import Reading, with_all_fields
from revalue.reading.survey import thinned
from revalue.reading.text import parse_text
from revalue.valuation import misnamed
from revalue.valuation.given import Chunk, MappingGiven, in_market
from revalue.valuation.plausibility import MIN_ROWS, Doubt, ratio_doubts, unit_doubts
from revalue.valuation.request import Day, Request, from_reading

# No value depends on these, and they are the slowest to read.
FIELDS = {name: field for name, field in VEHICLE.items() if name not in ("id", "vehicle_id")}
_TOTALS = r"((grand|sub) ?)?totals?:?|sum(me)?:?|gesamt:?|合计|总计"
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Intake:
    model: Model
    mapping: Mapping
    new_prices: NewPrices | None
    as_of: pd.Timestamp | None
    today: pd.Timestamp  # one for all chunks, though midnight may pass
    needs: Sequence[tuple[str, ...]]  # besides what any car must have
    leased: bool

    @classmethod
    def of(
        cls, model: Model, mapping: MappingGiven, as_of: Day | None, needs: Sequence[tuple[str, ...]], leased: bool
    ) -> "Intake":
        mapping, day = in_market(mapping, model.pricer.schema.market), None if as_of is None else parse_day(as_of)
        return cls(model, mapping, NewPrices.of(mapping), day, pd.Timestamp(date.today()), needs, leased)

    def request(self, chunk: Chunk) -> Request:
        reading = self._read(chunk)
        request = from_reading(reading, self.model.pricer, self.as_of, self.leased, self.today)
        if (nameless := request.rows["model"].isna().to_numpy()).any():
            labels = parse_text(reading.cells.iloc[:, 0]).str.fullmatch(_TOTALS, case=False)
            request.fault(nameless & labels, "a row of totals")
        everywhere = np.ones(len(request.rows), bool)
        for header, name in misnamed.unread(reading, self.model.pricer.schema):
            request.note(everywhere, f"column '{header}' is not read; if it holds {name}, say so in a mapping")
        for doubt in self._doubts(reading) if chunk.doubts is None else chunk.doubts:
            if doubt.field != "price":  # which plays no part in a value
                request.note(everywhere, f"the file's {doubt.field} looks as if it were {doubt.guess}")
        return request

    def doubts(self, sample: Chunk) -> list[Doubt]:
        return self._doubts(self._read(sample))

    def _read(self, chunk: Chunk) -> Reading:
        reading = chunk.read(self.mapping, FIELDS)
        reading.require([*self.needs, *misnamed.needs(reading, self.leased)])
        return self.new_prices.join(reading) if self.new_prices else reading

    def _doubts(self, reading: Reading) -> list[Doubt]:
        """Miles do not stop the work: a fleet that drives little, or is valued years on, looks just the same."""
        rows, trusted = reading.rows, self.mapping.trust_units
        if len(rows) < MIN_ROWS or set(trusted) >= set(get_args(Amount)):
            return []
        sample = with_all_fields(thinned(rows), FIELDS)
        sample["date"] = sample["date"].fillna(self.as_of or self.today)
        doubts = unit_doubts(sample, self.model.comparables, trusted)
        stops = [doubt for doubt in doubts if not doubt.is_miles and doubt.field != "price"]
        if ("contract_rv",) in self.needs:
            stops += ratio_doubts(sample, "contract_rv", trusted)
        if stops:
            raise InputError(f"{reading.origin}: {stops[0]}")
        for doubt in doubts:
            log.warning("Warning: %s: %s", reading.origin, doubt)
        return doubts
