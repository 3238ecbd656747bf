"""One workspace through several months, by the installed command, with real Prefect and MLflow."""

import json
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import httpx
import mlflow
import pandas as pd
import psutil
import pytest

from benchmarks.running import COMMAND
from revalue import load
from revalue.store.workspace import Workspace
from tests.servers import tracking

CHAMPION = "models:/revalue@champion"


@pytest.fixture(scope="module")
def story(tmp_path_factory, simulated, revalue):
    """Two honest months go live; then a month in the wrong unit is refused."""
    folder = tmp_path_factory.mktemp("story")
    rows = simulated.tail(4000).assign(make=lambda rows: rows["make"].replace(rows["make"].mode()[0], "<b>$Bold$</b>"))
    month = rows["date"].dt.strftime("%Y-%m")
    files = {
        "history": rows[month < "2025-02"],
        "february": rows[month == "2025-02"],
        "bad": rows[month == "2025-03"].assign(price=lambda rows: rows["price"] / 100),
        "april": rows[month == "2025-04"],
        "crash": rows[month == "2025-03"].assign(price=lambda rows: rows["price"] * 0.75),
        "cars": rows.tail(5).assign(term_months=24, contract_rv=5000),
    }
    for name, table in files.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    home = folder / "my home"
    home.mkdir()
    (home / "revalue.toml").write_text('[publish]\nexport_dir = "outbox"\n')
    runs = [
        revalue("retrain", folder / f"{name}.csv", home=home, expect=status)
        for name, status in (("history", 0), ("february", 0), ("bad", 3))
    ]
    return SimpleNamespace(folder=folder, home=home, runs=runs, files=files)


@pytest.fixture
def own_home(story, tmp_path):
    """A copy, for a test that changes it."""
    return Path(shutil.copytree(story.home, tmp_path / "home"))


@pytest.fixture
def home(own_home, served):
    return served(own_home)


def champion(home):
    return tracking(Workspace.at(home).mlflow_uri).get_model_version_by_alias("revalue", "champion").tags["version"]


def test_the_command_python_and_mlflow_give_the_same_values(story, revalue, tmp_path):
    revalue("value", story.folder / "cars.csv", "-o", tmp_path / "values.csv", home=story.home)
    written, cars = pd.read_csv(tmp_path / "values.csv"), pd.read_csv(story.folder / "cars.csv")
    tracking(Workspace.at(story.home).mlflow_uri)
    for found in (load(story.home).value(cars), mlflow.pyfunc.load_model(CHAMPION).predict(cars)):
        assert found["value"].tolist() == written["value"].tolist()
    assert written["model_version"].eq("v2").all()


def test_valuing_needs_neither_prefect_nor_mlflow(story):
    script = (
        "import sys, revalue; revalue.load(sys.argv[1]).value(sys.argv[2]);"
        "print({'prefect', 'mlflow'} & {*sys.modules})"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, story.home, story.folder / "cars.csv"], text=True)
    assert printed == "set()\n"


def test_mlflow_has_every_candidate_with_its_model(story):
    client, run_id = tracking(Workspace.at(story.home).mlflow_uri), story.runs[1]["run_id"]
    parent = client.get_run(run_id)
    children = client.search_runs([parent.info.experiment_id], f"tags.mlflow.parentRunId = '{run_id}'")
    assert {run.info.run_name for run in children} == {"catboost", "xgboost", "blend"}
    for run in (parent, *children):
        assert run.data.params["table.sales_history"] == "1"
        assert 0 < run.data.metrics["mae_ratio_points"] < 5
        assert "errors.png" in [file.path for file in client.list_artifacts(run.info.run_id)]
        assert client.get_run(run.info.run_id).outputs.model_outputs


def test_a_refused_month_is_quarantined_and_the_next_passes_unattended(story, home, revalue):
    refused = story.runs[2]
    assert (refused["status"], refused["live"], champion(home)) == ("refused", "v2", "v2")
    assert refused["quarantined"] == [refused["files"][0]["batch"]]
    assert "as if in another unit" in revalue("status", home=home, expect=4)["needs_a_person"][0]
    assert revalue("retrain", story.folder / "bad.csv", home=home)["status"] == "nothing new"
    assert revalue("retrain", story.folder / "april.csv", home=home)["live"] == "v4"
    assert revalue("status", home=home)["needs_a_person"] == []


def test_a_large_move_is_held_until_promoted(story, home, revalue, tmp_path):
    assert revalue("retrain", story.folder / "crash.csv", home=home, expect=3)["status"] == "held"
    risk = revalue("portfolio", story.folder / "cars.csv", "--version", "v4", "--as-of", "2025-05-01", home=home)
    assert risk["summary"][0]["expected_gain_change"] < 0
    assert revalue("promote", "v4", home=home)["live"] == champion(home) == "v4"
    assert revalue("export", "movers", "-o", tmp_path / "movers.csv", home=home)["rows"] > 100
    assert "--reason" in revalue("promote", "v3", home=home, expect=2)["error"]


def test_rollback_works_with_mlflow_down_and_the_next_run_repairs_the_alias(home, revalue):
    database = home / "mlflow" / "mlflow.db"
    intact = database.read_bytes()
    database.write_bytes(b"no database")
    assert revalue("rollback", "--reason", "a test", home=home)["live"] == load(home).model.version == "v1"
    database.write_bytes(intact)
    revalue("withdraw", "february.csv", home=home)
    assert revalue("retrain", home=home)["status"] == "nothing new"
    assert champion(home) == "v1"
    assert "no earlier" in revalue("rollback", home=home, expect=2)["error"]
    assert revalue("reinstate", "february.csv", home=home)["state"] == "reinstated"


def test_a_bad_file_stores_nothing_even_beside_a_good_one(story, home, revalue, tmp_path):
    story.files["april"].drop(columns="mileage_km").to_csv(tmp_path / "short.csv", index=False)
    before = sorted((home / "tables").rglob("*"))
    error = revalue("ingest", story.folder / "april.csv", tmp_path / "short.csv", home=home, expect=2)["error"]
    assert "short.csv has no column for mileage_km" in error
    assert sorted((home / "tables").rglob("*")) == before


def test_a_killed_run_leaves_the_live_model_and_no_server(story, own_home):
    home = own_home
    with psutil.Popen([COMMAND, "retrain", story.folder / "april.csv", "--home", home], stderr=subprocess.PIPE) as run:
        next(line for line in run.stderr if b"Validating" in line)
        servers = run.children(recursive=True)
        run.kill()
    assert servers
    assert psutil.wait_procs(servers, timeout=30)[1] == [] or all(each.status() == "zombie" for each in servers)
    assert load(home).model.version == "v2"


def test_exports_and_the_publication(story, revalue, tmp_path):
    revalue("export", "sales", "-o", tmp_path / "sales.parquet", home=story.home)
    sales = pd.read_parquet(tmp_path / "sales.parquet")
    assert sorted(sales["price"]) == sorted(pd.concat([story.files["history"], story.files["february"]])["price"])
    assert {"commercial vehicle", "price is an anomaly"} <= set(sales["left_out"].dropna())
    revalue("export", "values", "--version", "all", "-o", tmp_path / "values.csv", home=story.home)
    assert set(pd.read_csv(tmp_path / "values.csv")["model_version"]) == {"v1", "v2"}
    published = {file.name for file in (story.home / "outbox" / "v2").iterdir()}
    assert published == {"values.csv", "future_values.csv", "index.csv", "movers.csv", "report.html"}


def test_the_report_is_one_file_in_which_users_text_stays_text(story):
    page = Path(story.runs[2]["report"]).read_text()
    assert "as if in another unit" in page
    assert "&lt;b&gt;$Bold$" in page
    assert "<b>$Bold$" not in page
    assert {link[:10] for link in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:image"}


def test_lease_commands(story, home, revalue, tmp_path):
    cars, out = story.folder / "cars.csv", tmp_path / "out.xlsx"
    revalue("adjust", "--change", "-0.05", "--reason", "glut", "--from", "2025-01-01", "--by", "committee", home=home)
    revalue("forecast", cars, "-o", out, "--scenario", "downside", home=home)
    found = pd.read_excel(out, engine="calamine")
    assert (found["adjustment"] / found["value"]).round(4).eq(-0.05).all()
    assert revalue("grid", cars, "-o", out, "--rate", "0.06", "--ltv", "0.8", home=home)["valued"] == 125
    (reasons,) = revalue("explain", cars, "--row", "2", "--chart", tmp_path / "why.png", home=home)
    assert sum(reasons["parts"].values()) == pytest.approx(reasons["value"])
    assert (tmp_path / "why.png").read_bytes().startswith(b"\x89PNG")


def test_both_uis_show_the_runs_and_commands_reuse_the_server(story, own_home, revalue, tmp_path):
    home = own_home
    command = [COMMAND, "ui", "--prefect-port", "0", "--mlflow-port", "0", "--home", home, "--json"]
    with (
        psutil.Popen(command, stdout=subprocess.PIPE) as ui,
        httpx.Client(trust_env=False, follow_redirects=True) as web,
    ):
        try:
            urls = json.loads(ui.stdout.readline())
            assert all("<html" in web.get(url).text.lower() for url in urls.values())
            listening = [
                link
                for each in ui.children(recursive=True)
                for link in each.net_connections()
                if link.status == "LISTEN"
            ]
            assert {link.laddr.ip for link in listening} == {"127.0.0.1"}
            (tmp_path / "fuel.csv").write_text("month,fuel_price\n2024-01,1.8\n2024-02,1.9\n")
            assert revalue("ingest", tmp_path / "fuel.csv", "--market", home=home)["files"][0]["added"] == 2
            replay = revalue("backtest", "--origins", "2", home=home)
            flows = web.post(f"{urls['prefect']}/api/flow_runs/filter", json={"sort": "START_TIME_ASC"}).json()
            tasks = web.post(
                f"{urls['prefect']}/api/task_runs/filter", json={"flow_runs": {"id": {"any_": [flows[0]["id"]]}}}
            ).json()
        finally:
            ui.send_signal(signal.SIGINT)
    assert [run["state_type"] for run in flows] == ["COMPLETED", "COMPLETED", "FAILED", "COMPLETED", "COMPLETED"]
    stages = {run["name"].rsplit("-", 1)[0]: run["state_type"] for run in tasks}
    wanted = (
        "read",
        "validate",
        "cleanse",
        "fit",
        "back-test",
        "health gate",
        "log to MLflow",
        "publish",
        "alias champion",
    )
    assert {stages.get(name) for name in wanted} == {"COMPLETED"}
    assert len(tracking(Workspace.at(home).mlflow_uri).get_metric_history(replay["run_id"], "coverage")) > 5
