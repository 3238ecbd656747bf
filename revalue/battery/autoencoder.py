"""The bidirectional denoising autoencoder (BDAE). It needs the `neural` extra."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from revalue.battery.encoder import Encoder, Layer
from revalue.neural import Schedule
from revalue.neural.loop import Network, train
from revalue.settings.battery import Battery

PATIENCE = 15


def dense(widths: Sequence[int]) -> nn.Sequential:
    return nn.Sequential(*(part for pair in pairwise(widths) for part in (nn.Linear(*pair), nn.ELU())))


class Autoencoder(nn.Module):
    """One stream reads the factors in order and the other reversed. With one stream, it is a plain denoiser."""

    def __init__(self, inputs: int, layers: Sequence[int], noise: float, streams: int = 2) -> None:
        super().__init__()
        self.noise = noise
        self.streams = nn.ModuleList(dense([inputs, *layers]) for _ in range(streams))
        self.blend = nn.Parameter(torch.full((streams,), 1 / streams))
        self.decoder = dense([*reversed(layers), inputs])

    def code(self, rows: Tensor) -> Tensor:
        views = zip(self.streams, (rows, rows.flip(1)), strict=False)
        return torch.stack([stream(view) for stream, view in views], dim=-1) @ self.blend

    def forward(self, rows: Tensor) -> Tensor:
        return self.decoder(self.code(rows + self.noise * torch.randn_like(rows) if self.training else rows))

    def encoder(self) -> Encoder:
        streams = [
            [
                Layer(weights=part.weight.tolist(), bias=part.bias.tolist())
                for part in stream.children()
                if isinstance(part, nn.Linear)
            ]
            for stream in self.streams
        ]
        return Encoder(streams=streams, blend=self.blend.tolist())


def schedule_of(plan: Battery, seed: int, threads: int = 1) -> Schedule:
    patience = None if plan.recipe == "paper" else PATIENCE
    return Schedule(plan.epochs, plan.batch_size, plan.learning_rate, patience=patience, seed=seed, threads=threads)


def learn_to_rebuild(
    build: Callable[[], Network], rows: np.ndarray, held_out: np.ndarray, schedule: Schedule, label: str
) -> Network:
    def loss(network: nn.Module, batch: Tensor) -> Tensor:
        return nn.functional.mse_loss(network(batch), batch)

    return train(build, loss, [rows], held_out, schedule, label)[0]


def learn_encoder(rows: np.ndarray, held_out: np.ndarray, plan: Battery, seed: int) -> Encoder:
    """On one thread: the network is too small to gain from more."""
    network = learn_to_rebuild(
        lambda: Autoencoder(rows.shape[1], plan.layers, plan.noise), rows, held_out, schedule_of(plan, seed), "BDAE"
    )
    return network.encoder().scaled_to(rows)
