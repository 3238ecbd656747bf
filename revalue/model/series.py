"""Market series (supply, days to sell, fuel price), as they were known in each month."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from revalue.model.cars import MISSING, MONTH, Cars
from revalue.model.schema import Schema
from revalue.months import month_of
from revalue.reading.text import fold

SERIES_COLUMNS = {
    "date": "datetime64[s]",
    "published_on": "datetime64[s]",
    "segment": "str",
    "series": "str",
    "value": "float64",
}


def no_series() -> pd.DataFrame:
    return pd.DataFrame(columns=list(SERIES_COLUMNS)).astype(SERIES_COLUMNS)


def feature_name(series: str) -> str:
    return f"_series:{series}"


@dataclass(frozen=True)
class Series:
    schema: Schema
    table: pd.DataFrame

    @classmethod
    def known(cls, schema: Schema, table: pd.DataFrame) -> "Series":
        published = month_of(table["published_on"].fillna(table["date"]))
        return cls(schema, table.loc[published <= schema.last_month, list(SERIES_COLUMNS)].reset_index(drop=True))

    @cached_property
    def _logs(self) -> dict[tuple[str, str], np.ndarray]:
        """By series and segment, the log of the latest published value in each month; NaN before the first."""
        table = self.table.assign(
            month=month_of(self.table["published_on"].fillna(self.table["date"])),
            segment=self.table["segment"].fillna("").map(fold),
        ).sort_values(["month", "date"])
        months = np.arange(self.schema.first_month, self.schema.last_month + 1)
        return {
            key: np.r_[np.log(rows["value"]), np.nan][np.searchsorted(rows["month"], months, side="right") - 1]
            for key, rows in table.groupby(["series", "segment"])
        }

    @property
    def market_wide(self) -> dict[str, np.ndarray]:
        return {name: logs for (name, segment), logs in self._logs.items() if not segment}

    @cached_property
    def by_segment(self) -> dict[str, np.ndarray]:
        """Segments by months, with spare last rows for the negative codes. NaN where a series has no value."""
        codes = self.schema.codes.get("segment", {})
        tables: dict[str, np.ndarray] = {}
        for (name, segment), logs in self._logs.items():
            if segment and segment in codes:
                table = tables.setdefault(name, np.full((len(codes) - MISSING, len(logs)), np.nan))
                table[codes[segment]] = logs - np.nanmean(logs)
        return tables

    def join(self, cars: Cars) -> Cars:
        months = (cars[MONTH] - self.schema.first_month).astype(int)
        return cars.changed(
            {
                feature_name(name): np.nan_to_num(table[cars["segment"], months])
                for name, table in self.by_segment.items()
            }
        )
