"""A model of either asset as a folder of plain files, sealed with checksums."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from revalue.errors import RevalueError
from revalue.model.trees import Trees
from revalue.settings.strict import Strict

FORMAT = 2  # format 1 lacks only what has a default, so it loads as it is


def write_folder(folder: Path, manifest: Strict, frames: dict[str, pd.DataFrame], boosters: Iterable[Trees]) -> None:
    folder.mkdir(parents=True)
    (folder / "manifest.json").write_text(manifest.model_dump_json(), encoding="utf-8")
    for name, frame in frames.items():
        frame.to_parquet(folder / f"{name}.parquet", index=False)
    for booster in boosters:
        booster.save(folder)
    checksums = {file.name: _checksum(file) for file in sorted(folder.iterdir())}
    (folder / "checksums.json").write_text(json.dumps(checksums, indent=1))


def verified_manifest(folder: Path) -> bytes:
    try:
        checksums = json.loads((folder / "checksums.json").read_bytes())
        damaged = [name for name, checksum in checksums.items() if _checksum(folder / name) != checksum]
    except (OSError, ValueError) as error:
        raise RevalueError(f"The model in {folder} is damaged: {error}.") from error
    if damaged:
        raise RevalueError(f"{folder / damaged[0]} is damaged: it does not match its checksum.")
    manifest = (folder / "manifest.json").read_bytes()
    if (found := json.loads(manifest)["format"]) > FORMAT:
        raise RevalueError(f"The model in {folder} has format {found}; this release reads {FORMAT}. Upgrade revalue.")
    return manifest


def _checksum(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
