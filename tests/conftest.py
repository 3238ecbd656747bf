import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from benchmarks.product import context, published, typed
from benchmarks.splits import DATA
from revalue.flows.servers import PRIVATE
from revalue.reading.mapping import Features
from revalue.simulate.market import Market
from revalue.valuation.valuer import Valuer
from tests.servers import Postgres, lacking

os.environ |= PRIVATE
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real data sets, which is not part of the repository."""
    if not DATA.is_dir():
        lacking(f"No real data in {DATA}; set REVALUE_DATA")
    return DATA


@pytest.fixture(scope="session")
def market():
    return Market.create(months=40, models=30, seed=3, start="2022-01")


@pytest.fixture(scope="session")
def simulated(market):
    """Forty months of simulated sales, as a user's file has them."""
    return market.sales(10_000, seed=3)


@pytest.fixture(scope="session")
def sales(simulated):
    """Those of them that are in scope, typed as the engine takes them."""
    return typed(simulated.query("usage != 'taxi' and price <= new_price"), Features())


@pytest.fixture(scope="session")
def valuer(sales):
    return Valuer(published(sales, context(Features())))


@pytest.fixture
def cars(simulated):
    """Twenty cars from the last month, with no price."""
    return simulated.query("usage != 'taxi'").tail(20).loc[:, :"region"].drop(columns="price").reset_index(drop=True)


@pytest.fixture(scope="session")
def revalue():
    """Runs the installed command with --json, checks its exit status, and gives what it printed."""

    def run(*arguments, home, expect=0):
        command = [Path(sys.executable).with_name("revalue"), *map(str, arguments), "--home", home, "--json"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=500)
        assert done.returncode == expect, done.stdout + done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture(scope="session")
def postgres_server():
    with Postgres.started() as server:
        yield server


@pytest.fixture
def postgres(postgres_server):
    """The URL, with its password, of a new database on a real PostgreSQL server."""
    return postgres_server.new_database()
