"""From a user's cells to a request, and from its results back to the user's table."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from revalue.errors import InputError
from revalue.fields import NEEDED_TO_VALUE, VEHICLE
from revalue.model.published import Model
from revalue.reading.dates import parse_day
from revalue.reading.files import read_file
from revalue.reading.mapping import Mapping
from revalue.reading.rows import FileClues, Reading, read_rows, with_all_fields
from revalue.reading.survey import sample_step
from revalue.reading.text import header_key
from revalue.valuation.plausibility import MIN_ROWS, Doubt, ratio_doubts, unit_doubts
from revalue.valuation.request import Day, Request, from_reading

log = logging.getLogger(__name__)
CarsGiven = pd.DataFrame | str | Path
MappingGiven = Mapping | str | Path | None
# No value depends on these, and they are the slowest to read.
FIELDS = {name: field for name, field in VEHICLE.items() if name not in ("id", "vehicle_id", "equipment")}


@dataclass(frozen=True)
class Chunk:
    cells: pd.DataFrame
    origin: str
    # Of the whole file, where this is only a part of it.
    clues: FileClues | None = None
    doubts: list[Doubt] | None = None


@dataclass(frozen=True)
class Intake:
    model: Model
    mapping: Mapping
    as_of: pd.Timestamp | None
    needs: Sequence[tuple[str, ...]]  # none: what a forecast needs
    leased: bool
    today: pd.Timestamp  # one for all chunks, though midnight may pass

    @classmethod
    def of(
        cls, model: Model, mapping: MappingGiven, as_of: Day | None, needs: Sequence[tuple[str, ...]], leased: bool
    ) -> "Intake":
        market = model.pricer.schema.market
        if not isinstance(mapping, Mapping):
            mapping = Mapping.from_toml(Path(mapping)) if mapping else Mapping()
        if mapping.currency and market.currency and mapping.currency != market.currency:
            raise InputError(f"The mapping's currency is {mapping.currency}, but the model's is {market.currency}.")
        known = {"features": market.features, "currency": mapping.currency or market.currency}
        day = None if as_of is None else parse_day(as_of)
        return cls(model, mapping.model_copy(update=known), day, needs, leased, pd.Timestamp(date.today()))

    def whole(self, cars: CarsGiven) -> Chunk:
        if isinstance(cars, pd.DataFrame):
            return Chunk(cars, "The table")
        return Chunk(read_file(Path(cars), self.mapping.encoding, self.mapping.sheet), str(cars))

    def request(self, chunk: Chunk) -> Request:
        reading = self._read(chunk.cells, chunk.origin, chunk.clues)
        request = from_reading(reading, self.model.pricer, self.as_of, self.leased, self.today)
        for doubt in self._doubts(reading) if chunk.doubts is None else chunk.doubts:
            if doubt.field != "price":  # which plays no part in a value
                where = np.ones(len(request.rows), bool)
                request.note(where, f"the file's {doubt.field} looks as if it were {doubt.guess}")
        return request

    def doubts(self, sample: pd.DataFrame, origin: str, clues: FileClues) -> list[Doubt]:
        return self._doubts(self._read(sample, origin, clues))

    def _read(self, cells: pd.DataFrame, origin: str, clues: FileClues | None) -> Reading:
        cells = cells.reset_index(drop=True)
        cells.columns = cells.columns.astype("str")
        reading = read_rows(cells, self.mapping, origin, FIELDS, clues)
        reading.require(self.needs or _needed_to_forecast(reading))
        return reading

    def _doubts(self, reading: Reading) -> list[Doubt]:
        """Only a gross one stops the work: a fleet that drives little looks just like one whose mileage is in miles."""
        if len(reading.rows) < MIN_ROWS:
            return []
        sample, trusted = (
            with_all_fields(reading.rows[:: sample_step(len(reading.rows))], FIELDS),
            self.mapping.trust_units,
        )
        sample["date"] = sample["date"].fillna(self.as_of or self.today)
        doubts = unit_doubts(sample, self.model.comparables, trusted)
        stops = [doubt for doubt in doubts if doubt.gross and doubt.field != "price"]
        if ("contract_rv",) in self.needs:
            stops += ratio_doubts(sample, "contract_rv", trusted)
        if stops:
            raise InputError(f"{reading.origin}: {stops[0]}")
        for doubt in doubts:
            log.warning("Warning: %s: %s", reading.origin, doubt)
        return doubts


def _needed_to_forecast(reading: Reading) -> Sequence[tuple[str, ...]]:
    """New cars need no age or mileage. A file that merely calls them something else must not pass for new cars."""
    aliases = {alias for need in NEEDED_TO_VALUE for name in need for alias in VEHICLE[name].aliases.split("|")}
    unmapped = set(map(header_key, reading.other_headers))
    misnamed = aliases & unmapped or any(name in reading.absent for need in NEEDED_TO_VALUE for name in need)
    return NEEDED_TO_VALUE if misnamed else [("make", "model", "new_price", "mileage_km")]


def beside(given: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """The input's own `value` or `note` column is kept, as `input_value` or `input_note`."""
    taken, names = {*added.columns, *given.columns}, {}
    for name in set(given.columns) & set(added.columns):
        names[name] = f"input_{name}"
        while names[name] in taken:
            names[name] = f"input_{names[name]}"
    return pd.concat([given.rename(columns=names) if names else given, added.set_axis(given.index)], axis=1)
