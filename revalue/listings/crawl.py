"""One crawl of one source, typed and validated; and the record that it leaves."""

import hashlib
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from revalue.health.checks import Check
from revalue.reading.mapping import Mapping
from revalue.settings.strict import Strict

# Where one of these fails, the rows themselves are in doubt.
DISTRUSTING = ("prices", "mileages", "readable rows", "ids")


@dataclass(frozen=True)
class Crawl:
    source: str
    day: pd.Timestamp
    rows: pd.DataFrame  # one a listing, indexed by `keys`
    market: Mapping
    filled: dict[str, float]  # each field's share of the rows that were read for it
    unreadable: float = 0  # the share of rows that lack a usable price, mileage or age
    whole: bool = True  # meant to cover all of its source
    faults: dict[str, list[str]] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)

    @property
    def cut_short(self) -> bool:
        return bool(self.faults.keys() - {"detail pages"})

    @property
    def digest(self) -> str:
        hashes = pd.util.hash_pandas_object(self.rows.dropna(axis=1, how="all"), index=False)
        return hashlib.sha256(np.sort(hashes).tobytes()).hexdigest()[:16]


class CrawlRecord(Strict):
    source: str
    date: str
    digest: str
    whole: bool
    rows: int
    left_out: dict[str, int]
    median_price: float | None
    filled: dict[str, float]
    checks: tuple[Check, ...]
    accepted: bool  # a person took it as the new normal
    market: Mapping
    counts: dict[str, int]
    changes: dict[str, int] = {}

    @property
    def failures(self) -> list[Check]:
        return [check for check in self.checks if check.outcome == "failed"]

    @property
    def stored(self) -> bool:
        return self.rows > 0 and not any(check.name in DISTRUSTING for check in self.failures)

    @property
    def complete(self) -> bool:
        """Only such a crawl shows that a listing has gone."""
        return self.whole and self.stored and not self.failures

    @property
    def trouble(self) -> str:
        effect = "Nothing was marked as gone" if self.stored else "Nothing was stored"
        found = " ".join(f"{check.name}: {check.detail}" for check in self.failures)
        return f"The crawl of {self.source} on {self.date} FAILED its checks. {effect}. {found}" if found else ""

    def __str__(self) -> str:
        changes = "".join(f", {count:,} {name}" for name, count in self.changes.items())
        lines = [f"{self.source}, {self.date}: {self.rows:,} listings{changes}."]
        if self.counts:
            lines.append("  {pages:,} pages fetched, {rendered:,} of them in Chromium".format(**self.counts))
        lines += [f"  left out {count:,}: {reason}" for reason, count in self.left_out.items()]
        lines += [f"  alert, {check.name}: {check.detail}" for check in self.checks if check.outcome == "alert"]
        return "\n".join([*lines, self.trouble]).rstrip()


def keys(source: str | pd.Series, ids: pd.Series) -> pd.Index:
    return pd.Index(source + "\n" + ids, dtype="str").rename(None)
