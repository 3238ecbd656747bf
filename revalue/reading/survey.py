"""A first pass over a file that may not fit in memory, for all that must be decided once for the whole of it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from revalue.fields import Field
from revalue.reading.clues import Clues
from revalue.reading.files import all_columns, read_chunks, stacked, with_columns
from revalue.reading.mapping import Mapping
from revalue.reading.rows import FileClues, find_clues
from revalue.reading.spool import Spool

SAMPLE_ROWS = 10_000


def sample_step(rows: int) -> int:
    """Every so many rows make the sample. As a power of two, it can grow while the file is read."""
    return 1 << ((rows - 1) // SAMPLE_ROWS).bit_length()


def thinned(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[:: sample_step(len(rows))]


@dataclass
class Survey:
    origin: str
    places: list[int] = field(default_factory=list)  # of its chunks in the spool
    rows: int = 0
    columns: pd.Index = field(default_factory=lambda: pd.Index([]))
    clues: FileClues = field(default_factory=dict)
    sample: pd.DataFrame = field(default_factory=pd.DataFrame)  # indexed by position in the table


def survey(
    path: Path, mapping: Mapping, registry: dict[str, Field], spool: Spool, counted: Callable[[int], None]
) -> Survey:
    found, samples = Survey(str(path)), []
    for chunk in read_chunks(path, mapping.encoding, mapping.sheet):
        found.places.append(len(spool))
        spool.append(chunk)
        found.columns = all_columns([found.columns, chunk.columns])
        for key, clues in find_clues(with_columns(chunk, found.columns), mapping, found.origin, registry).items():
            found.clues[key] = found.clues.get(key, Clues()) + clues
        samples.append(chunk.set_axis(np.arange(len(chunk)) + found.rows))
        found.rows += len(chunk)
        samples = [some[some.index % sample_step(found.rows) == 0] for some in samples]
        counted(len(chunk))
    found.sample = stacked(samples)
    return found
