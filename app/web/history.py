"""Every quote that the app has given, with its inputs and the version that gave it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any

import pandas as pd
from sqlalchemy import ColumnElement, func, insert, or_, select

from revalue.app.web.database import Database, Quote, now
from revalue.fields import NAMES

Row = dict[str, Any]
_AMOUNTS = ("value", "value_low", "value_high", "adjusted_value")
_TEXTS = ("valued_on", "note", "model_version")
_NOT_INPUTS = {*_AMOUNTS, *_TEXTS, "adjustment", "rv_ratio", "support", "parts", "options", "comparables"}
_INSERT = insert(Quote)


@dataclass(frozen=True)
class Asker:
    name: str
    user_id: int | None = None


@dataclass(frozen=True)
class History:
    database: Database

    def record(self, asker: Asker, kind: str, currency: str | None, rows: Sequence[Row]) -> None:
        """`rows` are the valuer's output, which repeats its input."""
        shared = {"at": now(), "by": asker.name, "user_id": asker.user_id, "kind": kind, "currency": currency or ""}
        quotes = [
            shared
            | {name: row.get(name) for name in _AMOUNTS}
            | {name: row[name] or "" for name in _TEXTS}
            | {"subject": _subject(row), "inputs": _inputs(row)}
            for row in rows
        ]
        if quotes:
            with self.database.engine.begin() as connection:
                connection.execute(_INSERT, quotes)

    def count(self, where: Sequence[ColumnElement[bool]]) -> int:
        with self.database.engine.connect() as connection:
            return connection.execute(select(func.count(Quote.id)).where(*where)).scalar_one()

    def find(self, where: Sequence[ColumnElement[bool]], skip: int = 0, most: int | None = None) -> pd.DataFrame:
        """The newest first."""
        query = select(Quote.__table__).where(*where).order_by(Quote.id.desc()).offset(skip).limit(most)
        return pd.read_sql(query, self.database.engine).drop(columns="user_id")


def matching(user_id: int | None, words: str, first: date | None, last: date | None) -> list[ColumnElement[bool]]:
    searched = (Quote.subject, Quote.by, Quote.kind, Quote.model_version)
    where = [or_(*(column.icontains(word, autoescape=True) for column in searched)) for word in words.split()]
    where += [Quote.user_id == user_id] if user_id else []
    where += [Quote.at >= datetime.combine(first, time.min)] if first else []
    return where + ([Quote.at <= datetime.combine(last, time.max)] if last else [])


def _subject(row: Row) -> str:
    return " ".join(str(row[name]) for name in (*NAMES, "battery_type") if row.get(name)) or str(row.get("id") or "")


def _inputs(row: Row) -> str:
    given = {name: row[name] for name in row if name not in _NOT_INPUTS and not name.startswith("reason_")}
    return json.dumps(given, ensure_ascii=False)


def records(table: pd.DataFrame) -> list[Row]:
    """As JSON has them: gaps are None, and dates are text."""
    names = list(table.columns)
    return [dict(zip(names, map(_plain, row), strict=True)) for row in table.to_numpy(object).tolist()]


def _plain(cell: Any) -> Any:
    if cell is pd.NA or cell != cell:
        return None
    return cell.date().isoformat() if isinstance(cell, datetime) else cell
