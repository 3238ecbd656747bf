"""One file a study. Each declares a `STUDY`, and its file's name is the study's."""

from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING

from revalue.errors import InputError
from revalue.neural import require

if TYPE_CHECKING:
    from revalue.lab.study import Study

NAMES = [module.name for module in iter_modules(__path__)]


def load(name: str) -> "Study":
    if name not in NAMES:
        raise InputError(f"There is no study '{name}'. Give one of {', '.join(NAMES)}.")
    try:
        return import_module(f"{__name__}.{name}").STUDY
    except ModuleNotFoundError as error:
        require(f"The {name} study", str(error.name).partition(".")[0])
        raise
