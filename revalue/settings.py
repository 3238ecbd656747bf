"""Typed settings, read from the workspace's revalue.toml. An unknown key is an error."""

import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from revalue.errors import InputError

Share = Annotated[float, Field(ge=0, le=1)]
Recipe = Literal["default", "paper"]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def from_toml(cls, path: Path) -> Self:
        try:
            return cls.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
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


class Ingest(Strict):
    max_rejected_share: Share = 0.25


class Scope(Strict):
    # Whole cells of `usage`, `body` or `segment`: a rental car or a "small truck" segment stays in.
    commercial: tuple[str, ...] = ("taxi", "truck", "lorry", "bus", "commercial", "出租车", "营运", "货车")
    max_ratio: float = Field(default=1.0, gt=0)
    max_km_per_year: float = Field(default=200_000, gt=0)


class Training(Strict):
    recipe: Recipe = "default"
    seed: int = Field(default=0, ge=0, lt=2**31)
    false_flag_share: float = Field(default=0.002, gt=0, le=0.05)
    sample_rows: int = Field(default=200_000, ge=1000)
    paper_trees: int = Field(default=4500, ge=1)


class Gate(Strict):
    max_median_error: Share = 0.25
    max_error_rise: float = Field(default=0.5, ge=0)
    max_worse_than_live: float = Field(default=0.05, ge=0)
    max_type_shift: Share = 0.15
    max_models_lost: Share = 0.1
    max_coverage_gap: Share = 0.1
    min_yearly_depreciation: float = 0.0
    max_yearly_depreciation: Share = 0.4
    alert_market_move: Share = 0.05
    hold_market_move: Share = 0.15
    max_price_factor: float = Field(default=1.65, gt=1)
    max_scatter_factor: float = Field(default=1.75, gt=1)


class Move(Strict):
    """A change, reached in a straight line by each month in `path`, and held after the last."""

    path: dict[Annotated[int, Field(ge=0)], Annotated[float, Field(gt=-1, le=10)]] = Field(min_length=1)
    series: str = "index"
    where: dict[str, str] = {}


class Scenario(Strict):
    moves: tuple[Move, ...] = ()


BUILT_IN_SCENARIOS = {
    "base": Scenario(),
    "downside": Scenario(moves=(Move(path={12: -0.10}),)),
    "upside": Scenario(moves=(Move(path={12: 0.10}),)),
}


class Publish(Strict):
    export_dir: Path | None = None


class Crawling(Strict):
    contact: str = Field(default="", pattern="^[ -~]*$")  # goes into the user agent, so that a site can reach you
    delay_seconds: float = Field(default=2, ge=0)
    retries: int = Field(default=3, ge=0)
    backoff_seconds: float = Field(default=2, ge=0)
    max_wait_seconds: float = Field(default=600, gt=0)
    page_seconds: float = Field(default=30, gt=0)
    script_seconds: float = Field(default=10, gt=0)
    max_page_mb: float = Field(default=10, gt=0)
    max_pages: int = Field(default=200_000, ge=1)
    chromium: Path | None = None
    chromedriver: Path | None = None


class Selector(Strict):
    """Where a page holds one value. Of the elements that `css` finds, the first that gives any."""

    css: str = ""  # empty: the card itself
    attribute: str | None = None
    extract: re.Pattern[str] | None = None
    value: str | None = None
    times: float = Field(default=1, gt=0)
    unit: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, given: object) -> object:
        return {"css": given} if isinstance(given, str) else given

    @field_validator("extract")
    @classmethod
    def _one_group(cls, extract: re.Pattern[str] | None) -> re.Pattern[str] | None:
        if extract and extract.groups != 1:
            raise ValueError("needs exactly one (group)")
        return extract


class Site(Strict):
    """A listing site. What is left out comes from its `kind`."""

    kind: Literal["css", "che168", "autoscout24", "autovit", "otomoto", "schema.org"] | None = None
    urls: tuple[str, ...] = ()  # searches; one with {low} and {high} can be split
    bands: tuple[int, ...] = ()
    cap: int | None = Field(default=None, ge=1)
    group_url: str | None = None
    detail_url: str | None = None
    detail_pages: bool = False
    hosts: tuple[Annotated[str, Field(pattern=r"^[\w.-]+(:\d+)?$")], ...] = ()
    browser: Literal["auto", "always", "never"] = "auto"
    encoding: str | None = None
    currency: str | None = None
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    card: str = ""
    empty: str = ""
    refusal: str = ""
    next: Selector = Selector(css="[rel~=next][href]")
    total: Selector | None = None
    fields: dict[str, Selector] = {}
    details: dict[str, Selector] = {}
    features: dict[Literal["numeric", "categorical"], tuple[str, ...]] = {}


class Listings(Strict):
    max_row_fall: Share = 0.5
    max_price_move: float = Field(default=0.15, gt=0)
    feed_retrain: bool = False


class Repricing(Strict):
    model: Literal["default", "gbrt"] = "default"
    cleaning: Recipe = "default"
    features: Recipe = "default"
    flag_above: float = Field(default=0.10, gt=0, lt=1)
    drop_above: float = Field(default=0.15, gt=0, lt=1)
    stale_days: int = Field(default=30, ge=0)
    history_days: int = Field(default=180, ge=0)
    bands: tuple[Annotated[float, Field(ge=0)], ...] = ()

    @field_validator("bands")
    @classmethod
    def _edges(cls, bands: tuple[float, ...]) -> tuple[float, ...]:
        if len(bands) == 1 or list(bands) != sorted(set(bands)):
            raise ValueError("give two or more prices, rising")
        return bands


class Settings(Strict):
    threads: int = Field(default_factory=lambda: min(os.cpu_count() or 1, 8), ge=1)
    ingest: Ingest = Ingest()
    scope: Scope = Scope()
    training: Training = Training()
    gate: Gate = Gate()
    publish: Publish = Publish()
    crawl: Crawling = Crawling()
    sources: dict[str, Site] = {}
    listings: Listings = Listings()
    reprice: Repricing = Repricing()
    scenarios: dict[str, Scenario] = {}

    @property
    def all_scenarios(self) -> dict[str, Scenario]:
        return BUILT_IN_SCENARIOS | self.scenarios

    def scenario(self, name: str) -> Scenario:
        if name not in self.all_scenarios:
            known = ", ".join(self.all_scenarios)
            raise InputError(f"Unknown scenario '{name}'. Use one of {known}, or add it to revalue.toml.")
        return self.all_scenarios[name]
