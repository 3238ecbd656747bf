import json
import os
import shutil
import subprocess
import sys

import httpx
import pytest
from filelock import FileLock
from hypothesis import settings

from benchmarks.product import context, published, typed
from benchmarks.running import COMMAND
from benchmarks.splits import DATA
from revalue.flows.environment import HOST, PRIVATE
from revalue.flows.servers import Server, free_port
from revalue.reading.mapping import Features
from revalue.simulate.market import Market
from revalue.store.workspace import Workspace
from revalue.valuation.valuer import Valuer
from tests.servers import Postgres, lacking, running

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

    def run(*arguments, home, expect=0, **environment):
        command = [COMMAND, *map(str, arguments), "--home", home, "--json"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=500, env=os.environ | environment)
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


@pytest.fixture(scope="session")
def prefect(tmp_path_factory):
    """One Prefect server for many commands, which saves each of them starting its own. Gives a client of its API."""
    folder, port = tmp_path_factory.mktemp("prefect"), free_port()
    command = [sys.executable, "-P", "-m", "revalue.flows.serve", "prefect", str(port)]
    with (
        running(command, folder / "log", stdin=subprocess.PIPE, env=os.environ | {"PREFECT_HOME": str(folder)}),
        httpx.Client(base_url=f"http://{HOST}:{port}/api", trust_env=False) as client,
    ):
        Server(f"http://{HOST}:{port}", "/api/health", log=folder / "log").wait()
        yield client


@pytest.fixture(scope="session")
def served(prefect):
    """Makes a workspace that uses that server. `settings` is more TOML, which starts in [servers]."""

    def make(home, settings=""):
        home.mkdir(parents=True, exist_ok=True)
        (home / "revalue.toml").write_text(f'[servers]\nprefect = "{prefect.base_url}"\n{settings}')
        return home

    return make


@pytest.fixture(scope="session")
def monthly_files(simulated, tmp_path_factory):
    """Files of a small simulated market: a history, then one for each of three months."""
    folder, rows = tmp_path_factory.mktemp("months"), simulated.tail(2500)
    number = rows["date"].dt.to_period("M").rank(method="dense", ascending=False).clip(upper=4)
    for back in range(1, 5):
        rows[number == back].to_csv(folder / f"{4 - back}.csv", index=False)
    return sorted(folder.iterdir())


@pytest.fixture(scope="session")
def trained_home(monthly_files, served, revalue, tmp_path_factory):
    """Made once for all of pytest's worker processes."""
    own = tmp_path_factory.getbasetemp()
    home = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "trained"
    with FileLock(home.with_suffix(".lock")):
        if not home.exists():
            for file in monthly_files[:2]:
                revalue("retrain", file, home=served(home))
    return home


@pytest.fixture
def trained(trained_home, served, tmp_path):
    """A copy of a workspace in which v2 is live, and knows the first two of `monthly_files`."""
    return Workspace.at(served(shutil.copytree(trained_home, tmp_path / "trained")))
