"""Run one contender on one split, in a process of its own."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.splits import ROOT, Split

PEERS = ("autogluon", "catboost", "xgboost")


@dataclass(frozen=True)
class Result:
    values: np.ndarray
    seconds: float


def contend(contender: str, split: Split) -> Result:
    """`contender` is a peer, or one of revalue's recipes."""
    if contender in PEERS:
        program = [os.environ["PEERS_PYTHON"], str(ROOT / "benchmarks" / "peers.py")]
    else:
        program = [sys.executable, "-m", "benchmarks.product"]
    with TemporaryDirectory() as name:
        folder = Path(name)
        split.train.to_parquet(folder / "train.parquet", index=False)
        split.test.drop(columns="price").to_parquet(folder / "test.parquet", index=False)
        (folder / "features.json").write_text(split.features.model_dump_json())
        subprocess.run([*program, contender, name], check=True, cwd=ROOT, stdout=sys.stderr)
        result = json.loads((folder / "result.json").read_text())
    return Result(np.array(result["values"]), result["seconds"])
