import mlflow
import pandas as pd

from revalue import load
from revalue.battery.contenders import CONTENDERS
from revalue.simulate.batteries import retired_packs
from revalue.store.ledger import Ledger
from revalue.store.workspace import Workspace
from tests.servers import tracking

QUICK = "[battery]\nepochs = 10\niterations = 2\nwolves = 3\nsearch_rows = 100\n"


def test_packs_go_from_a_file_through_the_gate_to_prices(served, revalue, tmp_path):
    home, packs = served(tmp_path / "home", QUICK), retired_packs(700, months=10)
    files, late = [tmp_path / name for name in ("old.csv", "new.csv", "out.csv")], packs["date"] >= "2023-10"
    packs[~late].to_csv(files[0], index=False)
    packs[late].assign(price=100 * packs["price"]).to_csv(files[1], index=False)

    reply = revalue("battery", "train", files[0], home=home)
    assert (reply["live"], [row["candidate"] for row in reply["contenders"]]) == ("v1", list(CONTENDERS))
    assert revalue("battery", "value", files[1], "-o", files[2], home=home)["valued"] == late.sum()
    values = load(home, asset="battery").value(files[1])["value"].tolist()
    assert pd.read_csv(files[2])["value"].tolist() == values

    workspace = Workspace.at(home, "battery")
    assert Workspace.at(home).versions.live is None
    assert "Battery model report" in workspace.versions.report("v1").read_text()
    client = tracking(workspace.mlflow_uri)
    assert mlflow.pyfunc.load_model("models:/revalue-battery@champion").predict(packs[late])["value"].tolist() == values
    runs = {run.info.run_name: run for run in client.search_runs([client.get_run(reply["run_id"]).info.experiment_id])}
    assert runs.keys() == {"v1", *CONTENDERS}
    assert [point.step for point in client.get_metric_history(runs["GWO-SVR"].info.run_id, "cv_r2")] == [0, 1, 2]

    refusal = revalue("battery", "train", files[1], home=home, expect=3)
    assert (refusal["live"], Ledger.read(workspace.tables).find("new.csv").state) == ("v1", "quarantined")
    revalue("reinstate", "new.csv", "--asset", "battery", home=home)
    assert revalue("status", "--asset", "battery", home=home)["live_error"]["bias"] < -0.9
    (workspace.versions.intact("v1") / "manifest.json").unlink()
    assert revalue("rebuild", "v1", "--asset", "battery", home=home)["restored"]
    assert load(home, asset="battery").value(files[1])["value"].tolist() == values
