"""Calendar arithmetic. Time is counted in months since January 1970."""

import numpy as np
from numpy.typing import ArrayLike


def elapsed(dates: ArrayLike) -> np.ndarray:
    """Fractional months, so that the same day a year later is exactly 12 more. NaN where there is no date."""
    days = np.asarray(dates, dtype="datetime64[D]")
    month = days.astype("datetime64[M]")
    return month.astype(float) + (days - month) / np.timedelta64(1, "D") / 31


def month_of(dates: ArrayLike) -> np.ndarray:
    return np.floor(elapsed(dates))


def label(month: float) -> str:
    return str(np.datetime64(int(month), "M"))


def add_months(dates: ArrayLike, months: ArrayLike) -> np.ndarray:
    """The same day of the month, or the month's last day if it is shorter."""
    days = np.asarray(dates, dtype="datetime64[D]")
    start = days.astype("datetime64[M]")
    end = start + np.asarray(months).round().astype("timedelta64[M]")
    return np.minimum(end + (days - start), end + np.timedelta64(1, "M") - np.timedelta64(1, "D"))
