"""What a used vehicle is worth today and at the end of a lease: `revalue.load(home).value(frame)`."""

import os
from importlib import import_module
from typing import Any

from revalue.errors import InputError, RevalueError

# OpenMP's waiting threads spin by default, which slows a fit twenty-fold whenever another job shares the cores.
os.environ.setdefault("GOMP_SPINCOUNT", "2000")

__all__ = ["InputError", "RevalueError", "load"]


def __getattr__(name: str) -> Any:
    # On demand, so that the command line starts without pandas.
    if name == "load":
        return import_module("revalue.api").load
    raise AttributeError(f"module 'revalue' has no attribute '{name}'")
