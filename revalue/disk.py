"""Write files whole or not at all, and say so when the disk is full."""

import fcntl
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from revalue.errors import InputError, RevalueError

MIN_FREE_MB = 50


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[Path]:
    """Yields a path to write to, which then takes the place of `path` in one step."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        draft.touch(mode)
        yield draft
        flush(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str, mode: int = 0o666) -> None:
    with replacing(path, mode) as draft:
        draft.write_text(text, encoding="utf-8")


def flush(path: Path) -> None:
    """A file, or all in a folder, so that a power cut after the next rename leaves none of them empty."""
    for file in filter(Path.is_file, [path, *path.rglob("*")]):
        with file.open("rb+") as stream:
            os.fsync(stream.fileno())


def is_held(lock: Path) -> bool:
    """Whether a living process has this `FileLock`. Two who ask at once do not see each other."""
    try:
        with lock.open("rb") as stream:
            fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def require_room(folder: Path) -> None:
    if (free := shutil.disk_usage(folder).free / 1e6) < MIN_FREE_MB:
        raise RevalueError(
            f"The disk that holds {folder} is full: {free:.0f} MB is free, and a run needs {MIN_FREE_MB}. "
            "Nothing stored was lost. Free some space, and run it again."
        )


@contextmanager
def explaining_a_full_disk(folder: Path) -> Iterator[None]:
    """Each library reports one in its own way, often as something else."""
    try:
        yield
    except InputError:
        raise
    except Exception:
        require_room(folder)
        raise
