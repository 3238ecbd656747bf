"""What a column's cells show of how it is spelt. Clues add up, so that a file read in chunks is read as one."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import islice

MAX_WITNESSES = 10_000
MAX_SLIPS = 0.05


@dataclass(frozen=True)
class Clues:
    pro: frozenset[str] = frozenset()  # distinct cells that need a decimal point, or the day first
    contra: frozenset[str] = frozenset()  # a decimal comma, or the month first
    unclear: str = ""  # the first cell that could be read either way
    marks: Counter[str] = field(default_factory=Counter)  # units and currencies beside the digits

    @property
    def votes(self) -> int:
        return len(self.pro) - len(self.contra)

    @property
    def is_split(self) -> bool:
        """Whether both spellings are too common for one to be a slip."""
        fewer, more = sorted((len(self.pro), len(self.contra)))
        return fewer > MAX_SLIPS * more

    def __add__(self, later: "Clues") -> "Clues":
        return Clues(
            witnesses(self.pro | later.pro),
            witnesses(self.contra | later.contra),
            self.unclear or later.unclear,
            self.marks + later.marks,
        )


def witnesses(cells: frozenset[str] | list[str]) -> frozenset[str]:
    return frozenset(islice(set(cells), MAX_WITNESSES))
