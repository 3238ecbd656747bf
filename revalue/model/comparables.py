"""The real sales that a model keeps, to show beside its values."""

import pandas as pd

from revalue.fields import NAMES
from revalue.model.cars import AGE, Cars
from revalue.model.catalogue import MODEL_DEPTH, Catalogue

KEPT_SALES = 60_000
MIN_KEPT_A_MODEL = 100
COLUMNS = ["id", "date", *NAMES, "model_year", "fuel", "gearbox", AGE, "mileage_km", "new_price", "price"]


def latest_sales(sales: pd.DataFrame, cars: Cars, catalogue: Catalogue) -> pd.DataFrame:
    models = catalogue.find(cars, MODEL_DEPTH)
    kept = sales[COLUMNS].assign(**{AGE: cars[AGE], "_model": models}).sort_values("date", kind="stable")
    return kept.groupby("_model").tail(max(KEPT_SALES // (models.max() + 1), MIN_KEPT_A_MODEL)).reset_index(drop=True)
