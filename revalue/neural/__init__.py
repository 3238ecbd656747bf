"""What every PyTorch network here shares. This file loads without the `neural` extra; the others need it."""

from dataclasses import dataclass
from importlib.util import find_spec

from revalue.errors import InputError


@dataclass(frozen=True)
class Schedule:
    epochs: int = 100
    batch_size: int = 256
    learning_rate: float = 1e-3
    weight_decay: float = 0
    patience: int | None = 9  # epochs with no gain before stopping; None runs them all, at one learning rate
    seed: int = 0
    threads: int = 1


def available(library: str = "torch") -> bool:
    return find_spec(library) is not None


def require(job: str, *libraries: str) -> None:
    """Call it before importing a module that needs PyTorch, or these other libraries of the extra."""
    if missing := [library for library in ("torch", *libraries) if not available(library)]:
        raise InputError(
            f"{job} needs {' and '.join(missing)}. Install the neural extra: pip install 'revalue[neural]'"
        )
