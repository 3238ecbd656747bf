"""Value a file or a lease book that was uploaded to the web app."""

from pathlib import Path

from revalue.flows.watching import watched
from revalue.store.workspace import Workspace
from revalue.tasks.value_file import fill_order
from revalue.valuation.orders import Order, Receipt


@watched
def value_file(home: Path, order: Order) -> Receipt:
    return fill_order(Workspace.at(home), order)
