"""Commands that serve the web app, and manage its accounts and tokens."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from revalue.app.cli.common import Home, Reply, as_command
from revalue.errors import InputError

if TYPE_CHECKING:
    from revalue.app.web.accounts import Accounts

Role = Literal["viewer", "analyst", "admin"]


def web(
    show: Callable[[Reply], None],
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[str, typer.Option(help="To serve other machines, put a TLS proxy in front.")] = "127.0.0.1",
    home: Home = None,
) -> None:
    """Serve the web app and its API, until interrupted."""
    import gc
    import socket
    from contextlib import suppress

    import uvicorn

    from revalue.app.web.main import create_app
    from revalue.app.web.site import Site
    from revalue.store.workspace import Workspace

    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"Cannot listen on {host}, port {port} ({error.strerror}). Give another --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio sets it only on sockets of its own making
    url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
    site = Site(Workspace.at(home), url)
    # An access log would keep password-reset links.
    server = uvicorn.Server(uvicorn.Config(create_app(site), log_level="warning", access_log=False, ws="none"))
    lines = [f"revalue is at {url}. Press Ctrl-C to stop."]
    if not site.accounts.has_admin():
        lines.append(f"There is no admin yet. Make one: revalue user create EMAIL --role admin --home {site.home}")
    show(Reply("\n".join(lines), {"url": url, "home": site.home}))
    gc.freeze()  # or a full collection stalls a quote now and then
    with suppress(KeyboardInterrupt):
        server.run([listener])


def fill_order(order: Path, home: Home = None) -> Reply:
    """Value a file that was uploaded. The web app runs this."""
    from revalue.flows.servers import orchestration
    from revalue.store.workspace import Workspace

    workspace = Workspace.at(home)
    with orchestration(workspace, lock=False) as server:
        from revalue.flows.value_file import value_file
        from revalue.valuation.orders import Order

        server.wait()
        receipt = value_file(workspace.home, Order.model_validate_json(order.read_bytes()))
    return Reply(f"Valued {receipt.valued:,} of {receipt.rows:,} rows.", receipt)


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


GROUPS: dict[tuple[str, str], dict[str, Callable[..., Reply]]] = {
    ("user", "Manage the web app's accounts."): {
        "create": create_user,
        "password": set_password,
        "role": set_role,
        "list": list_users,
    },
    ("token", "Manage the API's tokens."): {"create": create_token, "list": list_tokens, "revoke": revoke_token},
}


def add_commands(app: typer.Typer) -> None:
    app.command(rich_help_panel="Web")(as_command(web))
    app.command(hidden=True)(as_command(fill_order))
    for (name, purpose), commands in GROUPS.items():
        app.add_typer(group := typer.Typer(no_args_is_help=True), name=name, help=purpose, rich_help_panel="Web")
        for verb, work in commands.items():
            group.command(verb)(as_command(work))
