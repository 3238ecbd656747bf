"""A price network: fitted, asked for values, and kept as plain files."""

from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import torch
from safetensors.torch import load_model, save_model
from torch import Tensor

from revalue.lab.inputs import NAME, Inputs
from revalue.lab.layers import TEXT_SIZE, Equipment, Layers
from revalue.lab.names import Names
from revalue.lab.splits import for_stopping
from revalue.lab.study import PHOTOS, Bench
from revalue.lab.targets import Kind, Target
from revalue.neural import Schedule
from revalue.neural.loop import device, predict, train
from revalue.settings.strict import Strict

if TYPE_CHECKING:
    from revalue.lab.vision import Backbone

SCHEDULE = Schedule(epochs=120, batch_size=256, learning_rate=3e-3, weight_decay=0.05)
MIN_BATCHES = 30
# The whole backbone trains, from a head that has already learnt its frozen features.
FINE_TUNING = Schedule(epochs=5, batch_size=16, learning_rate=2e-5, patience=3)
HUBER_WIDTH = 0.05


class Design(Strict):
    inputs: Inputs
    target: Target
    equipment: Equipment = "attention"
    name_size: int = 16
    backbone: str | None = None
    fine_tuned: bool = False

    @classmethod
    def of(cls, inputs: Inputs, rows: pd.DataFrame, kind: Kind = "by name", **choices: object) -> "Design":
        return cls.checked(inputs=inputs.without(NAME), target=Target.learn(kind, Names.learn(rows), rows), **choices)

    def for_market(self, rows: pd.DataFrame, **changes: float) -> "Design":
        """The same names, with the prices of these rows."""
        target = Target.learn(self.target.kind, self.target.names, rows).model_copy(update=changes)
        return self.model_copy(update={"target": target})

    def layers(self, looks: int) -> Layers:
        inputs = self.inputs
        texts = [
            (len(self.target.names.known), self.name_size),
            *((count + 1, TEXT_SIZE) for count in inputs.texts.values()),
        ]
        return Layers(len(inputs.numbers), texts, self.equipment, len(inputs.options), looks)


@dataclass(frozen=True)
class Network:
    design: Design
    layers: Layers | None = None  # until it is trained
    backbone: "Backbone | None" = None

    def trained(self, rows: pd.DataFrame, bench: Bench, label: str) -> "Network":
        """From where it stands, so a trained network may go on to other rows."""
        size = min(SCHEDULE.batch_size, max(len(rows) // MIN_BATCHES, 16))
        network = (
            self if self.design.fine_tuned else self._train(rows, bench, replace(SCHEDULE, batch_size=size), label)
        )
        if self.backbone and bench.options.fine_tune:
            network = replace(network, design=self.design.model_copy(update={"fine_tuned": True}))
            return network._train(rows, bench, FINE_TUNING, label)
        return network

    def values(self, rows: pd.DataFrame) -> np.ndarray:
        """A car with several photos gets the mean of their values."""
        arrays, cars, photos = self._examples(rows)
        size = FINE_TUNING.batch_size if self.design.fine_tuned else SCHEDULE.batch_size
        learnt = predict(lambda *batch: self._forward(self.layers, photos, *batch), *arrays, batch_size=size)
        return self.design.target.prices(rows, np.bincount(cars, learnt) / np.bincount(cars))

    def levelled(self, rows: pd.DataFrame) -> "Network":
        """Moved to another market, in any currency, by one factor on every value."""
        centre = np.median(np.log(rows["price"] / self.values(rows))) + self.design.target.centre
        return replace(self, design=self.design.for_market(rows, centre=centre))

    @property
    def name_points(self) -> np.ndarray:
        assert self.layers
        return next(self.layers.texts.parameters()).numpy(force=True)

    def save(self, folder: Path) -> None:
        assert self.layers
        folder.mkdir(parents=True)
        (folder / "design.json").write_text(self.design.model_dump_json(), encoding="utf-8")
        save_model(self.layers, str(folder / "weights.safetensors"))

    @classmethod
    def load(cls, folder: Path) -> "Network":
        network = cls(Design.model_validate_json((folder / "design.json").read_bytes()))
        if network.design.backbone:
            from revalue.lab.vision import Backbone

            network = replace(network, backbone=Backbone(network.design.backbone, None))
        layers = network._start()
        load_model(layers, folder / "weights.safetensors")
        return replace(network, layers=layers.to(device()).eval())

    def _start(self) -> Layers:
        layers = deepcopy(self.layers) or self.design.layers(self.backbone.width if self.backbone else 0)
        if self.backbone and self.design.fine_tuned and isinstance(layers.backbone, torch.nn.Identity):
            layers.backbone = deepcopy(self.backbone.pooled)
        return layers

    def _train(self, rows: pd.DataFrame, bench: Bench, schedule: Schedule, label: str) -> "Network":
        arrays, cars, photos = self._examples(rows)

        def build() -> Layers:
            layers = self._start()
            if self.layers is None:
                layers.numbers.learn(torch.tensor(arrays[0]))
                layers.looks.learn(torch.tensor(arrays[-1]))
            return layers

        def loss(layers: Layers, wanted: Tensor, *batch: Tensor) -> Tensor:
            return torch.nn.functional.smooth_l1_loss(self._forward(layers, photos, *batch), wanted, beta=HUBER_WIDTH)

        wanted, held_out = self.design.target.of(rows)[cars], for_stopping(rows, bench.seed)[cars]
        schedule = bench.options.schedule(schedule, bench.context.settings)
        if not self.design.fine_tuned:  # steps this small gain nothing from threads, and stall on a busy machine
            schedule = replace(schedule, threads=1)
        return replace(self, layers=train(build, loss, [wanted, *arrays], held_out, schedule, label)[0])

    def _examples(self, rows: pd.DataFrame) -> tuple[list[np.ndarray], np.ndarray, list[Path]]:
        """One for each car, or for each of its photos; with each one's car, and its photo."""
        numbers, codes, options = self.design.inputs.arrays(rows)
        codes = np.column_stack([self.design.target.names.places(rows), codes])
        cars, photos = np.arange(len(rows)), []
        looks: np.ndarray = np.zeros((len(rows), 0))
        if self.backbone:
            cars, photos = np.repeat(cars, rows[PHOTOS].map(len)), [photo for own in rows[PHOTOS] for photo in own]
            looks = np.arange(len(photos)) if self.design.fine_tuned else self.backbone.features(photos)
        return [numbers[cars], codes[cars], options.astype(bool)[cars].toarray(), looks], cars, photos

    def _forward(self, layers: Layers | None, photos: list[Path], *batch: Tensor) -> Tensor:
        assert layers
        *table, looks = batch
        if self.backbone and self.design.fine_tuned:  # pixels are too large to keep, so a batch holds their places
            looks = self.backbone.pixels([photos[place] for place in looks.tolist()])
        return layers(*table, looks)
