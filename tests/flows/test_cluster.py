"""A real Dask scheduler with two worker processes, one of which is killed mid-run."""

import shutil
import subprocess
from contextlib import ExitStack
from types import SimpleNamespace

import pandas as pd
import pytest
from distributed import Client

from benchmarks.running import COMMAND
from benchmarks.unattended import until
from revalue import load
from revalue.flows.environment import HOST
from revalue.flows.servers import free_port
from revalue.simulate.adverts import Adverts
from revalue.simulate.site import Site
from revalue.store.exporting import export
from revalue.store.workspace import Workspace
from tests.servers import running


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    folder, port, program = tmp_path_factory.mktemp("dask"), str(free_port()), COMMAND.with_name("dask")
    address, local = f"tcp://{HOST}:{port}", ["--host", HOST, "--no-dashboard", "--dashboard-address", f"{HOST}:0"]
    with ExitStack() as stack:

        def start(*arguments):
            return stack.enter_context(running([program, *arguments, *local], folder / "log", cwd=folder))

        start("scheduler", "--port", port)
        workers = {name: start("worker", address, "--name", name, "--nthreads", "1", "--no-nanny") for name in "ab"}
        client = stack.enter_context(Client(address, timeout=120, set_as_default=False))
        client.wait_for_workers(2, 120)
        yield SimpleNamespace(client=client, workers=workers, setting=f'dask = "{address}"\n')


def tasks_done(dask):
    return sum(dask.client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_a_large_file_is_valued_as_on_one_machine(dask, trained, served, simulated, tmp_path):
    pd.concat([simulated] * 11).to_parquet(cars := tmp_path / "cars.parquet")
    load(trained.home).value_file([cars], tmp_path / "alone.parquet")
    before = tasks_done(dask)
    load(served(trained.home, dask.setting)).value_file([cars], tmp_path / "spread.parquet")
    assert tasks_done(dask) >= before + 2
    pd.testing.assert_frame_equal(*(pd.read_parquet(tmp_path / f"{name}.parquet") for name in ("alone", "spread")))


def test_two_sites_are_crawled_on_the_workers(dask, served, revalue, tmp_path):
    adverts = [Adverts.create(40, seed) for seed in (1, 2)]
    with Site(adverts[0], 0, "none").served() as one, Site(adverts[1], 0, "none").served() as other:
        second = other.settings[other.settings.index("[sources") :].replace("sources.simulated", "sources.other")
        before, home = tasks_done(dask), served(tmp_path, dask.setting + one.settings + second)
        revalue("crawl", home=home)
    assert tasks_done(dask) == before + 2
    assert sorted(export(Workspace.at(home), "listings")["price"]) == sorted(
        price for each in adverts for price in each.on(0)["price"]
    )


def test_a_retrain_and_a_back_test_outlive_a_killed_worker(dask, trained, monthly_files, served, revalue, cars):
    alone = revalue("backtest", "--origins", "2", home=trained.home)["results"]
    values, home = load(trained.home).value(cars)["value"].tolist(), served(trained.home, dask.setting)
    assert revalue("backtest", "--origins", "2", home=home)["results"] == alone

    # Without its last version, the workspace trains again on the same sales.
    trained.versions.move_pointer("rolled back", None, "")
    shutil.rmtree(home / "models" / "v2")
    with subprocess.Popen([COMMAND, "retrain", "--home", home]) as retrain:
        busy = until(lambda: [address for address, tasks in dask.client.processing().items() if tasks])
        dask.workers[dask.client.scheduler_info()["workers"][busy[0]]["name"]].kill()
    assert retrain.returncode == 0 and len(dask.client.nthreads()) == 1
    assert trained.versions.live == "v2" and load(home).value(cars)["value"].tolist() == values
