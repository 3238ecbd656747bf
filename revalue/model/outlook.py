"""The market index, and how it is carried forward."""

import numpy as np
import pandas as pd

from revalue.months import label
from revalue.settings.strict import Strict

# Priors, in log price a month. A short history leaves them nearly as they are: no drift, no season.
STEP_SD = 0.012
STEP_PRIOR_MONTHS = 12
DRIFT_SD = 0.02 / 12
SEASON_SD = 0.01
ELASTICITY_SD = 0.3
MODEL_STEP_SD = 0.008  # how far one vehicle model wanders from its market
SALE_SD = 0.08
MIN_SEASON_MONTHS = 24
MIN_SERIES_MONTHS = 36
MAX_STEP = 0.15


class Outlook(Strict):
    months: list[int]
    sales: list[int]
    index: list[float]  # the log price of the same kind of car at the same age and mileage; 0 in the first month
    vintage: float  # a month: the part of ageing that the model books to model year and trim
    drift: float
    drift_sd: float
    step_sd: float
    season: list[float]  # the weights of two yearly harmonics
    elasticities: dict[str, float]  # of price to each series with enough history

    @classmethod
    def learn(
        cls,
        months: np.ndarray,
        sales: np.ndarray,
        index: np.ndarray,
        vintage: float,
        series: dict[str, np.ndarray],
        segment_elasticities: dict[str, float],
    ) -> "Outlook":
        """One Bayesian regression of the index's monthly changes on drift, season and the series' changes."""
        known = {name: logs[months - months[0]] for name, logs in series.items()}
        known = {name: logs for name, logs in known.items() if np.isfinite(logs).sum() >= MIN_SERIES_MONTHS}
        seasons = _harmonics(months) * (len(months) >= MIN_SEASON_MONTHS)
        causes = np.nan_to_num(np.diff(np.column_stack([months, seasons, *known.values()]), axis=0))
        prior = np.diag(np.r_[DRIFT_SD, [SEASON_SD] * 4, [ELASTICITY_SD] * len(known)] ** -2.0)
        changes, gaps = np.clip(np.diff(index), -MAX_STEP, MAX_STEP), np.diff(months)
        sampling = SALE_SD**2 * (1 / sales[1:] + 1 / sales[:-1])
        step_variance, surprise = STEP_SD**2, np.zeros(len(changes))
        for _ in range(4):
            # A shock is weighted down as evidence of a trend, but counts in full toward uncertainty.
            variance = step_variance * gaps + sampling
            weights = 5 / (4 * variance + surprise**2)
            covariance = np.linalg.inv(prior + causes.T @ (weights[:, None] * causes))
            fitted = covariance @ causes.T @ (weights * changes)
            surprise = changes - causes @ fitted
            unforeseen = changes - causes[:, :5] @ fitted[:5]  # nobody knows a series' future
            excess = max(float(np.sum((unforeseen**2 - sampling) / gaps)), 0)
            step_variance = (STEP_PRIOR_MONTHS * STEP_SD**2 + excess) / (STEP_PRIOR_MONTHS + len(changes))
        return cls(
            months=months.tolist(),
            sales=sales.tolist(),
            index=(index - index[0]).tolist(),
            vintage=vintage,
            drift=fitted[0],
            drift_sd=np.sqrt(covariance[0, 0]),
            step_sd=np.sqrt(step_variance),
            season=fitted[1:5].tolist(),
            elasticities=segment_elasticities | dict(zip(known, fitted[5:].tolist(), strict=True)),
        )

    def ahead(self, months: np.ndarray) -> np.ndarray:
        return np.maximum(months - self.months[-1], 0)

    def move(self, ahead: np.ndarray) -> np.ndarray:
        """The index's expected change, this many months after the last sale."""
        year = _harmonics(self.months[-1] + np.arange(12)) @ self.season
        return self.drift * ahead + year[ahead.astype(int) % 12] - year[0]

    def level(self, months: np.ndarray) -> np.ndarray:
        return np.interp(months, self.months, self.index) + self.move(self.ahead(months))

    def market_variance(self, ahead: np.ndarray) -> np.ndarray:
        return self.step_sd**2 * ahead + (self.drift_sd * ahead) ** 2

    def variance(self, ahead: np.ndarray) -> np.ndarray:
        """What the passing of time adds to one car's uncertainty: its market's and its own model's."""
        return self.market_variance(np.maximum(ahead, 1)) + MODEL_STEP_SD**2 * np.maximum(ahead - 1, 0)

    def table(self) -> pd.DataFrame:
        index = np.round(100 * np.exp(self.index), 3)
        return pd.DataFrame({"month": list(map(label, self.months)), "index": index, "sales": self.sales})


def _harmonics(months: np.ndarray) -> np.ndarray:
    angles = 2 * np.pi / 12 * np.outer(months, [1, 2])
    return np.hstack([np.sin(angles), np.cos(angles)])
