"""Settings for the battery model."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field

from revalue.settings.strict import Strict
from revalue.settings.training import Recipe

EVERY_ROW = 10**9
PAPER = {
    "epochs": 2000,
    "batch_size": 32,
    "learning_rate": 1e-4,
    "iterations": 20,
    "folds": 10,
    "search_rows": EVERY_ROW,
    "sample_rows": EVERY_ROW,
}


def _ordered(ends: tuple[float, float]) -> tuple[float, float]:
    if not 0 < ends[0] < ends[1]:
        raise ValueError("give two numbers above zero, the smaller first")
    return ends


Bounds = Annotated[tuple[float, float], AfterValidator(_ordered)]
Width = Annotated[int, Field(ge=1, le=1000)]


class Battery(Strict):
    recipe: Recipe = Field(
        default="default", description="paper: the paper's slow settings, for each key left at its default"
    )
    min_correlation: float = Field(
        default=0.1, ge=0, lt=1, description="Spearman screening drops factors weaker than this"
    )
    layers: tuple[Width, ...] = Field(
        default=(10, 8, 6), min_length=1, description="The encoder's widths; the last is the code"
    )
    noise: float = Field(
        default=0.05, ge=0, le=1, description="The deviation of the autoencoder's noise, on factors in 0 to 1"
    )
    epochs: int = Field(default=200, ge=1, description="The most passes that the autoencoder makes over the packs")
    batch_size: int = Field(default=256, ge=1, description="Packs in each step of the autoencoder")
    learning_rate: float = Field(default=0.01, gt=0, le=1, description="The autoencoder's first learning rate")
    wolves: int = Field(default=6, ge=3, description="The size of the grey wolf optimiser's pack")
    iterations: int = Field(default=8, ge=1, description="Moves of the wolves")
    folds: int = Field(default=3, ge=2, le=20, description="Cross-validation folds that score each wolf")
    c_range: Bounds = Field(default=(0.1, 100), description="Where the wolves look for the SVR's penalty, C")
    sigma_range: Bounds = Field(default=(0.1, 10), description="Where the wolves look for the kernel's width, sigma")
    search_rows: int = Field(default=1500, ge=100, description="The most packs that the search uses")
    sample_rows: int = Field(
        default=8000, ge=100, description="The most packs that any contender but the trees learns from"
    )
    yearly_fade: float = Field(
        default=0.02, ge=0, le=0.2, description="For salvage values: the health that a pack loses a year"
    )

    @property
    def in_force(self) -> Self:
        if self.recipe != "paper":
            return self
        return self.model_copy(update=PAPER | self.model_dump(exclude_defaults=True))
