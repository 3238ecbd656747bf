"""A workspace with two versions, made by the engine itself, and the app on a copy of it."""

import re
import shutil
import threading
import time
from dataclasses import replace

import pandas as pd
import pytest
import uvicorn
from argon2 import PasswordHasher
from fastapi.testclient import TestClient

from benchmarks import batteries
from revalue.app.web import accounts
from revalue.app.web.database import ROLES
from revalue.app.web.main import create_app
from revalue.app.web.site import Site
from revalue.fields import BATTERY
from revalue.flows.environment import HOST
from revalue.flows.servers import free_port
from revalue.health.checks import Check
from revalue.reading.delivery import Checked, read_sales
from revalue.reading.mapping import Mapping
from revalue.simulate.batteries import retired_packs
from revalue.store import loading
from revalue.store.publishing import go_live
from revalue.store.snapshot import take_snapshot
from revalue.store.workspace import Workspace
from revalue.valuation.publication import publication

PASSWORD = "correct horse battery"
MARKUP = "=<img src=x onerror=alert(1)>"
METRICS = {"median_error": 0.04, "within_10": 0.9, "coverage": 0.8, "bias": 0.0, "scatter": 0.06, "scatter_se": 0.01}


@pytest.fixture(scope="session")
def two_versions(tmp_path_factory, simulated, sales, valuer):
    """v1 is live. v2, in which the market has fallen by a tenth, is held."""
    folder = tmp_path_factory.mktemp("versions")
    workspace = Workspace.at(folder / "home")
    workspace.create()
    (workspace.home / "revalue.toml").write_text("# Our own note\nthreads = 1\n")
    rows = simulated.tail(1200).reset_index(drop=True)
    rows.loc[0, ["id", "trim"]] = "marked", MARKUP
    rows.to_csv(folder / "history.csv", index=False)
    delivery = read_sales(folder / "history.csv", Mapping(currency="EUR"), None, Mapping())
    loading.load(workspace.tables, Checked(delivery, pd.Series(dtype="str"), {}))
    snapshot, first = take_snapshot(workspace.tables, workspace.settings), valuer.model
    fall = first.pricer.outlook.model_copy(update={"drift": -0.01})
    second = replace(first, version="v2", pricer=replace(first.pricer, outlook=fall))
    for model, outcome in ((first, "passed"), (second, "held")):
        draft = workspace.versions.new_draft()
        model.save(draft / "model")
        tables = publication(model, model.pricer.schema.encode(sales.tail(500)), None)
        for name, table in (tables | {"left_out": snapshot.keyed(pd.Series(dtype="str"))}).items():
            table.to_parquet(draft / f"{name}.parquet")
        (draft / "report.html").write_text(f"<h1>Report of {model.version}</h1>")
        checks = [Check(name="market move", outcome=outcome, detail="prices moved")]
        workspace.versions.keep(draft, snapshot.record(model.version, sales, sales[:0], "trees", METRICS, checks, []))
    go_live(workspace, "v1", "published")
    return workspace.home


@pytest.fixture(scope="session")
def pack_model():
    return batteries.trained(batteries.simulated(300, 0)[0], epochs=2, iterations=1, wolves=3).model


@pytest.fixture
def packs(site, pack_model):
    """Makes a battery model live, and gives some packs."""
    workspace = site.workspace("battery")
    draft = workspace.versions.new_draft()
    pack_model.save(draft / "model")
    workspace.versions.keep(draft, site.workspace().versions.record("v1"))
    go_live(workspace, "v1", "published")
    return retired_packs(5, seed=1).filter(BATTERY).drop(columns=["price", "date"])


@pytest.fixture(autouse=True)
def quick_hashes(monkeypatch):
    monkeypatch.setattr(accounts, "_HASHER", PasswordHasher(time_cost=1, memory_cost=64, parallelism=1))


@pytest.fixture
def site(two_versions, tmp_path):
    site = Site(Workspace.at(shutil.copytree(two_versions, tmp_path / "my home")), f"http://{HOST}:{free_port()}")
    for role in ROLES:
        site.accounts.create(f"{role}@example.com", PASSWORD, role, "active")
    yield site
    site.jobs.stop()


@pytest.fixture
def app(site):
    return create_app(site)


@pytest.fixture
def configure(site):
    def add(text):
        path = site.home / "revalue.toml"
        path.write_text(f"{path.read_text()}\n{text}\n")

    return add


class Person(TestClient):
    def submit(self, path, files=None, **fields):
        token = re.search('name="csrf_token" value="([^"]+)"', self.get("/sign-in").text)[1]
        return self.post(path, data={"csrf_token": token} | fields, files=files)

    def sign_in(self, email, password=PASSWORD):
        return self.submit("/sign-in", email=email, password=password)

    @property
    def is_signed_in(self):
        return self.get("/account").url.path == "/account"


@pytest.fixture
def person(app):
    def signed_in(role=None, app=app):
        client = Person(app)
        if role:
            client.sign_in(f"{role}@example.com")
        return client

    return signed_in


@pytest.fixture
def bearer(site):
    return {"Authorization": f"Bearer {site.accounts.issue_token('partner', None)}"}


@pytest.fixture
def url(app, site):
    """Of the app on a real server."""
    server = uvicorn.Server(uvicorn.Config(app, HOST, int(site.url.rpartition(":")[2]), log_level="warning", ws="none"))
    thread = threading.Thread(target=server.run)
    thread.start()
    while thread.is_alive() and not server.started:
        time.sleep(0.01)
    yield site.url
    server.should_exit = True
    thread.join()


@pytest.fixture
def flows(configure, prefect):
    configure(f'[servers]\nprefect = "{prefect.base_url}"')
