"""The unit check on real sales: how many honest parts of a data set it stops, and how many in miles it catches."""

from collections.abc import Iterator

import pandas as pd

from benchmarks.splits import SETS, sales
from revalue.fields import VEHICLE
from revalue.reading.rows import with_all_fields
from revalue.reading.units import UNITS
from revalue.valuation.plausibility import unit_doubts

PARTS_A_KIND, PART_ROWS, STORED_ROWS = 8, 2000, 6000


def parts(rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    for place, size in enumerate((30, 60, 100, 200, 400)):
        yield f"{size} random cars", rows[place * 500 :][:size]
    groupings = {name: rows[name] for name in ("make", "region", "fuel", "segment", "model_year")}
    groupings |= {f"{name} band": pd.qcut(rows[name], 3, labels=False) for name in ("price", "mileage_km")}
    for kind, groups in (groupings | {"month": rows["date"].dt.to_period("M")}).items():
        found = [part for _, part in rows.groupby(groups, sort=False) if 30 <= len(part) < 0.8 * len(rows)]
        yield from ((f"one {kind}", part) for part in found[:PARTS_A_KIND])


def measure(full: bool) -> pd.DataFrame:
    trials = []
    for name in SETS.keys() - {"kuiper"}:  # too small to be cut into parts
        rows = with_all_fields(sales(name).train, VEHICLE).sample(frac=1, random_state=1).head(30_000)
        for kind, part in parts(rows):
            stored, honest = rows.drop(index=part.index).head(STORED_ROWS), part.head(PART_ROWS)
            files = {
                "honest": honest,
                "in miles": honest.assign(mileage_km=honest["mileage_km"] / UNITS["km"]["mi"]),
                "in thousands": honest.assign(price=honest["price"] / 1000),
            }
            trials.append(
                {"part": kind, "parts": 1} | {how: bool(unit_doubts(files[how], stored, ())) for how in files}
            )
    return pd.DataFrame(trials).groupby("part", as_index=False).sum()
