"""Commands that manage the web app's accounts and tokens."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from revalue.app.cli.common import Home, Reply
from revalue.errors import InputError

if TYPE_CHECKING:
    from revalue.app.web.accounts import Accounts

Role = Literal["viewer", "analyst", "admin"]


def _accounts(home: Path | None) -> "Accounts":
    from revalue.app.web.accounts import Accounts
    from revalue.app.web.database import Database
    from revalue.store.workspace import Workspace

    return Accounts(Database.open(Workspace.at(home)))


def _password() -> str:
    if sys.stdin.isatty():
        return typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
    return sys.stdin.readline().rstrip("\r\n")


def create_user(email: str, role: Role = "viewer", home: Home = None) -> Reply:
    """Make an account. Its password is asked for, or read from standard input."""
    user = _accounts(home).create(email, _password(), role, "active")
    return Reply(f"{user.email} can sign in, as {role}.", {"email": user.email, "role": role})


def set_password(email: str, home: Home = None) -> Reply:
    """Give an account a new password, and end its sessions."""
    accounts = _accounts(home)
    accounts.set_password(user := accounts.named(email), _password())
    return Reply(f"{user.email} has a new password.", {"email": user.email})


def set_role(email: str, role: Role, home: Home = None) -> Reply:
    """Give an account a role. That approves one that is waiting or disabled."""
    accounts = _accounts(home)
    accounts.change(user := accounts.named(email), role=role, state="active")
    return Reply(f"{user.email} can sign in, as {role}.", {"email": user.email, "role": role})


def list_users(home: Home = None) -> Reply:
    """List the accounts."""
    users = [{"email": user.email, "role": user.role, "state": user.state} for user in _accounts(home).users()]
    return Reply("\n".join(", ".join(user.values()) for user in users) or "There are no accounts.", users)


def create_token(name: str, home: Home = None) -> Reply:
    """Print a new API token. It cannot be shown again."""
    secret = _accounts(home).issue_token(name, None)
    return Reply(secret, {"name": name, "token": secret})


def list_tokens(home: Home = None) -> Reply:
    """List the API tokens."""
    found = [
        {"id": each.id, "name": each.name, "owner": each.user and each.user.email, "created": f"{each.created:%F}"}
        for each in _accounts(home).tokens()
    ]
    lines = [", ".join(str(part) for part in each.values() if part) for each in found]
    return Reply("\n".join(lines) or "There are no tokens.", found)


def revoke_token(name: Annotated[str, typer.Argument(help="Its name or its id.")], home: Home = None) -> Reply:
    """End an API token, at once."""
    accounts = _accounts(home)
    found = [each for each in accounts.tokens() if name in (each.name, str(each.id))]
    if len(found) != 1:
        raise InputError(f"'{name}' names {len(found)} tokens. `revalue token list` gives their ids.")
    accounts.revoke(found[0])
    return Reply(f"The token {found[0].name} is revoked.", {"revoked": found[0].name})
