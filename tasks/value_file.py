"""Value one file for the web app."""

import logging

from prefect import task

from revalue.api import load
from revalue.store.workspace import Workspace
from revalue.valuation.orders import Order, Receipt, fill

log = logging.getLogger(__name__)


@task(name="value the file")
def fill_order(workspace: Workspace, order: Order) -> Receipt:
    valuer = load(workspace.home, asset=order.asset)
    log.info("Valuing %s with %s", order.file.name, valuer.model.version)
    return fill(valuer, order)
