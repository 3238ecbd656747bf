"""What a user may set for one study."""

from pathlib import Path

from pydantic import Field

from revalue.neural import Schedule
from revalue.settings import Settings
from revalue.settings.strict import Strict


class Source(Strict):
    """A file, folder or glob, as the user described it."""

    files: list[Path]
    mapping: Path | None = None
    as_of: str | None = None


class Options(Strict):
    rows: int = Field(default=30_000, ge=100)
    epochs: int | None = Field(default=None, ge=1)
    batch_size: int | None = Field(default=None, ge=1)
    labels: str | None = None
    planted: float = Field(default=0.003, gt=0, le=0.2)
    photos: str = "photos"
    backbone: str = "microsoft/swin-tiny-patch4-window7-224"
    detector: str = "facebook/detr-resnet-50"
    fine_tune: bool = False

    def schedule(self, usual: Schedule, settings: Settings) -> Schedule:
        given = self.model_dump(include={"epochs", "batch_size"}, exclude_none=True)
        return Schedule(**vars(usual) | given | {"seed": settings.training.seed, "threads": settings.threads})
