"""The `revalue` command. Each command imports what it needs when it runs, so that --help is instant."""

import gc
import os

import typer

from revalue.app.cli import batteries, data, leases, listings, models, operations, simulate, studies, values, web
from revalue.app.cli.common import as_command

COMMANDS = {
    "Train": (data.init, data.ingest, models.retrain, models.backtest, studies.study),
    "Value": (values.value, values.forecast, values.explain, leases.grid, leases.portfolio, leases.adjust),
    "Listings": (listings.crawl, listings.reprice),
    "Operate": (
        operations.status,
        operations.schedule,
        models.promote,
        models.rollback,
        data.withdraw,
        data.reinstate,
        data.export,
        operations.ui,
    ),
    "Look after": (operations.backup, operations.restore, operations.prune, operations.rebuild),
    "Try it": (simulate.simulate, listings.simulate_site),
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
app.add_typer(batteries.app, name="battery", rich_help_panel="Batteries")
web.add_commands(app)


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # every dense product here is small
    # Prefect, MLflow and Great Expectations make millions of lasting objects, which are slow to scan for cycles.
    gc.set_threshold(100_000)
    try:
        app()
    finally:
        gc.freeze()
