"""Faults, with real processes. Those of outside servers are in test_stack.py."""

import sqlite3
import subprocess
from contextlib import closing

import pandas as pd
import pytest

from benchmarks.running import COMMAND
from benchmarks.unattended import until, webhook
from revalue import RevalueError, load
from revalue.store.exporting import export
from tests.servers import lacking, read_until


def started(workspace, *arguments, **options):
    command = [COMMAND, *arguments, "--home", workspace.home]
    return subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.PIPE, text=True, **options)


def ids(*files):
    return sorted(pd.concat(map(pd.read_csv, files))["id"])


def open_in_mlflow(workspace):
    """By SQL, since MLflow's client can take longer to start than the retrain takes to log."""
    with closing(sqlite3.connect(workspace.mlflow / "mlflow.db", timeout=60)) as store:
        return store.execute("SELECT run_uuid FROM runs WHERE status = 'RUNNING'").fetchall()


def test_kills_at_each_stage_need_no_repair_and_two_retrains_take_turns(trained, monthly_files, cars, prefect, revalue):
    table_log = trained.home / "tables" / "sales_history" / "_delta_log"
    stages = {
        "Validating": lambda: len([*table_log.glob("*.json")]) == 3,  # the rows are written, and not yet committed
        "Logging to MLflow": lambda: open_in_mlflow(trained),
        "Publishing": lambda: True,
    }
    for line, is_time in stages.items():
        with started(trained, "retrain", monthly_files[2]) as run:
            read_until(run, line)
            until(is_time, seconds=60, pause=0.01)
            run.kill()
        assert load(trained.home).value(cars)["value"].notna().all()
        assert sorted(export(trained, "sales")["id"]) in (ids(*monthly_files[:2]), ids(*monthly_files[:3]))
    assert "crashed" in revalue("status", home=trained.home, expect=4)["needs_a_person"][0]

    with (
        started(trained, "retrain", monthly_files[2]) as first,
        started(trained, "retrain", monthly_files[2]) as second,
    ):
        replies = [run.communicate() for run in (first, second)]
    assert (first.returncode, second.returncode) == (0, 0), replies
    assert sum("waiting for it" in progress for _, progress in replies) == 1
    assert any("Nothing is new" in reply for reply, _ in replies)
    assert sorted(export(trained, "sales")["id"]) == ids(*monthly_files[:3])
    assert revalue("status", home=trained.home)["model"]["tables"]["batches"] == 2
    dead = [run.id for run in trained.runs.all() if run.state == "crashed"]
    assert [prefect.get(f"flow_runs/{run}").json()["state_type"] for run in dead] == ["CRASHED"] * 3
    tasks = prefect.post("task_runs/filter", json={"flow_runs": {"id": {"any_": dead}}}).json()
    assert tasks and "RUNNING" not in {task["state_type"] for task in tasks}
    assert not open_in_mlflow(trained)


def test_a_disk_that_fills_during_a_run_loses_nothing(trained, monthly_files, cars, tmp_path):
    """On a small disk of its own, which is filled once the models are fitted."""
    if subprocess.run(["unshare", "-rm", "true"]).returncode:
        lacking("unshare cannot make a private mount")
    (disk := tmp_path / "disk").mkdir()
    script = """
        mount -t tmpfs -o size=150m disk "$1" && cp -R "$2" "$1/home" || exit 9
        "$0" retrain "$3" --home "$1/home" 2>&1 | while read -r line; do
            case $line in *"health checks"*) cat /dev/zero >"$1/filler" 2>/dev/null ;; esac
            echo "$line"
        done
        "$0" retrain --home "$1/home" 2>&1
        echo "status $?"
        "$0" prune --home "$1/home" 2>&1
        rm -r "$2" && cp -R "$1/home" "$2"
    """
    command = ["unshare", "-rm", "sh", "-c", script, COMMAND, disk, trained.home, monthly_files[2]]
    printed = subprocess.check_output(command, text=True)
    assert printed.count("is full") == 2 and "status 1" in printed and "Traceback" not in printed, printed
    assert "Deleted no model" in printed
    assert load(trained.home).value(cars)["model_version"].eq("v2").all()
    assert sorted(export(trained, "sales")["id"]) == ids(*monthly_files[:3])


def test_a_damaged_model_names_the_version_to_return_to(trained, revalue):
    (trained.home / "models/v2/model/backbone.parquet").write_bytes(b"damaged")
    with pytest.raises(RevalueError, match=r"checksum.*`revalue rollback` returns to v1"):
        load(trained.home)
    assert "returns to v1" in revalue("status", home=trained.home, expect=4)["needs_a_person"][0]
    with webhook() as (url, heard):
        revalue("rollback", "--reason", "<!channel> a bad disk", home=trained.home, REVALUE_WEBHOOK_URL=url)
    (told,) = heard
    assert "v1 is the live vehicle model: rolled back" in told and "&lt;!channel&gt; a bad disk" in told
    assert "checksum" in revalue("promote", "v2", home=trained.home, expect=1)["error"]


@pytest.mark.parametrize("command", ["retrain", "schedule", "status", "prune", "rollback"])
def test_a_workspace_from_a_newer_release_is_refused_untouched(tmp_path, revalue, command):
    (tmp_path / "format").write_text("99")
    assert f"{tmp_path} has format 99" in revalue(command, home=tmp_path, expect=1)["error"]
    assert [file.name for file in tmp_path.iterdir()] == ["format"]
