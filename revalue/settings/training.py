"""Settings for the retrain and its gate."""

from typing import Literal

from pydantic import Field

from revalue.settings.strict import Share, Strict

Recipe = Literal["default", "paper"]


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
