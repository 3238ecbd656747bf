"""Fixed rules for which sales the model is about. No model takes part in them."""

import numpy as np
import pandas as pd

from revalue.errors import InputError
from revalue.model.cars import MILEAGE, age_at
from revalue.model.schema import is_any_of
from revalue.settings.training import Scope

MIN_SALES = 50
ABOVE_NEW_PRICE = "price above the new price"


def out_of_scope(sales: pd.DataFrame, scope: Scope) -> pd.Series:
    """The reason for each sale that is out of scope, by its index."""
    commercial = [is_any_of(sales[name], scope.commercial) for name in ("usage", "body", "segment")]
    # A car's first months count as a year: a long first trip is not heavy use.
    km_per_year = sales[MILEAGE] / np.maximum(age_at(sales) / 12, 1)
    rules = {
        "commercial vehicle": np.any(commercial, axis=0),
        f"over {scope.max_km_per_year:,.0f} km a year": km_per_year > scope.max_km_per_year,
        ABOVE_NEW_PRICE: sales["price"] > scope.max_ratio * sales["new_price"],
    }
    return first_broken(rules, sales.index)


def first_broken(rules: dict[str, pd.Series], index: pd.Index) -> pd.Series:
    """For each row that breaks any of these rules, the first of them."""
    broken = np.select(list(rules.values()), range(len(rules)), -1)
    return pd.Series(np.array(list(rules))[broken[broken >= 0]], index[broken >= 0], dtype="str")


def in_scope(sales: pd.DataFrame, scope: Scope) -> tuple[pd.DataFrame, pd.Series]:
    """The sales in scope; and the reason for each of the others, by its index."""
    reasons = out_of_scope(sales, scope)
    if len(sales) - len(reasons) < MIN_SALES:
        left_out = "".join(f"; {count:,} left out as {reason}" for reason, count in reasons.value_counts().items())
        raise InputError(
            f"Training needs {MIN_SALES} sales, and there are {len(sales) - len(reasons)}{left_out}. "
            "Load more, or check the mapping's units."
        )
    return sales[~sales.index.isin(reasons.index)], reasons
