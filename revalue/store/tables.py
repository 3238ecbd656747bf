"""The workspace's Delta tables."""

import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from deltalake import DeltaTable, write_deltalake
from deltalake.exceptions import DeltaError

from revalue.errors import InputError, RevalueError

# Delta's default drops the log, and so old table versions, after 30 days.
_KEEP_HISTORY = {"delta.enableExpiredLogCleanup": "false"}
PIECE = 1 << 20
KEEP_UNUSED_HOURS = 1  # for a reader that opened a table just before it was replaced


@dataclass(frozen=True)
class Tables:
    root: str | Path  # a folder, or an address on S3
    pinned: Mapping[str, int] | None = None  # the tables as a past run read them; it lacked those not named

    def version(self, name: str) -> int | None:
        table = self._open(name)
        return table.version() if table else None

    def read(
        self, name: str, columns: list[str] | None = None, at: int | None = None, **equal: str | Sequence[Any]
    ) -> pd.DataFrame:
        """In no fixed order. Empty, with no columns, if nothing was ever written. `equal` gives a value, or several."""
        if (opened := self._open(name, at)) is None:
            return pd.DataFrame()
        filters = [(column, "=" if isinstance(value, str) else "in", value) for column, value in equal.items()] or None
        with self._reaching():
            table = opened.to_pyarrow_table(columns=columns, filters=filters, engine="datafusion")
        views = [
            field.with_type(pa.large_string()) if field.type == pa.string_view() else field for field in table.schema
        ]
        frame = table.cast(pa.schema(views)).to_pandas(date_as_object=False)
        return frame.astype(dict.fromkeys(frame.select_dtypes("datetime64").columns, "datetime64[s]"))

    def append(self, name: str, rows: pd.DataFrame) -> None:
        self._write(name, rows, mode="append", schema_mode="merge")

    def replace(self, name: str, rows: pd.DataFrame) -> None:
        self._write(name, rows, mode="overwrite", schema_mode="overwrite")

    def put(self, name: str, rows: pd.DataFrame, model_version: str) -> None:
        """Replace one model version's rows, so that doing it again changes nothing."""
        self._write(
            name,
            rows.assign(model_version=pd.Series(model_version, rows.index, "str")),
            mode="overwrite",
            predicate=f"model_version = '{model_version}'",
            partition_by=["model_version"],
            schema_mode="merge",
        )

    def vacuum(self, name: str, keep: list[int], dry_run: bool) -> int:
        """Delete the files that neither the latest version nor those in `keep` use, and count them."""
        if (table := self._open(name)) is None:
            return 0
        with self._reaching():
            return len(table.vacuum(KEEP_UNUSED_HOURS, dry_run, False, full=True, keep_versions=keep))

    def copy_to(self, target: str) -> None:
        """Every version of every table. The target must be empty, or an earlier or unfinished copy."""
        with self._reaching():
            ours, names = _files(str(self.root))
        with Tables(target)._reaching():
            theirs, found = _files(target)
            if names and (foreign := set(found) - set(names)):
                raise InputError(f"{target} holds other tables ({min(foreign)}). Give servers.tables an empty place.")
            for name in names:
                # Only through a buffer does Arrow hand Delta's client the plain bytes that it needs.
                with ours.open_input_stream(name) as source, theirs.open_output_stream(name, None, 2 * PIECE) as copy:
                    shutil.copyfileobj(source, copy, PIECE)
            if names and _files(target)[1] != _files(str(self.root))[1]:
                raise RevalueError(f"The copy of the tables at {target} is not whole, so it is not used. Try again.")

    def _open(self, name: str, at: int | None = None) -> DeltaTable | None:
        if self.pinned is not None and (at := self.pinned.get(name)) is None:
            return None
        address = f"{self.root}/{name}"
        with self._reaching():
            return DeltaTable(address, at) if DeltaTable.is_deltatable(address) else None

    def _write(self, name: str, rows: pd.DataFrame, **how: Any) -> None:
        with self._reaching():
            write_deltalake(f"{self.root}/{name}", _arrow(rows), configuration=_KEEP_HISTORY, **how)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (DeltaError, OSError) as error:
            cause = " ".join(re.sub(r"\x1b\[\d+m", "", str(error)).split())
            raise RevalueError(f"The tables at {self.root} cannot be used: {cause}") from error


def _files(root: str) -> tuple[Any, dict[str, int]]:
    """With their sizes. Through Delta's own client, so that one set of credentials serves both."""
    from deltalake.fs import DeltaStorageHandler
    from pyarrow.fs import FileSelector, PyFileSystem

    if "://" not in root:
        Path(root).mkdir(parents=True, exist_ok=True)
    system = PyFileSystem(DeltaStorageHandler(root))
    found = system.get_file_info(FileSelector("", allow_not_found=True, recursive=True))
    return system, {file.path: file.size for file in found if file.is_file}


def _arrow(rows: pd.DataFrame) -> pa.Table:
    """With every type spelt out: Delta cannot later store text in a column that began as all nulls."""
    kinds = {"f": pa.float64(), "i": pa.int64(), "b": pa.bool_(), "M": pa.date32(), "O": pa.string()}
    return pa.table({name: pa.array(rows[name], from_pandas=True).cast(kinds[rows[name].dtype.kind]) for name in rows})
