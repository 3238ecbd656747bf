"""Crawl, reprice and retrain with no file, by the installed command, with real Prefect, MLflow and Chromium."""

import subprocess
import time
from types import SimpleNamespace

import mlflow
import pandas as pd
import pytest

from benchmarks.running import COMMAND
from revalue.simulate.adverts import Adverts
from revalue.simulate.site import TROUBLES, Site
from revalue.store.exporting import export
from revalue.store.workspace import Workspace

ADVERTS = Adverts.create(300, seed=6)


def day(number):
    return f"{ADVERTS.date(number):%Y-%m-%d}"


@pytest.fixture(scope="module")
def story(tmp_path_factory, revalue, served):
    home = tmp_path_factory.mktemp("listings")
    with Site(ADVERTS, -9, "none", troubles={100: TROUBLES["hang"], 150: TROUBLES["429"]}).served() as site:
        served(home, site.settings + "\n[listings]\nfeed_retrain = true\n")
        command = [COMMAND, "crawl", "--as-of", day(-9), "--home", home]
        with subprocess.Popen(command) as killed:
            while len(site.requests) <= 100 and killed.poll() is None:
                time.sleep(0.05)
            killed.kill()
        (first,) = revalue("crawl", "--as-of", day(-9), home=home)["crawls"]
        site.day, site.scripts = 0, "some"
        repriced = revalue("reprice", "-o", home / "repricings.xlsx", home=home)
        site.redesigned, site.scripts = True, "none"
        (broken,) = revalue("crawl", "simulated", home=home, expect=3)["crawls"]
    return SimpleNamespace(home=home, workspace=Workspace.at(home), first=first, repriced=repriced, broken=broken)


def test_a_killed_crawl_resumes(story):
    assert story.first["counts"]["resumed"] == 99
    assert [(run.state, run.closed) for run in story.workspace.runs.all()[:2]] == [("crashed", True), ("done", True)]
    assert story.first["changes"]["new"] == len(ADVERTS.on(-9))


def test_the_recrawl_brings_new_prices_and_neither_it_nor_a_new_layout_marks_anything_gone(story, revalue):
    (recrawl,) = story.repriced["recrawls"]
    assert recrawl["changes"]["changed price"] > 0 and recrawl["counts"]["details"] < recrawl["rows"]
    listings = export(story.workspace, "listings")
    assert listings["gone_on"].isna().all() and listings["trim"].notna().all()
    assert [check["name"] for check in story.broken["checks"] if check["outcome"] == "failed"] == ["layout"]
    assert "layout" in revalue("status", home=story.home, expect=4)["needs_a_person"][0]


def test_repricings_hold_the_asked_price_of_every_listing(story):
    rows, listings = (
        pd.read_excel(story.home / "repricings.xlsx", engine="calamine"),
        export(story.workspace, "listings"),
    )
    assert rows.set_index("id")["price"].to_dict() == listings.set_index("id")["price"].to_dict()
    assert rows["value"].notna().mean() > 0.98 and rows["stale"].sum() == story.repriced["stale"] > 0


def test_each_round_is_a_nested_run_with_both_figures(story):
    client = mlflow.MlflowClient(story.workspace.mlflow_uri)
    parent = client.get_run(story.repriced["run_id"])
    children = client.search_runs([parent.info.experiment_id], f"tags.mlflow.parentRunId = '{parent.info.run_id}'")
    assert sorted(child.info.run_name for child in children) == ["round 1", "round 2", "round 3"]
    names = {f"{figure}/{name}" for figure in ("honest", "paper") for name in ("mse", "rmse", "mae", "r2", "within_5")}
    assert all(child.data.metrics.keys() >= names for child in children)
    assert sum(name.endswith("/within_10") for name in children[0].data.metrics) == 10
    kept = min(children, key=lambda child: child.data.metrics["validation_error"])
    assert kept.info.run_name == f"round {story.repriced['kept_round']}"


def test_the_retrain_is_fed_observed_prices_only(story, revalue):
    assert export(story.workspace, "sales").empty
    assert revalue("retrain", home=story.home)["live"]
    sales, listings = (export(story.workspace, table).set_index("vehicle_id") for table in ("sales", "listings"))
    assert sales["price"].to_dict() == listings["price"].to_dict()


def test_crawls_made_elsewhere(tmp_path, revalue, served):
    served(tmp_path)
    for number in (-9, 0):
        ADVERTS.on(number).to_csv(tmp_path / f"{number}.csv", index=False)
    crawls = revalue("ingest", tmp_path / "0.csv", tmp_path / "-9.csv", "--listings", home=tmp_path)["crawls"]
    assert [crawl["date"] for crawl in crawls] == [day(-9), day(0)]
    listings = export(Workspace.at(tmp_path), "listings")
    assert set(listings["id"][listings["gone_on"].isna()]) == set(ADVERTS.on(0)["id"])
    assert "no source" in revalue("crawl", home=tmp_path, expect=2)["error"]
