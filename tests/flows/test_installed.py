"""The main job on real sales, from a built wheel, outside the checkout."""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[2]


def test_a_wheel_retrains_on_real_sales_for_two_months(data, served, tmp_path):
    def run(*command):
        return subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True).stdout

    shutil.copytree(
        ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "build", "demo", "*.egg-info", "*-home")
    )
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", "dist", "source")
    shutil.rmtree(tmp_path / "source")
    run(sys.executable, "-m", "venv", "--without-pip", "env")
    python, revalue = tmp_path / "env/bin/python", tmp_path / "env/bin/revalue"
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--no-deps",
        "--no-index",
        *tmp_path.glob("dist/*.whl"),
    )
    # A path file lends the dependencies, but not the hook that points at the checkout.
    (next(tmp_path.glob("env/lib/*/site-packages")) / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    assert run(python, "-c", "import revalue.flows as flows; print(flows.__file__)").startswith(str(tmp_path / "env"))

    sales, mapping = pd.read_csv(data / "58com" / "sales.csv.gz", dtype=str)[::2], ROOT / "examples" / "58com.toml"
    served(tmp_path / "revalue-home")
    july = sales["tradeTime"] >= "2021-07"
    sales[~july].to_csv(tmp_path / "history.csv", index=False)
    sales[july].to_csv(tmp_path / "july.csv", index=False)
    package = next(tmp_path.glob("env/lib/*/site-packages/revalue"))
    sources = [file for name in ("app", "flows", "revalue", "tasks") for file in (ROOT / name).rglob("*.*")]
    shipped = [str(file.relative_to(ROOT)).removeprefix("revalue/") for file in sources if file.suffix != ".pyc"]
    assert [name for name in shipped if not (package / name).exists()] == []
    assert "v1 is live" in run(revalue, "retrain", "history.csv", "--mapping", mapping)
    run(revalue, "value", "july.csv", "-o", "values.csv", "--mapping", mapping)
    found = pd.read_csv(tmp_path / "values.csv")
    assert (found["value"] / (10_000 * found["price"]) - 1).abs().median() < 0.07
    assert "v2 is live" in run(revalue, "retrain", "july.csv", "--mapping", mapping)
