"""Value files of any length a chunk at a time, with the result that valuing them whole would give."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from revalue.cluster import spread
from revalue.fields import Field
from revalue.reading.files import all_columns, with_columns
from revalue.reading.mapping import Mapping
from revalue.reading.spool import spool_beside
from revalue.reading.survey import survey
from revalue.reading.writing import check_output, check_room, write_chunks
from revalue.valuation.given import Chunk, FilesGiven, beside, files_of
from revalue.valuation.plausibility import Doubt

Work = Callable[[Chunk], pd.DataFrame]  # gives the columns to add
Progress = Callable[[int, int], Any]  # rows valued, and rows found so far
HEAD_ROWS = 10
MAX_REASONS = 1000


@dataclass
class Written:
    rows: int = 0
    valued: int = 0
    reasons: Counter[str] = field(default_factory=Counter)  # the commonest for which rows have no value
    notes: Counter[str] = field(default_factory=Counter)  # the commonest on rows that have one
    warnings: list[str] = field(default_factory=list)
    head: pd.DataFrame = field(default_factory=pd.DataFrame)

    def count(self, table: pd.DataFrame) -> "Written":
        missed, notes = table["value"].isna(), table["note"]
        self.head = self.head if self.rows else table.head(HEAD_ROWS).copy()
        self.rows, self.valued = self.rows + len(table), self.valued + int((~missed).sum())
        self.reasons = _tally(self.reasons, notes[missed])
        self.notes = _tally(self.notes, notes[~missed & (notes != "")])
        return self


def _tally(earlier: Counter[str], notes: pd.Series) -> Counter[str]:
    return Counter(dict((earlier + Counter(notes.value_counts().to_dict())).most_common(MAX_REASONS)))


@dataclass(frozen=True)
class Job:
    work: Work
    mapping: Mapping
    registry: dict[str, Field]
    judge: Callable[[Chunk], list[Doubt]]  # sees a sample of each file before any work is done


def write_in_chunks(job: Job, given: FilesGiven, target: str | Path, dask: str, progress: Progress | None) -> Written:
    """`dask` is a cluster's address, or empty."""
    files, out = files_of(given), Path(target)
    check_output(out, *files)
    written, total, tell = Written(), 0, progress or (lambda done, total: None)

    def found(rows: int) -> None:
        nonlocal total
        total += rows
        check_room(out, total)
        tell(0, total)

    with spool_beside(out) as spool:
        surveys = [survey(file, job.mapping, job.registry, spool, found) for file in files]
        doubts = [job.judge(Chunk(each.sample, each.origin, each.clues)) for each in surveys]
        written.warnings = [
            f"{each.origin}: {doubt}" for each, own in zip(surveys, doubts, strict=True) for doubt in own
        ]
        columns = all_columns(each.columns for each in surveys)
        chunks = (
            Chunk(with_columns(spool[place], each.columns), each.origin, each.clues, own)
            for each, own in zip(surveys, doubts, strict=True)
            for place in each.places
        )

        def tables() -> Iterator[pd.DataFrame]:
            for place, added in enumerate(spread(dask, job.work, chunks)):
                table = beside(with_columns(spool[place], columns), added)
                yield table
                tell(written.count(table).rows, total)

        write_chunks(tables(), out)
    return written
