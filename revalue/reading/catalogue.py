"""Take the new prices that a file lacks from a catalogue, by make, model, trim and model year."""

from dataclasses import dataclass, replace

import pandas as pd

from revalue.errors import InputError
from revalue.fields import NAMES
from revalue.reading.files import read_file
from revalue.reading.mapping import Mapping
from revalue.reading.rows import Reading, read_rows
from revalue.reading.text import fold

KEYS = (*NAMES, "model_year")


@dataclass(frozen=True)
class NewPrices:
    origin: str
    prices: pd.Series  # indexed by those of the keys that the catalogue has

    @classmethod
    def of(cls, mapping: Mapping) -> "NewPrices | None":
        if not (catalogue := mapping.catalogue):
            return None
        own = Mapping(currency=mapping.currency, decimal=catalogue.decimal, columns=catalogue.columns)
        try:
            cells = read_file(catalogue.file, catalogue.encoding, catalogue.sheet)
            reading = read_rows(cells, own, str(catalogue.file))
        except InputError as error:
            raise InputError(f"{error} This file's keys go under [catalogue].") from error
        if missing := [name for name in ("new_price", "model", *reading.absent) if name not in reading.rows]:
            raise InputError(f"{catalogue.file} has no column for {missing[0]}. Name it under [catalogue.columns].")
        keys = [name for name in KEYS if name in reading.rows]
        for name in reading.unreadable.keys() & {"new_price", *keys}:
            row, text = next(iter(reading.unreadable[name].items()))
            raise InputError(f"{catalogue.file}, row {row}: cannot read {name} '{text[:60]}'. Correct or empty it.")
        table = _keys(reading.rows, keys).assign(new_price=reading.rows["new_price"])
        table = table[table["new_price"] > 0].drop_duplicates()
        if len(twice := table[table.duplicated(keys, keep=False)].sort_values(keys, kind="stable")):
            raise InputError(
                f"{catalogue.file}, rows {twice.index[0]} and {twice.index[1]} give two new prices for one "
                f"{', '.join(keys)}. Keep one, or tell them apart by {' or '.join(KEYS[-2:])}."
            )
        return cls(str(catalogue.file), table["new_price"].set_axis(pd.MultiIndex.from_frame(table[keys])))

    def join(self, reading: Reading) -> Reading:
        """A car with no model year is looked up by the year of its registration."""
        rows, keys = reading.rows, list(map(str, self.prices.index.names))
        if "registered_on" in rows:
            registered = rows["registered_on"].dt.year.astype(float)
            rows = rows.assign(model_year=rows.get("model_year", registered).fillna(registered))
        if missing := [name for name in keys if name not in rows]:
            raise InputError(f"{reading.origin} has no column for {missing[0]}, by which {self.origin} gives prices.")
        found = self.prices.reindex(pd.MultiIndex.from_frame(_keys(rows, keys))).set_axis(rows.index)
        return replace(reading, rows=reading.rows.assign(new_price=rows.get("new_price", found).fillna(found)))


def _keys(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    texts = rows[keys].astype("str").fillna("")
    return texts.apply(lambda cells: cells.map({text: fold(text) for text in cells.unique()}).astype("str"))
