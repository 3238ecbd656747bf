"""Backups, moves, pruning, rebuilding, approval and the gate's replay."""

import tarfile

import mlflow
import pandas as pd
import pytest

from revalue import InputError, RevalueError, load
from revalue.operations.backup import back_up, restore
from revalue.operations.needs import needs
from revalue.store.exporting import export
from revalue.store.ledger import Ledger
from revalue.store.withdrawals import mark_sale, sales_by_key
from revalue.store.workspace import Workspace
from tests.servers import tracking


def champions_values(uri, cars):
    tracking(uri)
    return mlflow.pyfunc.load_model("models:/revalue@champion").predict(cars)["value"].tolist()


def test_a_backup_restores_elsewhere_and_a_workspace_moves_with_its_mlflow_artifacts(trained, revalue, cars, tmp_path):
    values, sales = load(trained.home).value(cars)["value"].tolist(), export(trained, "sales")
    revalue("backup", "-o", tmp_path / "backup.tar", home=trained.home)
    assert (tmp_path / "backup.tar").stat().st_mode & 0o077 == 0
    moved = trained.home.rename(tmp_path / "moved 100%")
    assert revalue("restore", tmp_path / "backup.tar", home=tmp_path / "restored")["live"] == "v2"
    for home in (moved, tmp_path / "restored"):
        status = revalue("status", home=home)
        artifacts = mlflow.MlflowClient(status["mlflow_uri"]).get_run(status["model"]["run_id"]).info.artifact_uri
        assert artifacts.startswith(home.as_uri())
        assert champions_values(status["mlflow_uri"], cars) == values == load(home).value(cars)["value"].tolist()
        pd.testing.assert_frame_equal(export(Workspace.at(home), "sales"), sales)


def test_a_restore_is_whole_or_not_at_all(trained, tmp_path):
    backup, target = tmp_path / "backup.tar", Workspace.at(tmp_path / "new")
    back_up(trained, backup)
    with pytest.raises(InputError, match="not empty"):
        restore(backup, trained)
    with tarfile.open(backup) as archive:
        between_members = archive.getmembers()[-5].offset
    for size in (between_members, between_members // 2 + 1, 10):
        backup.write_bytes(backup.read_bytes()[:size])
        with pytest.raises(InputError, match=r"cut short|damaged"):
            restore(backup, target)
        assert not any(target.home.iterdir())


def test_a_restore_keeps_private_folders_private_and_writes_nothing_outside(tmp_path):
    workspace, backup = Workspace.at(tmp_path / "old"), tmp_path / "backup.tar"
    workspace.create()
    (workspace.home / "web").mkdir(0o700)
    back_up(workspace, backup)
    restore(backup, Workspace.at(tmp_path / "new"))
    assert (tmp_path / "new" / "web").stat().st_mode & 0o077 == 0
    for name, kind in (("../../stray", tarfile.REGTYPE), ("link", tarfile.SYMTYPE)):
        with tarfile.open(backup, "w") as archive:
            member = tarfile.TarInfo(name)
            member.type = kind
            archive.addfile(member)
        with pytest.raises(InputError, match="no file or folder of a workspace"):
            restore(backup, Workspace.at(tmp_path / "other"))
    assert not (tmp_path / "stray").exists()


def test_an_approved_version_is_pruned_rebuilt_and_promoted_with_the_same_values(
    trained, monthly_files, served, revalue, cars
):
    home = served(trained.home, "[publish]\napproval = true\n[training]\nseed = 5")
    held = revalue("retrain", monthly_files[2], home=home, expect=3)
    assert (held["status"], held["live"]) == ("held", "v2")
    assert held["live_error"]["version"] == "v2" and held["live_error"]["median_error"] < 0.1
    logged = mlflow.MlflowClient(trained.mlflow_uri).get_run(held["run_id"]).data.metrics
    assert {"live/median_error", "drift/mileage_km"} <= logged.keys()
    status = revalue("status", home=home, expect=4)
    assert "revalue promote v3" in status["needs_a_person"][0] and status["live_error"] == held["live_error"]

    key, sale = next(sales_by_key(trained, Ledger.read(trained.tables)).iterrows())
    mark_sale(trained, key, sale["batch"], "withdrawn", "an analyst", "a typing error")
    assert needs(trained) == status["needs_a_person"]

    values = load(home, "v3").value(cars)["value"].tolist()
    served(home)
    revalue("withdraw", monthly_files[2].name, home=home)
    assert revalue("retrain", monthly_files[3], home=home)["live"] == "v4"
    assert revalue("prune", "--keep", "1", home=home)["versions"] == ["v3"]
    assert len([*home.glob("mlflow/**/manifest.json")]) == 3 * 4
    with pytest.raises(RevalueError, match="revalue rebuild v3"):
        load(home, "v3")
    assert revalue("rebuild", "v3", home=home)["restored"]
    change = revalue("promote", "v3", "--reason", "approved", home=home, LOGNAME="committee")
    assert (change["by"], change["reason"]) == ("committee", "approved")
    assert load(home).value(cars)["value"].tolist() == values == champions_values(trained.mlflow_uri, cars)


def test_the_gates_replay_stops_a_bad_month_and_publishes_nothing(monthly_files, served, revalue, tmp_path):
    sales = pd.concat(map(pd.read_csv, monthly_files))
    sales.loc[sales["date"].str.startswith("2025-03"), "price"] *= 0.4
    sales.to_csv(tmp_path / "sales.csv", index=False)
    home = served(tmp_path / "home")
    revalue("ingest", tmp_path / "sales.csv", home=home)
    months = revalue("backtest", "--gate", "--origins", "3", home=home)["results"]
    assert [(month["gate"], month["live"]) for month in months] == [
        ("passed", "2025-02"),
        ("refused", "2025-02"),
        ("passed", "2025-04"),
    ]
    assert "another unit" in months[1]["why"] and months[2]["median_error"] < 0.1
    assert not (home / "models").exists()
