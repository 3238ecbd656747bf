"""What valuing any asset begins and ends with: reading the rows given, and handing them back with their values."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from revalue.errors import InputError
from revalue.fields import Field
from revalue.reading.files import read_file, stacked
from revalue.reading.mapping import Mapping
from revalue.reading.rows import FileClues, Reading, read_rows
from revalue.reading.sources import find_files
from revalue.valuation.plausibility import Doubt

FilesGiven: TypeAlias = str | Path | Sequence[Path]
RowsGiven: TypeAlias = pd.DataFrame | FilesGiven
MappingGiven = Mapping | str | Path | None
_NONE_BAD = pd.Series(dtype="str")


@dataclass(frozen=True)
class Chunk:
    cells: pd.DataFrame
    origin: str
    # Of the whole file, where this is only a part of it.
    clues: FileClues | None = None
    doubts: Sequence[Doubt] | None = None

    def read(self, mapping: Mapping, registry: dict[str, Field]) -> Reading:
        cells = self.cells.reset_index(drop=True)
        cells.columns = cells.columns.astype("str")
        return read_rows(cells, mapping, self.origin, registry, self.clues)


def files_of(given: FilesGiven) -> Sequence[Path]:
    return find_files(Path(given)) if isinstance(given, str | Path) else given


def whole_tables(rows: RowsGiven, mapping: Mapping) -> list[Chunk]:
    """Each file by itself, since each may have its own spelling."""
    if isinstance(rows, pd.DataFrame):
        return [Chunk(rows, "The table")]
    return [Chunk(read_file(file, mapping.encoding, mapping.sheet), str(file)) for file in files_of(rows)]


def cells_of(chunks: list[Chunk]) -> pd.DataFrame:
    return chunks[0].cells if len(chunks) == 1 else stacked([chunk.cells for chunk in chunks]).reset_index(drop=True)


def in_market(mapping: MappingGiven, market: Mapping) -> Mapping:
    """`market` is the model's currency and features."""
    if not isinstance(mapping, Mapping):
        mapping = Mapping.from_toml(Path(mapping)) if mapping else Mapping()
    if mapping.currency and market.currency and mapping.currency != market.currency:
        raise InputError(f"The mapping's currency is {mapping.currency}, but the model's is {market.currency}.")
    return mapping.model_copy(update={"features": market.features, "currency": mapping.currency or market.currency})


def bad_cells(reading: Reading, rows: pd.DataFrame, field: Field, capped: bool = True) -> pd.Series:
    """By row, what is wrong with this field's cells. Those out of range are emptied in `rows`."""
    name, bad = field.name, []
    if name in reading.unreadable:
        bad.append(f"cannot read {name} '" + reading.unreadable[name].str[:60] + "'")
    if field.bounded:
        numbers = rows[name].to_numpy()
        if (outside := (numbers < field.low) | (numbers > (field.high if capped else np.inf))).any():
            bad.append(f"{name} " + rows.loc[outside, name].map("{:g}".format) + f" is outside {field.range_text}")
            rows.loc[outside, name] = np.nan
    return pd.concat(bad).sort_index() if bad else _NONE_BAD


def beside(given: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """The input's own `value` or `note` column is kept, as `input_value` or `input_note`."""
    own, new = (set(table.columns.tolist()) for table in (given, added))
    taken, names = own | new, {}
    for name in own & new:
        names[name] = f"input_{name}"
        while names[name] in taken:
            names[name] = f"input_{names[name]}"
    return pd.concat([given.rename(columns=names) if names else given, added.set_axis(given.index)], axis=1)
