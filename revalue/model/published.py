"""A whole model, and its folder of plain files."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from revalue.model.backbone import Backbone, Table
from revalue.model.catalogue import Catalogue
from revalue.model.embedding import Embedding
from revalue.model.folders import FORMAT, verified_manifest, write_folder
from revalue.model.outlook import Outlook
from revalue.model.pricer import Pricer
from revalue.model.ranges import Ranges
from revalue.model.schema import Schema
from revalue.model.series import Series
from revalue.model.trees import EVERY_CORE, LEARNERS
from revalue.settings.strict import Strict
from revalue.settings.training import Recipe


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
        manifest = Manifest(
            version=self.version,
            recipe=pricer.recipe,
            learners=list(pricer.trees),
            columns=pricer.schema,
            tails={name: backbone.tails for name, backbone in backbones.items()},
            outlook=pricer.outlook,
            ranges=self.ranges,
        )
        frames = {
            **{name: _as_frame(backbone) for name, backbone in backbones.items()},
            "catalogue": pricer.catalogue.table,
            "embedding": pricer.embedding.points,
            "series": pricer.series.table,
            "comparables": self.comparables,
        }
        write_folder(folder, manifest, frames, pricer.trees.values())

    @classmethod
    def load(cls, folder: Path, threads: int = EVERY_CORE) -> "Model":
        manifest = Manifest.model_validate_json(verified_manifest(folder))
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
            {name: LEARNERS[name].load(folder, threads) for name in manifest.learners},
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
