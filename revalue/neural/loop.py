"""The one training loop: seeded, stopped early, with a progress bar, on a GPU where there is one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from math import inf, isfinite
from threading import RLock
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from revalue.errors import RevalueError
from revalue.neural import Schedule

Network = TypeVar("Network", bound=nn.Module)
Loss = Callable[..., Tensor]  # of the network and one batch of each array: the mean over that batch
SCORED_AT_ONCE = 1024
_SEEDED = RLock()  # PyTorch has one random state for all threads


def device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def train(
    build: Callable[[], Network],
    loss: Loss,
    arrays: Sequence[np.ndarray],
    held_out: np.ndarray,
    schedule: Schedule,
    label: str,
) -> tuple[Network, list[float]]:
    """The network at its best epoch, and each epoch's loss on the rows that `held_out` marks.

    Those rows never train. Where it marks none, the training rows are scored in their place.
    """
    learning = _tensors([array[~held_out] for array in arrays])
    judging = _tensors([array[held_out] for array in arrays]) if held_out.any() else learning
    with _seeded(schedule), tqdm(range(schedule.epochs), label, unit="epoch", leave=False, disable=None) as epochs:
        network = build().to(device())
        weights = [weight for weight in network.parameters() if weight.requires_grad]
        optimiser = torch.optim.AdamW(weights, schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True)
        curve: list[float] = []
        best, lowest, waited = None, inf, 0
        for _ in epochs:
            network.train()
            order = torch.randperm(len(learning[0]))
            for batch in _batches([tensor[order] for tensor in learning], schedule.batch_size):
                optimiser.zero_grad()
                loss(network, *batch).backward()
                optimiser.step()
            curve.append(_mean_loss(network, loss, judging, 4 * schedule.batch_size))
            epochs.set_postfix(loss=curve[-1], refresh=False)
            waited = 0 if curve[-1] < lowest else waited + 1
            if not waited:
                best, lowest = deepcopy(network.state_dict()), curve[-1]
            elif waited == schedule.patience or not isfinite(curve[-1]):
                break
            elif schedule.patience and waited % max(schedule.patience // 3, 1) == 0:
                optimiser.param_groups[0]["lr"] /= 2
    if best is None:
        raise RevalueError(f"{label} did not train: its loss is not a number. Lower the learning rate.")
    network.load_state_dict(best)
    return network.eval(), curve


def predict(forward: Callable[..., Tensor], *arrays: np.ndarray, batch_size: int = SCORED_AT_ONCE) -> np.ndarray:
    """`forward` is a trained network, or one of its methods."""
    with torch.inference_mode():
        outputs = [forward(*batch).cpu() for batch in _batches(_tensors(arrays), batch_size)]
    return torch.cat(outputs).numpy().astype(float)


@contextmanager
def _seeded(schedule: Schedule) -> Iterator[None]:
    with _SEEDED:
        before = torch.get_num_threads()
        torch.set_num_threads(schedule.threads)
        torch.manual_seed(schedule.seed)
        try:
            yield
        finally:
            torch.set_num_threads(before)


def _tensors(arrays: Sequence[np.ndarray]) -> list[Tensor]:
    return [torch.tensor(array, dtype=torch.float32 if array.dtype.kind == "f" else None) for array in arrays]


def _batches(tensors: list[Tensor], size: int) -> Iterator[list[Tensor]]:
    place = device()
    for batch in zip(*(tensor.split(size) for tensor in tensors), strict=True):
        yield [tensor.to(place) for tensor in batch]


def _mean_loss(network: nn.Module, loss: Loss, tensors: list[Tensor], batch_size: int) -> float:
    network.eval()
    with torch.no_grad():
        sums = [float(loss(network, *batch)) * len(batch[0]) for batch in _batches(tensors, batch_size)]
    return sum(sums) / len(tensors[0])
