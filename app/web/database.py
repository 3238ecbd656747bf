"""The app's SQL database: accounts, past quotes and jobs."""

import os
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from filelock import FileLock
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column, relationship, sessionmaker

from revalue.errors import InputError, RevalueError
from revalue.store.workspace import Workspace

ROLES = ("viewer", "analyst", "admin")
BUSY_SECONDS = 30


def now() -> datetime:
    """Times are stored in UTC, with no zone."""
    return datetime.now(UTC).replace(tzinfo=None)


class Words(sa.TypeDecorator[str]):
    """Text without NUL, which PostgreSQL refuses."""

    impl, cache_ok = sa.Text, True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and value.replace("\0", "")


class Base(DeclarativeBase):
    type_annotation_map = {str: Words, float: sa.Double, dict[str, Any]: sa.JSON}


class User(Base):
    __tablename__ = "users"
    id: Mapped[int] = mapped_column(primary_key=True)
    email: Mapped[str] = mapped_column(unique=True)
    password: Mapped[str]  # its Argon2 hash
    role: Mapped[str]
    state: Mapped[str]  # waiting, active or disabled
    created: Mapped[datetime] = mapped_column(default=now)

    def may(self, role: str) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)


class Credential(Base):
    """A session, an API token or a password reset. Only the hash of its secret is kept."""

    __tablename__ = "credentials"
    id: Mapped[int] = mapped_column(primary_key=True)
    digest: Mapped[str] = mapped_column(unique=True)
    kind: Mapped[str]
    name: Mapped[str]
    user_id: Mapped[int | None] = mapped_column(sa.ForeignKey("users.id"))  # none for a token made in the terminal
    user: Mapped[User | None] = relationship(lazy="joined")
    created: Mapped[datetime] = mapped_column(default=now)
    expires: Mapped[datetime | None]


class Quote(Base):
    __tablename__ = "quotes"
    id: Mapped[int] = mapped_column(primary_key=True)
    user_id: Mapped[int | None] = mapped_column(sa.ForeignKey("users.id"), index=True)
    at: Mapped[datetime]
    by: Mapped[str]
    kind: Mapped[str]
    subject: Mapped[str]
    currency: Mapped[str]
    value: Mapped[float | None]
    value_low: Mapped[float | None]
    value_high: Mapped[float | None]
    adjusted_value: Mapped[float | None]
    valued_on: Mapped[str]
    note: Mapped[str]
    model_version: Mapped[str]
    inputs: Mapped[str]  # JSON


class Job(Base):
    __tablename__ = "jobs"
    id: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[str]
    title: Mapped[str]
    by: Mapped[str]
    state: Mapped[str]  # uploaded, running, done, stopped (by the gate) or failed
    reply: Mapped[dict[str, Any]] = mapped_column(default=dict)
    created: Mapped[datetime] = mapped_column(default=now)


@dataclass(frozen=True)
class Database:
    folder: Path  # the app's own, which only this account can read
    engine: sa.Engine
    sessions: sessionmaker[Session]

    @classmethod
    def open(cls, workspace: Workspace) -> "Database":
        """Made on first use, and brought up to this release's revision."""
        workspace.create()
        folder = workspace.home / "web"
        folder.mkdir(mode=0o700, exist_ok=True)
        try:
            engine = _engine(workspace.settings.web.database, folder)
            with FileLock(folder / "migration.lock"), engine.begin() as connection:
                config = Config(attributes={"connection": connection})
                config.set_main_option("script_location", f"{__package__}:migrations")
                command.upgrade(config, "head")
        except (SQLAlchemyError, ImportError) as error:
            raise InputError(f"Cannot open web.database: {str(error).splitlines()[0]}") from error
        except CommandError as error:
            raise RevalueError(f"The web app's database is from a newer release ({error}). Upgrade revalue.") from error
        return cls(folder, engine, sessionmaker(engine, expire_on_commit=False))


def _engine(url: str, folder: Path) -> sa.Engine:
    if url:
        address = sa.make_url(url).set(password=os.environ.get("REVALUE_WEB_DB_PASSWORD"))
        return sa.create_engine(address, pool_pre_ping=True, hide_parameters=True)
    address = sa.URL.create("sqlite", database=str(folder / "web.db"))
    engine = sa.create_engine(address, connect_args={"timeout": BUSY_SECONDS}, hide_parameters=True)
    # Readers never wait for a writer, and a quote does not wait for the disk.
    sa.event.listen(
        engine, "connect", lambda link, _: link.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=1")
    )
    return engine
