"""A user's table, valued by a network that was loaded from MLflow."""

import numpy as np
import pandas as pd

from revalue.errors import InputError
from revalue.fields import NEEDED_TO_VALUE
from revalue.lab.network import Network
from revalue.lab.study import PHOTOS
from revalue.model.cars import MILEAGE, age_at
from revalue.reading.rows import read_rows
from revalue.reading.text import parse_text
from revalue.valuation.request import Request


def value_table(network: Network, cars: pd.DataFrame) -> pd.DataFrame:
    """The same rows with a `value`, which is empty where a car has no age, mileage or usable photo."""
    market, cells = network.design.inputs.columns.market, cars.reset_index(drop=True)
    reading = read_rows(cells, market, "The table")
    reading.require([*NEEDED_TO_VALUE, *[("equipment",)] * bool(network.layers and network.layers.equipment)])
    rows = Request.of(reading.rows, market).rows.fillna({"date": pd.Timestamp.today().normalize()})
    usable = rows[MILEAGE].notna() & ~np.isnan(age_at(rows))
    if network.backbone:
        from revalue.lab.albums import fault, listed_photos

        if "photos" not in cells:
            raise InputError("This network needs a column 'photos', with the paths of each car's images.")
        rows[PHOTOS] = [
            [file for file in listed_photos(cell) if not fault(file)] for cell in parse_text(cells["photos"])
        ]
        usable &= rows[PHOTOS].map(bool)
    values = np.full(len(rows), np.nan)
    if usable.any():
        values[usable] = network.values(rows[usable])
    return cars.assign(value=values)
