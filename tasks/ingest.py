"""Read, validate and store users' files."""

import logging
from pathlib import Path

from prefect import task

from revalue.errors import InputError
from revalue.expectations import validation
from revalue.reading.dates import parse_day
from revalue.reading.delivery import Checked, Delivery, read_market, read_sales
from revalue.reading.mapping import Mapping
from revalue.store import loading, peers
from revalue.store.ledger import Ledger
from revalue.store.workspace import Workspace

log = logging.getLogger(__name__)


@task
def read(workspace: Workspace, file: Path, mapping_file: Path | None, as_of: str | None, market: bool) -> Delivery:
    log.info("Reading %s", file)
    mapping = Mapping.from_toml(mapping_file) if mapping_file else Mapping()
    if market and as_of:
        raise InputError("--as-of dates sales only. A market file needs a date column.")
    if market:
        return read_market(file, mapping)
    day = parse_day(as_of) if as_of else None
    return read_sales(file, mapping, day, Ledger.read(workspace.tables).market, workspace.asset)


@task
def validate(workspace: Workspace, delivery: Delivery) -> Checked:
    log.info("Validating %s rows", f"{len(delivery.rows):,}")
    return validation.validate(delivery, workspace.settings.ingest)


@task(name="check units")
def check_units(workspace: Workspace, files: list[Checked], gated: bool) -> None:
    peers.check_units(workspace.tables, files, gated and bool(workspace.versions.live))


@task
def store(workspace: Workspace, checked: Checked) -> loading.Loaded:
    loaded = loading.load(workspace.tables, checked)
    log.info("%s", loaded)
    return loaded
