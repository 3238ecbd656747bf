"""Market scenarios for forecasts."""

from typing import Annotated

from pydantic import Field

from revalue.settings.strict import Strict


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
