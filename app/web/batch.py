"""The rows of one API request: checked against the limits, valued, and recorded."""

import json
import math
import re
from functools import partial
from typing import Any

import pandas as pd
from fastapi import HTTPException, Request, Response

from revalue.app.web.history import Row, records
from revalue.app.web.pooling import TRUSTED, stands_alone
from revalue.app.web.rendering import Money
from revalue.app.web.site import Site
from revalue.errors import InputError
from revalue.fields import Asset

MAX_COLUMNS, MAX_TEXT = 200, 2000
_NOT_TEXT = re.compile("[\ud800-\udfff]")


def _is_plain(cell: Any) -> bool:
    if isinstance(cell, str):
        return len(cell) <= MAX_TEXT and not _NOT_TEXT.search(cell)
    if isinstance(cell, list):  # as in `equipment`
        return all(isinstance(each, str) for each in cell) and _is_plain("".join(cell))
    if isinstance(cell, float):
        return math.isfinite(cell)
    return cell is None or (isinstance(cell, int) and abs(cell) < 2**63)


class Batch:
    """One model answers all of its rows."""

    def __init__(
        self, request: Request, body: Any, trusted: bool = False, asset: Asset = "vehicle", most: int | None = None
    ) -> None:
        self._request, self._single = request, isinstance(body, dict)
        self._site: Site = request.app.state.site
        rows = [body] if self._single else body
        if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
            raise InputError("Send a JSON list of objects, or one object, with `Content-Type: application/json`.")
        if len(rows) > (most := self._site.settings.web.max_batch_rows if most is None else most):
            raise HTTPException(413, f"The request has {len(rows):,} rows, and the limit is {most:,}. Split it.")
        if len(set().union(*rows)) > MAX_COLUMNS:
            raise HTTPException(413, f"The rows have more than {MAX_COLUMNS} different keys, which is the limit.")
        for place, row in enumerate(rows):
            for name, cell in row.items():
                if not (_is_plain(name) and _is_plain(cell)):
                    allowed = f"text of up to {MAX_TEXT:,} characters, a finite number or null"
                    raise InputError(f"Row {place + 1}, {name[:60]}: give {allowed}.")
        self.valuer, self.rows, self.mapping = self._site.valuer(asset), rows, TRUSTED if trusted else None

    @property
    def table(self) -> pd.DataFrame:
        return _table(self.rows)

    def ask(self, method: str, **options: Any) -> list[Row]:
        return self._ask(method, self.rows, mapping=self.mapping, **options) if self.rows else []

    def pooled(self, method: str, **options: Any) -> list[Row]:
        if len(self.rows) != 1 or not stands_alone(row := self.rows[0], self.valuer.model.pricer.schema.market):
            return self.ask(method, **options)
        kind = (id(self.valuer), method, tuple(options.items()), tuple(row))
        return [self._site.pool.ask(kind, row, partial(self._ask, method, mapping=TRUSTED, **options))]

    def _ask(self, method: str, rows: list[Row], **options: Any) -> list[Row]:
        return records(getattr(self.valuer, method)(_table(rows), **options))

    def answer(self, kind: str, rows: list[Row], one_each: bool = True) -> Response:
        self._site.history.record(self._request.state.asker, kind, Money.of(self.valuer).currency, rows)
        return as_json(rows[0] if self._single and one_each else rows)


def _table(rows: list[Row]) -> pd.DataFrame:
    return pd.DataFrame(rows, dtype=object)  # or a gap would turn a column's whole numbers into floats


def as_json(content: object) -> Response:
    return Response(json.dumps(content, allow_nan=False, separators=(",", ":")), media_type="application/json")
