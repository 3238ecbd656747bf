"""Each flagged car's nearest fresh neighbour in its own group, by age and mileage."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from revalue.fields import GROUP
from revalue.model.cars import MILEAGE, age_at
from revalue.model.schema import folded_cells


def group_keys(cars: pd.DataFrame, names: tuple[str, ...] = GROUP) -> pd.Series:
    columns = {name: folded_cells(cars[name]) for name in names}
    return pd.util.hash_pandas_object(pd.DataFrame(columns, cars.index), index=False)


def nearest(cars: pd.DataFrame, fresh: pd.DataFrame, names: tuple[str, ...] = GROUP) -> pd.Series:
    """By vehicle, the neighbour's vehicle. A car is never its own, and one alone in its group has none."""
    found = pd.Series(None, cars.index, "str")
    if cars.empty or fresh.empty:
        return found
    day = fresh["date"].max()
    own, offered = (np.column_stack([age_at(rows.assign(date=day)), rows[MILEAGE]]) for rows in (cars, fresh))
    scale = offered.std(axis=0) + 1
    pools = pd.Series(np.arange(len(fresh))).groupby(group_keys(fresh, names).to_numpy()).indices
    vehicles, others, places = cars.index.to_numpy(), fresh.index.to_numpy(), np.full(len(cars), -1)
    for group, rows in pd.Series(vehicles).groupby(group_keys(cars, names).to_numpy()).indices.items():
        if (pool := pools.get(group)) is not None:
            _, two = KDTree(offered[pool] / scale).query(own[rows] / scale, 2)
            first, second = np.append(pool, -1)[two].T
            places[rows] = np.where(others[first] == vehicles[rows], second, first)
    return pd.Series(others[places], cars.index, "str").where(places >= 0)
