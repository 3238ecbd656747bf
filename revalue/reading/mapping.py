"""A mapping says which of a file's columns hold which fields, and in what units."""

import codecs
import re
from operator import not_
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from revalue.fields import BATTERY, MARKET, VEHICLE
from revalue.reading.text import header_key
from revalue.reading.units import UNITS
from revalue.settings.strict import OneGroup, Strict

Amount = Literal["price", "new_price", "mileage_km", "contract_rv"]  # whose units are checked


class Source(Strict):
    columns: tuple[str, ...] = Field(default=(), alias="from")  # several are summed, or joined if they are text
    join: str = " "
    first: bool = False  # take the first of them that can be read instead
    value: str | float | None = None
    file_name: bool = False
    extract: OneGroup | None = None
    times: float = Field(default=1, gt=0)
    unit: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _short_forms(cls, given: object) -> object:
        given = {"from": given} if isinstance(given, str | list) else given
        if isinstance(given, dict) and isinstance(given.get("from"), str):
            return given | {"from": [given["from"]]}
        return given

    @field_validator("unit")
    @classmethod
    def _any_case(cls, unit: str | None) -> str | None:
        return unit and unit.lower()

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if bool(self.columns) + (self.value is not None) + self.file_name != 1:
            raise ValueError("give exactly one of from, value and file_name")
        return self


class Features(Strict):
    """Columns beyond the named fields that the model may learn from."""

    numeric: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return self.numeric + self.categorical

    @model_validator(mode="after")
    def _new_names(self) -> Self:
        keys = [header_key(name) for name in (*VEHICLE, *self.names)]
        for name in self.names:
            if keys.count(header_key(name)) > 1 or name.startswith("_"):
                raise ValueError(f"'{name}' is a named field, is listed twice or starts with _; remove or rename it")
        return self


def _known_encoding(encoding: str) -> str:
    try:
        b"a".decode(encoding, "ignore")
    except LookupError as error:
        raise ValueError(f"'{encoding}' is no text encoding; try cp1252, gb18030 or utf-16") from error
    return codecs.lookup(encoding).name


Encoding = Annotated[str, AfterValidator(_known_encoding)]


class Catalogue(Strict):
    """A file of new prices, and how to read it."""

    file: Path
    decimal: Literal[".", ","] | None = None
    encoding: Encoding = "utf-8-sig"
    sheet: str | None = None
    columns: dict[str, Source] = {}

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, given: object) -> object:
        return {"file": given} if isinstance(given, str) else given

    @field_validator("file")
    @classmethod
    def _beside_the_mapping(cls, file: Path, info: ValidationInfo) -> Path:
        """Otherwise a mapping that someone sent in could have any file on this machine read."""
        if not info.context or file.is_absolute() or ".." in file.parts:
            raise ValueError("name a file in the mapping file's own folder, or below it")
        return info.context["folder"] / file


class Mapping(Strict):
    currency: str | None = None
    basis: Literal["asking", "auction", "retail"] | None = None
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    encoding: Encoding = "utf-8-sig"
    sheet: str | None = None
    columns: dict[str, Source] = {}
    features: Features = Features()
    # Left out of what models and tables keep of a mapping, which a retrain's fingerprint hashes.
    trust_units: tuple[Amount, ...] = Field(default=(), exclude_if=not_)
    catalogue: Catalogue | None = Field(default=None, exclude=True)

    @field_validator("currency")
    @classmethod
    def _upper(cls, currency: str | None) -> str | None:
        if currency is not None and not re.fullmatch("[A-Za-z]{3}", currency):
            raise ValueError('give its code of three letters, as in "EUR"')
        return currency and currency.upper()

    @model_validator(mode="after")
    def _known_targets(self) -> Self:
        fields = MARKET | BATTERY | VEHICLE
        for name, source in self.columns.items():
            if name not in fields and name not in self.features.names:
                raise ValueError(f"columns.{name} is not a field; correct it, or list it under [features]")
            units = UNITS.get(fields[name].unit, {}) if name in fields else {}
            if source.unit and source.unit not in units:
                cure = f"use one of {', '.join(units)}" if units else "use times instead"
                raise ValueError(f"columns.{name}.unit: '{source.unit}' is not a unit of {name}; {cure}")
        if self.catalogue:
            Mapping(columns=self.catalogue.columns)
        price = self.columns.get("price")
        price_headers = {header_key(header) for header in price.columns} if price else set()
        for name in self.features.names:
            if header_key(name) in price_headers:
                raise ValueError(f"features: '{name}' is the price itself; remove it")
        return self
