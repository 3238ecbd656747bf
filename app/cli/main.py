"""The `revalue` command. Each command imports what it needs when it runs, so that --help is instant."""

import gc
import os
from collections.abc import Callable

import typer

from revalue.app.cli import (
    accounts,
    batteries,
    data,
    leases,
    listings,
    models,
    services,
    simulate,
    status,
    studies,
    upkeep,
    values,
    web,
)
from revalue.app.cli.common import Reply, as_command

COMMANDS = {
    "Train": (data.init, data.ingest, models.retrain, models.backtest, studies.study),
    "Value": (values.value, values.forecast, values.explain, leases.grid, leases.portfolio, leases.adjust),
    "Listings": (listings.crawl, listings.reprice),
    "Operate": (status.status, services.schedule, models.promote, models.rollback, services.ui),
    "Data": (data.withdraw, data.reinstate, data.export),
    "Look after": (upkeep.backup, upkeep.restore, upkeep.prune, upkeep.rebuild),
    "Try it": (simulate.simulate, simulate.simulate_site),
    "Web": (web.web,),
}
GROUPS: dict[tuple[str, str, str], dict[str, Callable[..., Reply]]] = {
    ("battery", "Batteries", "Price retired battery packs."): {"train": batteries.train, "value": batteries.value},
    ("user", "Web", "Manage the web app's accounts."): {
        "create": accounts.create_user,
        "password": accounts.set_password,
        "role": accounts.set_role,
        "list": accounts.list_users,
    },
    ("token", "Web", "Manage the API's tokens."): {
        "create": accounts.create_token,
        "list": accounts.list_tokens,
        "revoke": accounts.revoke_token,
    },
}

app = typer.Typer(
    help="What a used vehicle is worth today and at the end of a lease.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for panel, commands in COMMANDS.items():
    for work in commands:
        app.command(rich_help_panel=panel)(as_command(work))
for (name, panel, purpose), verbs in GROUPS.items():
    app.add_typer(group := typer.Typer(no_args_is_help=True), name=name, help=purpose, rich_help_panel=panel)
    for verb, work in verbs.items():
        group.command(verb)(as_command(work))
app.command(hidden=True)(as_command(web.fill_order))


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # every dense product here is small
    # Prefect, MLflow and Great Expectations make millions of lasting objects, which are slow to scan for cycles.
    gc.set_threshold(100_000, 50)
    try:
        app()
    finally:
        gc.freeze()
