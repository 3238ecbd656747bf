"""Commands that serve the web app, and do its long work."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from revalue.app.cli.common import Home, Reply
from revalue.errors import InputError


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
    from revalue.flows.orchestration import orchestration
    from revalue.store.workspace import Workspace

    workspace = Workspace.at(home)
    with orchestration(workspace, lock=False) as server:
        from revalue.flows.value_file import value_file
        from revalue.valuation.orders import Order

        server.wait()
        receipt = value_file(workspace.home, Order.model_validate_json(order.read_bytes()))
    return Reply(f"Valued {receipt.valued:,} of {receipt.rows:,} rows.", receipt)
