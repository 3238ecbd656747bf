"""Chunks of a table, parked on disk so that they can be gone through again."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock
from typing import IO

import pandas as pd


@dataclass
class Spool:
    file: IO[bytes]  # has no name, so nothing else can write to it, and it goes with its process
    starts: list[int] = field(default_factory=list)
    reading: Lock = field(default_factory=Lock)

    def append(self, chunk: pd.DataFrame) -> None:
        self.starts.append(self.file.seek(0, 2))
        pickle.dump(chunk, self.file, pickle.HIGHEST_PROTOCOL)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, place: int) -> pd.DataFrame:
        with self.reading:
            self.file.seek(self.starts[place])
            return pickle.load(self.file)


@contextmanager
def spool_beside(path: Path) -> Iterator[Spool]:
    """Not in the system's scratch folder, which may be small or in memory."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryFile(dir=path.parent) as file:
        yield Spool(file)
