"""A whole model, and its folder of plain files."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from revalue.errors import RevalueError
from revalue.model.backbone import Backbone, Table
from revalue.model.catalogue import Catalogue
from revalue.model.embedding import Embedding
from revalue.model.outlook import Outlook
from revalue.model.pricer import Pricer
from revalue.model.ranges import Ranges
from revalue.model.schema import Schema
from revalue.model.series import Series
from revalue.model.trees import LEARNERS
from revalue.settings.strict import Strict
from revalue.settings.training import Recipe

FORMAT = 2  # format 1 lacks only what has a default, so it loads as it is


class Manifest(Strict):
    format: int = FORMAT
    version: str
    recipe: Recipe
    learners: list[str]
    columns: Schema
    tails: dict[str, dict[str, tuple[float, float]]]
    outlook: Outlook
    ranges: Ranges


@dataclass(frozen=True)
class Model:
    version: str
    pricer: Pricer
    ranges: Ranges
    comparables: pd.DataFrame  # recent real sales; `_model` is their row among the catalogue's models

    def save(self, folder: Path) -> None:
        pricer = self.pricer
        backbones = {"backbone": pricer.backbone, "generalist": pricer.generalist}
        folder.mkdir(parents=True)
        manifest = Manifest(
            version=self.version,
            recipe=pricer.recipe,
            learners=list(pricer.trees),
            columns=pricer.schema,
            tails={name: backbone.tails for name, backbone in backbones.items()},
            outlook=pricer.outlook,
            ranges=self.ranges,
        )
        (folder / "manifest.json").write_text(manifest.model_dump_json(), encoding="utf-8")
        frames = {
            **{name: _as_frame(backbone) for name, backbone in backbones.items()},
            "catalogue": pricer.catalogue.table,
            "embedding": pricer.embedding.points,
            "series": pricer.series.table,
            "comparables": self.comparables,
        }
        for name, frame in frames.items():
            frame.to_parquet(folder / f"{name}.parquet", index=False)
        for trees in pricer.trees.values():
            trees.save(folder)
        seal(folder)

    @classmethod
    def load(cls, folder: Path) -> "Model":
        verify(folder)
        manifest = Manifest.model_validate_json((folder / "manifest.json").read_bytes())
        schema = manifest.columns

        def frame(name: str) -> pd.DataFrame:
            return pd.read_parquet(folder / f"{name}.parquet")

        def backbone(name: str) -> Backbone:
            return Backbone(_as_tables(frame(name)), schema.directions, manifest.tails[name])

        pricer = Pricer(
            manifest.recipe,
            Series(schema, frame("series")),
            backbone("backbone"),
            backbone("generalist"),
            Embedding(Catalogue(schema, frame("catalogue")), frame("embedding")),
            {name: LEARNERS[name].load(folder) for name in manifest.learners},
            manifest.outlook,
        )
        return cls(manifest.version, pricer, manifest.ranges, frame("comparables"))


def _as_frame(backbone: Backbone) -> pd.DataFrame:
    return pd.DataFrame(vars(table) | {"values": table.values.ravel()} for table in backbone.tables)


def _as_tables(frame: pd.DataFrame) -> list[Table]:
    return [
        Table(
            row.part,
            tuple(row.keys),
            row.variable if pd.notna(row.variable) else None,
            row.knots,
            row.groups,
            np.reshape(row.values, (-1, len(row.knots))),
        )
        for row in frame.itertuples()
    ]


def seal(folder: Path) -> None:
    checksums = {file.name: _checksum(file) for file in sorted(folder.iterdir())}
    (folder / "checksums.json").write_text(json.dumps(checksums, indent=1))


def verify(folder: Path) -> None:
    try:
        checksums = json.loads((folder / "checksums.json").read_bytes())
        damaged = [name for name, checksum in checksums.items() if _checksum(folder / name) != checksum]
    except (OSError, ValueError) as error:
        raise RevalueError(f"The model in {folder} is damaged: {error}.") from error
    if damaged:
        raise RevalueError(f"{folder / damaged[0]} is damaged: it does not match its checksum.")
    if (found := json.loads((folder / "manifest.json").read_bytes())["format"]) > FORMAT:
        raise RevalueError(f"The model in {folder} has format {found}; this release reads {FORMAT}. Upgrade revalue.")


def _checksum(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
