"""What may stand where a command takes a file: a folder, a glob, or a database's URL with a query."""

import glob
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from revalue.errors import InputError

PARQUET, WORKBOOK, JSON_LINES = (".parquet", ".pq"), (".xlsx", ".xlsm", ".xls"), (".jsonl", ".ndjson")
TABLE_ENDINGS = (".csv", ".tsv", *PARQUET, *WORKBOOK, *JSON_LINES)
_URL = re.compile(r"[A-Za-z][\w+]+://")


def ending(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def gathered(sources: Sequence[str | Path], query: str | None = None) -> Iterator[list[Path]]:
    """Each source as files. A query's rows become a scratch file, so that its URL goes no further than here."""
    urls = [str(source) for source in sources if _URL.match(str(source))]
    if len(urls) != bool(query):
        raise InputError("One database URL and --query go together, as in postgresql://host/db --query 'SELECT ...'.")
    files = [file for source in sources if str(source) not in urls for file in find_files(Path(source))]
    with TemporaryDirectory() as scratch:
        if query:
            from revalue.reading.database import fetch

            files.append(fetch(urls[0], query, Path(scratch)))
        yield list(dict.fromkeys(files))


def find_files(source: Path) -> list[Path]:
    """In order of name. A folder gives its tables, without hidden files or a spreadsheet's lock files."""
    if source.is_file():
        return [source]
    if source.is_dir():
        found = [file for file in source.iterdir() if ending(file) in TABLE_ENDINGS]
    else:
        found = list(map(Path, glob.glob(str(source.expanduser()), recursive=True)))  # noqa: PTH207
    found = sorted(file for file in found if file.is_file() and not file.name.startswith((".", "~$")))
    if not found:
        kinds = f" that ends in {', '.join(TABLE_ENDINGS)} in" * source.is_dir()
        raise InputError(f"There is no file{kinds} {source}.")
    return found
