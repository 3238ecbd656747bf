"""The rows of a SQL query. No message names the URL, which may hold a password."""

import re
from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pandas as pd
from sqlalchemy import URL, CursorResult, create_engine, make_url
from sqlalchemy.exc import SQLAlchemyError

from revalue.errors import InputError
from revalue.reading import limits
from revalue.reading.writing import write_chunks

CONNECT_SECONDS = 20


def fetch(address: str, query: str, folder: Path) -> Path:
    """`query` is SQL, or the name of a .sql file. It is never committed, and on PostgreSQL it cannot write."""
    url = _parse(address)
    name = Path(url.database or "database").stem
    file = folder / (re.sub(r"[^\w-]", "_", name) + "-query.parquet")
    options = {"stream_results": True, "no_parameters": True, "postgresql_readonly": True}
    try:
        if query.lower().endswith(".sql"):
            query = Path(query).read_text(encoding="utf-8-sig")
        engine = create_engine(url)
        try:
            with engine.connect().execution_options(**options) as connection:
                write_chunks(_chunks(connection.exec_driver_sql(query), file), file)
        finally:
            engine.dispose()
    except ImportError as error:
        raise InputError(f"{url.drivername} needs {error.name}. For PostgreSQL, install revalue[servers].") from None
    except (SQLAlchemyError, OSError, UnicodeError) as error:
        cause = " ".join(str(getattr(error, "orig", None) or error).split())
        raise InputError(f"Cannot query {url.get_backend_name()} database '{name}': {cause}") from None
    return file


def _parse(address: str) -> URL:
    try:
        url = make_url(re.sub("^postgres:", "postgresql:", address))
    except (SQLAlchemyError, ValueError):
        url = None
    # After an unescaped @, the rest of a password would be taken for the host or database, which errors quote.
    if url is None or address.split("?")[0].count("@") > 1 or "@" in f"{url.host}{url.database}":
        raise InputError("Write the URL as postgresql://user:password@host:5432/database, with %40 for any other @.")
    if url.get_backend_name() == "sqlite" and not Path(url.database or "").is_file():
        raise InputError(f"There is no file {url.database}.")
    if url.get_backend_name() == "postgresql":
        return url.set(query={"connect_timeout": str(CONNECT_SECONDS), **url.query})
    return url


def _chunks(result: CursorResult, file: Path) -> Iterator[pd.DataFrame]:
    names, rows = list(result.keys()), None
    for rows in result.partitions(limits.chunk_rows(file, len(names))):
        cells = pd.DataFrame([list(map(_plain, row)) for row in rows], columns=names, dtype=object)
        yield cells.convert_dtypes()
    if rows is None:
        raise InputError("The query gave no rows.")


def _plain(cell: object) -> object:
    if cell is None or type(cell) in (int, float, str, bool, list, date):
        return cell
    if isinstance(cell, datetime):  # on the session's own clock, so that a sale keeps its day
        return cell.replace(tzinfo=None)
    return float(cell) if isinstance(cell, Decimal) else str(cell)
