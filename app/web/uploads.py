"""What an uploaded file may hold, and how its columns will be read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
import tomlkit

from revalue.fields import FIELDS, MARKET, NEEDED_TO_TRAIN, NEEDED_TO_VALUE, TRAINING_NEEDS, Asset, Field
from revalue.reading.mapping import Mapping, Source
from revalue.reading.rows import all_fields, read_rows
from revalue.reading.text import header_key
from revalue.reading.units import UNITS

SAMPLES = 3
MULTIPLES = {"1000": "thousands", "10000": "ten thousands"}


@dataclass(frozen=True)
class Kind:
    title: str
    hint: str
    page: str
    needs: Sequence[tuple[str, ...]]
    loads: tuple[str, ...] = ()  # the command that stores it; none if it is to be valued
    asset: Asset = "vehicle"

    @property
    def fields(self) -> dict[str, Field]:
        return MARKET if "--market" in self.loads else FIELDS[self.asset]


KINDS = {
    "values": Kind("Cars to value", "What each is worth today", "/files", NEEDED_TO_VALUE),
    "forecasts": Kind("Cars to forecast", "What each is worth at the end of its term", "/files", ()),
    "book": Kind(
        "A lease book",
        "Expected gain and tail loss. Needs contract_rv, and end_date or term_months",
        "/files",
        [("contract_rv",), ("end_date", "term_months")],
    ),
    "packs": Kind(
        "Packs to price",
        "One retired pack a row",
        "/batteries",
        [("health",), ("capacity_kwh", "battery_type")],
        (),
        "battery",
    ),
    "sales": Kind(
        "Vehicle sales",
        "A date, a price, a mileage and an age in each row",
        "/data",
        [need for need in NEEDED_TO_TRAIN if need != ("date",)],
        ("ingest",),
    ),
    "pack-sales": Kind(
        "Battery sales",
        "A price, a capacity and a health in each row",
        "/data",
        TRAINING_NEEDS["battery"],
        ("ingest", "--asset=battery"),
        "battery",
    ),
    "series": Kind("Market series", "Fuel or metal prices, say, by month", "/data", (), ("ingest", "--market")),
}


def kinds_on(page: str) -> dict[str, Kind]:
    return {name: kind for name, kind in KINDS.items() if kind.page == page}


@dataclass(frozen=True)
class Column:
    header: str
    samples: list[str]
    read_as: dict[str, list[Any]]  # by field, what the samples became
    unreadable: int
    source: Source

    @property
    def field(self) -> str:
        return next(iter(self.read_as), "")

    @property
    def is_simple(self) -> bool:
        """Whether a field and a unit say all that the mapping does with it."""
        source = self.source
        plain = len(source.columns) == 1 and not source.extract and len(self.read_as) <= 1
        return plain and (source.times == 1 or (not source.unit and f"{source.times:g}" in MULTIPLES))

    @property
    def unit(self) -> str:
        return self.source.unit or (f"{self.source.times:g}" if self.source.times != 1 else "")


@dataclass(frozen=True)
class Preview:
    mapping: Mapping
    fields: dict[str, Field]
    columns: list[Column]
    rows: int
    missing: list[str]

    @classmethod
    def of(cls, cells: pd.DataFrame, name: str, mapping: Mapping, kind: Kind, known: Mapping) -> "Preview":
        """`known` is what the workspace's files have declared."""
        features = mapping.features if kind.loads and mapping.features.names else known.features
        full = mapping.model_copy(update={"features": features, "currency": mapping.currency or known.currency})
        reading = read_rows(cells, full, name, kind.fields)
        sources = {field: mapping.columns.get(field) or Source.model_validate(field) for field in reading.rows}
        columns = []
        for place, header in enumerate(map(str, cells.columns)):
            own = [field for field, source in sources.items() if header_key(header) in map(header_key, source.columns)]
            texts = cells.iloc[:, place].astype("str").dropna()
            texts = texts[texts.str.strip() != ""].drop_duplicates().head(SAMPLES)
            read_as = {field: reading.rows.loc[texts.index, field].tolist() for field in own}
            unreadable = max((len(reading.unreadable.get(field, ())) for field in own), default=0)
            source = sources[own[0]] if own else Source.model_validate(header)
            columns.append(Column(header, texts.tolist(), read_as, unreadable, source))
        missing = [" or ".join(need) for need in kind.needs if not set(need) & set(reading.rows)]
        return cls(mapping, all_fields(full, kind.fields), columns, len(cells), missing)

    def units(self, column: Column) -> dict[str, str]:
        field = self.fields.get(column.field)
        if field is None or field.kind != "number":
            return {}
        others = {factor: unit for unit, factor in reversed(UNITS.get(field.unit, {}).items()) if factor != 1}
        choices = {"": "as written", **{unit: unit for unit in sorted(others.values())}, **MULTIPLES}
        return choices | {column.unit: choices.get(column.unit, column.unit)}

    def edited(self, sent: Callable[[str], str]) -> Mapping:
        """The mapping with the choices made in the preview's form."""
        given = self.mapping.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        columns = given.setdefault("columns", {})
        added: dict[str, object] = {}  # last, so that two columns can swap fields
        for place, column in enumerate(self.columns):
            field, unit = sent(f"field-{place}"), sent(f"unit-{place}")
            if column.is_simple and (field, unit) != (column.field, column.unit):
                columns.pop(column.field, None)
                scale = {"times": int(unit)} if unit in MULTIPLES else {"unit": unit} if unit else {}
                added |= {field: {"from": column.header} | (scale if field == column.field else {})} if field else {}
        columns |= added
        return Mapping.checked(**given | {name: sent(name) or given.get(name) for name in ("currency", "basis")})


def as_toml(mapping: Mapping) -> str:
    return tomlkit.dumps(mapping.model_dump(mode="json", by_alias=True, exclude_defaults=True))


def safe_name(name: str) -> str:
    """A browser sends whatever name it likes."""
    name = "".join(filter(str.isprintable, name.replace("\\", "/").rpartition("/")[2])).lstrip("-. ")
    return name.encode()[-150:].decode(errors="ignore").lstrip("-. ") or "upload"
