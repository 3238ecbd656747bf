"""Load files into the workspace's tables."""

import logging
from pathlib import Path

from revalue.fields import Asset
from revalue.flows.watching import watched
from revalue.store.loading import Loaded
from revalue.store.workspace import Workspace
from revalue.tasks.ingest import check_units, read, store, validate
from revalue.tasks.listings import observed_prices

log = logging.getLogger(__name__)


def load_files(
    workspace: Workspace,
    files: list[Path],
    mapping: Path | None,
    as_of: str | None,
    market: bool = False,
    gated: bool = True,
) -> list[Loaded]:
    """Every file is validated before any is stored. `gated`: a retrain follows, with its gate."""
    if (mapping or as_of) and not files:
        log.warning("--mapping and --as-of describe files, and none was given, so they change nothing")
    checked = [validate(workspace, read(workspace, file, mapping, as_of, market)) for file in files]
    if checked and not market and workspace.asset == "vehicle":
        check_units(workspace, checked, gated)
    return [store(workspace, each) for each in checked]


def feed_from_listings(workspace: Workspace) -> list[Loaded]:
    """Where the settings ask for it, load the listings' observed prices as any file of sales is."""
    delivery = observed_prices(workspace) if workspace.settings.listings.feed_retrain else None
    return [store(workspace, validate(workspace, delivery))] if delivery else []


@watched
def ingest(
    home: Path,
    files: list[Path],
    mapping: Path | None = None,
    as_of: str | None = None,
    market: bool = False,
    asset: Asset = "vehicle",
) -> list[Loaded]:
    workspace = Workspace.at(home, "vehicle" if market else asset)  # all assets share one market table
    with workspace.writing():
        return load_files(workspace, files, mapping, as_of, market, gated=False)
