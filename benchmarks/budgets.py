"""What each kind of work should cost, so that very different commands and routes can be ranked."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Budget:
    """In seconds."""

    start: float
    a_row: float

    def of(self, rows: int) -> float:
        return self.start + self.a_row * rows


A_ROW = 20e-6  # a million cars in 20 s
PAGE = Budget(0.1, A_ROW)
FILE = Budget(2, A_ROW)
LOAD = Budget(10, A_ROW)  # a flow, with its orchestration, validation and logging
TRAINING = Budget(10, 600 / 1_800_000)
CRAWL = Budget(10, 0.005)  # a page for each listing


@dataclass(frozen=True)
class Timing:
    work: str
    rows: int
    seconds: float
    budget: Budget
