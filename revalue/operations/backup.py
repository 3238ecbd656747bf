"""A whole workspace as one tar file, and back."""

import os
import shutil
import sqlite3
import tarfile
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

from revalue.disk import replacing
from revalue.errors import InputError, RevalueError
from revalue.fields import Asset
from revalue.store.moving import follow_move
from revalue.store.tables import Tables
from revalue.store.workspace import Workspace

LAST = "format"  # written last, so that a file that was cut short between two members is known
# What only a living process or this place needs, or what is copied another way.
LEFT_OUT = ("*.lock", "*.db-wal", "*.db-shm", "*.db-journal", "server.log", "shared.json", "ui-[0-9]*", "draft")
LEFT_OUT_AT_TOP = ("tables", "tables.location", LAST)


def back_up(workspace: Workspace, out: Path) -> int:
    """Gives the number of files. The tables are in it even if they live on S3."""
    home = workspace.home
    if not (home / LAST).exists():
        raise InputError(f"{home} is no workspace. Give one as --home.")
    if out.resolve().is_relative_to(home):
        raise InputError(f"{out} is inside the workspace. Write the backup somewhere else.")
    with ExitStack() as stack:
        stack.enter_context(workspace.locked())
        draft = stack.enter_context(replacing(out, 0o600))  # it holds accounts and prices
        scratch = Path(stack.enter_context(TemporaryDirectory(dir=out.parent)))
        archive = stack.enter_context(tarfile.open(draft, "w", dereference=True))

        def add(path: Path, name: Path) -> None:
            if any(map(path.match, LEFT_OUT)) or str(name) in LEFT_OUT_AT_TOP:
                return
            archive.add(_steady_copy(path, scratch) if path.suffix == ".db" else path, name, recursive=False)
            for child in sorted(path.iterdir()) if path.is_dir() else ():
                add(child, name / child.name)

        for path in sorted(home.iterdir()):
            add(path, Path(path.name))
        tables = workspace.tables_location
        if "://" in tables:
            Tables(tables).copy_to(tables := str(scratch / "tables"))
        if Path(tables).exists():
            archive.add(tables, "tables")
        archive.add(home / LAST, LAST)
        return sum(member.isfile() for member in archive.getmembers())


def _steady_copy(database: Path, scratch: Path) -> Path:
    """A server may be writing to it."""
    copy = scratch / "copy.db"
    copy.unlink(missing_ok=True)
    try:
        with closing(sqlite3.connect(database)) as source, closing(sqlite3.connect(copy)) as target:
            source.backup(target)
    except sqlite3.Error as error:
        raise RevalueError(f"{database} cannot be copied: {error}.") from error
    copy.chmod(database.stat().st_mode)
    return copy


def restore(file: Path, workspace: Workspace) -> None:
    """Into a new or empty folder, whole or not at all."""
    home = workspace.home
    if home.exists() and any(home.iterdir()):
        raise InputError(f"{home} is not empty. Restore into a new folder, with --home.")
    home.mkdir(parents=True, exist_ok=True)
    # Inside the folder, which may be a volume of its own.
    with TemporaryDirectory(dir=home, prefix=".restoring-") as scratch:
        try:
            with tarfile.open(file) as archive:
                for member in archive:
                    _unpack(archive, member, Path(scratch))
                whole = archive.getnames()[-1:] == [LAST]
        except (tarfile.TarError, EOFError) as error:
            raise InputError(f"{file} is damaged, or is no backup: {error}") from error
        if not whole:
            raise InputError(f"{file} is cut short, or was not made by `revalue backup`.")
        unpacked = Workspace.at(scratch)
        for versions in (replace(unpacked, asset=asset).versions for asset in get_args(Asset)):
            if versions.live and versions.damage(versions.live):
                raise InputError(f"The live model in {file} does not match its checksums. Use another backup.")
        for path in Path(scratch).iterdir():
            path.rename(home / path.name)
    follow_move(workspace)


def _unpack(archive: tarfile.TarFile, member: tarfile.TarInfo, folder: Path) -> None:
    """Not by tarfile's "data" filter, which would open the private folder of accounts to every user."""
    path = (folder / member.name).resolve()
    if folder not in path.parents or not (member.isfile() or member.isdir()):
        raise tarfile.ExtractError(f"'{member.name}' is no file or folder of a workspace.")
    if source := archive.extractfile(member):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as copy:
            shutil.copyfileobj(source, copy)
        os.utime(path, (member.mtime, member.mtime))  # the inbox loads its oldest file first
    else:
        path.mkdir(parents=True, exist_ok=True)
    path.chmod(member.mode & 0o755 | (0o700 if member.isdir() else 0o600))
