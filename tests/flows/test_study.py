import mlflow
import numpy as np
import pandas as pd
import pytest

from revalue.store.workspace import Workspace
from revalue.tracking.tracker import Tracker


def test_a_study_is_logged_and_its_networks_load_from_mlflow(simulated, served, revalue, tmp_path):
    rows = simulated[simulated["model"].isin(simulated["model"].value_counts().index[:4])].tail(500)
    has = np.random.default_rng(0).random(len(rows)) < 0.5
    rows = rows.assign(equipment=np.where(has, "ABS, Sunroof", "ABS"), price=rows["price"] * np.where(has, 1, 0.6))
    # Most cars are named only by their titles.
    titled = rows.assign(title=rows["make"] + " " + rows["model"] + ", one owner")
    titled.loc[rows.index[100:], ["make", "model"]] = None
    titled.to_csv(tmp_path / "cars.csv", index=False)
    home, out = served(tmp_path / "home"), tmp_path / "report.html"
    reply = revalue("study", "equipment", tmp_path / "cars.csv", "--epochs", 15, "-o", out, home=home)

    found = {each["name"]: each for each in reply["contenders"]}
    errors = pd.Series({name: each["metrics"]["mae"] for name, each in found.items()})
    readers = ["production", "network, ±1 projection", "network, mean embeddings", "network, self-attention"]
    assert (errors[readers] < 0.7 * errors["network, no equipment"]).all()
    assert found["network, no equipment"]["metrics"]["mae_difference_low"] > 0
    assert "Error per make" in out.read_text(encoding="utf-8") and not (home / "tables" / "sales_history").exists()

    with Tracker(Workspace.at(home)).connected() as client:
        experiment = client.get_run(reply["run_id"]).info.experiment_id
        children = client.search_runs([experiment], f"tags.mlflow.parentRunId = '{reply['run_id']}'")
        assert {run.info.run_name: run.data.metrics["mae"] for run in children} == pytest.approx(errors.to_dict())
        assert "report.html" in [file.path for file in client.list_artifacts(reply["run_id"])]
        valued = mlflow.pyfunc.load_model(found["network, self-attention"]["model_uri"]).predict(
            rows.drop(columns="price")
        )
    assert (valued["value"] / rows["price"] - 1).abs().median() < 0.12


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["astrology"], "Give one of ablation"),
        (["ablation", "--as-of", "2024-01-01"], "--as-of describes a FILE"),
        (["ablation", "-o", "report.csv"], ".html"),
    ],
)
def test_bad_usage_is_refused(arguments, message, revalue, tmp_path):
    assert message in revalue("study", *arguments, home=tmp_path, expect=2)["error"]
