"""What a page gives, and the ways in which it can fail to."""

from dataclasses import dataclass

from revalue.errors import RevalueError

Card = dict[str, str]  # one listing's cells, by field, as the site spells them


@dataclass(frozen=True)
class Page:
    cards: list[Card]
    next_url: str | None = None
    total: int | None = None  # of the whole search, if the site says


class Stop(RevalueError):
    """The crawl must end here: the site refuses it, or a limit is reached."""


class Lost(RevalueError):
    """This page cannot be had. Others may."""


class Unrecognised(Lost):
    """The page came, but holds nothing that its source knows."""


class Busy(Lost):
    """It may come on a later try."""

    def __init__(self, message: str, wait: float = 0, throttled: bool = False) -> None:
        super().__init__(message)
        self.wait, self.throttled = wait, throttled


def card(**cells: object) -> Card:
    """Only the cells that are filled, as text."""
    return {name: str(cell) for name, cell in cells.items() if isinstance(cell, str | int | float) and cell != ""}
