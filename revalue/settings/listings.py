"""Settings for crawling and repricing."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, field_validator, model_validator

from revalue.settings.strict import OneGroup, Share, Strict
from revalue.settings.training import Recipe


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
    extract: OneGroup | None = None
    value: str | None = None
    times: float = Field(default=1, gt=0)
    unit: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, given: object) -> object:
        return {"css": given} if isinstance(given, str) else given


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
    names: Path | None = None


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
