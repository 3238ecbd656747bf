"""Users, their passwords, and the secrets that stand for them."""

import hashlib
import re
import secrets
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import bindparam, delete, select, update
from sqlalchemy.exc import IntegrityError

from revalue.app.web.database import Credential, Database, User, now
from revalue.errors import InputError

Kind = Literal["session", "token", "reset"]
MIN_PASSWORD, MAX_PASSWORD = 12, 200
MAX_NAME = 80
_EMAIL = re.compile(r"[\w.+'%=&-]{1,64}@[\w.-]{1,190}", re.ASCII)
_HASHER = PasswordHasher()
_BY_SECRET = select(Credential).where(Credential.digest == bindparam("digest"), Credential.kind == bindparam("kind"))


class Taken(InputError):
    """The address has an account already. Only the terminal may say so."""


def checked_email(text: str) -> str:
    if not _EMAIL.fullmatch(text.strip()):
        raise InputError("Give an e-mail address, as in name@example.com.")
    return text.strip().lower()


def checked_password(password: str) -> str:
    if not MIN_PASSWORD <= len(password) <= MAX_PASSWORD:
        raise InputError(f"A password needs {MIN_PASSWORD} to {MAX_PASSWORD} characters.")
    return password


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


@dataclass(frozen=True)
class Accounts:
    database: Database

    def users(self) -> list[User]:
        with self.database.sessions() as session:
            return list(session.scalars(select(User).order_by(User.state != "waiting", User.email)))

    def has_admin(self) -> bool:
        return any(user.may("admin") and user.state == "active" for user in self.users())

    def find(self, email: str) -> User | None:
        with self.database.sessions() as session:
            return session.scalar(select(User).where(User.email == email.strip().lower()))

    def named(self, email: str) -> User:
        if user := self.find(email):
            return user
        raise InputError(f"There is no account for {email}.")

    def create(self, email: str, password: str, role: str, state: str) -> User:
        user = User(
            email=checked_email(email), password=_HASHER.hash(checked_password(password)), role=role, state=state
        )
        try:
            with self.database.sessions.begin() as session:
                session.add(user)
        except IntegrityError:
            raise Taken(f"{user.email} has an account. `revalue user password` and `role` change it.") from None
        return user

    def change(self, user: User, **changes: str) -> None:
        with self.database.sessions.begin() as session:
            session.execute(update(User).where(User.id == user.id).values(changes))

    def decline(self, user: User) -> None:
        """Forget a request to join, so that the address's real owner can still ask."""
        with self.database.sessions.begin() as session:
            session.execute(delete(User).where(User.id == user.id, User.state == "waiting"))

    def set_password(self, user: User, password: str) -> None:
        """Also ends the user's sessions and reset links."""
        self.change(user, password=_HASHER.hash(checked_password(password)))
        with self.database.sessions.begin() as session:
            session.execute(delete(Credential).where(Credential.user_id == user.id, Credential.kind != "token"))

    def verify(self, email: str, password: str) -> User | None:
        user = self.find(email)
        if user is None:
            _HASHER.hash(password)  # an unknown address takes as long as a known one
            return None
        try:
            _HASHER.verify(user.password, password)
        except VerificationError:
            return None
        return user

    def issue(self, kind: Kind, user: User | None, lasts: timedelta | None = None, name: str = "") -> str:
        secret = f"rv_{secrets.token_urlsafe(32)}"
        expires = lasts and now() + lasts
        with self.database.sessions.begin() as session:
            session.execute(delete(Credential).where(Credential.expires < now()))
            session.add(
                Credential(digest=_digest(secret), kind=kind, name=name, user_id=user and user.id, expires=expires)
            )
        return secret

    def issue_token(self, name: str, user: User | None) -> str:
        name = " ".join(name.split())
        if not (0 < len(name) <= MAX_NAME and name.isprintable()):
            raise InputError(f"A token's name needs 1 to {MAX_NAME} printable characters.")
        return self.issue("token", user, name=name)

    def credential(self, kind: Kind, secret: str) -> Credential | None:
        """None if it is unknown or has expired, or its user is not active."""
        with self.database.sessions() as session:
            found = session.scalar(_BY_SECRET, {"digest": _digest(secret), "kind": kind})
        if found is None or (found.expires and found.expires < now()) or (found.user and found.user.state != "active"):
            return None
        return found

    def tokens(self) -> list[Credential]:
        with self.database.sessions() as session:
            return list(session.scalars(select(Credential).where(Credential.kind == "token").order_by(Credential.id)))

    def revoke(self, credential: Credential) -> None:
        with self.database.sessions.begin() as session:
            session.execute(delete(Credential).where(Credential.digest == credential.digest))
