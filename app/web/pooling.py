"""Single cars that arrive together are valued together: eight take little longer than one."""

import re
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass, field
from threading import Condition

from revalue.app.web.history import Row
from revalue.reading.mapping import Mapping
from revalue.reading.rows import all_fields
from revalue.reading.text import header_key

# A file's units are judged from its rows taken together. One car alone is never doubted, so nor are pooled ones.
TRUSTED = Mapping(trust_units=("price", "new_price", "mileage_km", "contract_rv"))
_ISO_DAY = re.compile(r"\d{4}-\d\d(-\d\d)?")
_SPELT_ONE_WAY: dict[str, Callable[[object], object]] = {
    "number": lambda cell: type(cell) in (int, float),
    "date": lambda cell: isinstance(cell, str) and _ISO_DAY.fullmatch(cell),
    "text": lambda cell: type(cell) in (str, int),
}


def stands_alone(row: Row, market: Mapping) -> bool:
    """Whether no other row could change how it is read, as a neighbour's 1,5 does for 48.000."""
    kinds = {header_key(name): each.kind for name, each in all_fields(market).items()}
    return all(cell is None or _SPELT_ONE_WAY[kinds.get(header_key(name), "text")](cell) for name, cell in row.items())


@dataclass(eq=False)
class _Ticket:
    kind: Hashable
    row: Row
    answer: Future[Row] = field(default_factory=Future)


class Pool:
    """Nobody waits for company: whoever is next takes along those that came while the last were being valued."""

    def __init__(self) -> None:
        self._waiting: list[_Ticket] = []
        self._change, self._busy = Condition(), False

    def ask(self, kind: Hashable, row: Row, work: Callable[[list[Row]], list[Row]]) -> Row:
        """Rows of one `kind` must have the same keys, and the same `work`."""
        own = _Ticket(kind, row)
        with self._change:
            self._waiting.append(own)
            self._change.wait_for(lambda: own.answer.done() or (not self._busy and self._waiting[0] is own))
            taken = [] if own.answer.done() else [each for each in self._waiting if each.kind == kind]
            self._waiting = [each for each in self._waiting if each not in taken]
            self._busy |= bool(taken)
        if taken:
            _answer(taken, work)
            with self._change:
                self._busy = False
                self._change.notify_all()
        return own.answer.result()


def _answer(tickets: list[_Ticket], work: Callable[[list[Row]], list[Row]]) -> None:
    try:
        answers = list(zip(tickets, work([each.row for each in tickets]), strict=True))
    except Exception as error:
        if len(tickets) == 1:
            tickets[0].answer.set_exception(error)
        else:  # one row's fault must reach no other caller
            for each in tickets:
                _answer([each], work)
    else:
        for each, answer in answers:
            each.answer.set_result(answer)
