"""The base of every typed file: an unknown key is an error, and the message names it."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from revalue.errors import InputError


def _one_group(pattern: re.Pattern[str]) -> re.Pattern[str]:
    if pattern.groups != 1:
        raise ValueError("needs exactly one (group)")
    return pattern


Share = Annotated[float, Field(ge=0, le=1)]
OneGroup = Annotated[re.Pattern[str], AfterValidator(_one_group)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def from_toml(cls, path: Path) -> Self:
        try:
            return cls.model_validate(
                tomllib.loads(path.read_text(encoding="utf-8-sig")), context={"folder": path.parent}
            )
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}.") from error
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise InputError(f"{path} is not valid UTF-8 TOML: {error}") from error
        except ValidationError as error:
            raise InputError(f"{path}: {describe(error)}") from error

    @classmethod
    def checked(cls, **given: object) -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise InputError(describe(error)) from error


def describe(error: ValidationError) -> str:
    faults = []
    for fault in error.errors():
        key = ".".join(map(str, fault["loc"]))
        unknown = fault["type"] == "extra_forbidden"
        why = "unknown key; correct or remove it" if unknown else fault["msg"].removeprefix("Value error, ")
        faults.append(f"{key}: {why}" if key else why)
    return "; ".join(faults)
