"""The archive holds a workspace that release 0.1.0 made from simulated sales, and what that release wrote from it."""

import subprocess
from pathlib import Path

import pandas as pd


def test_a_workspace_of_format_1_opens_whole_and_gives_the_same_forecasts(tmp_path, revalue):
    subprocess.run(["tar", "-xzf", Path(__file__).with_name("format-1.tar.gz")], cwd=tmp_path, check=True)
    home, out = tmp_path / "revalue-home", tmp_path / "out.csv"
    assert revalue("status", home=home)["live"] == "v1"
    revalue("withdraw", "sales.csv", home=home)
    revalue("reinstate", "sales.csv", home=home)
    assert (home / "format").read_text() == "2\n"
    for command, then in ((("forecast", tmp_path / "cars.csv"), "forecasts"), (("export", "sales"), "stored")):
        revalue(*command, "-o", out, home=home)
        pd.testing.assert_frame_equal(pd.read_csv(out), pd.read_csv(tmp_path / f"{then}.csv"))
