"""The market index of each segment, fuel or make."""

import numpy as np
import pandas as pd

from revalue.model.backbone import Backbone
from revalue.model.cars import MONTH
from revalue.model.published import Model
from revalue.reading.rows import all_fields, with_all_fields

GROUPINGS = ("segment", "fuel", "make")
BASKET_ROWS = 2000
MIN_GROUP_ROWS = 20


def groupings(model: Model) -> list[str]:
    return [name for name in GROUPINGS if len(model.pricer.schema.levels.get(name, ())) > 1]


def segment_index(model: Model, by: str) -> pd.DataFrame:
    """Months by groups, the best-selling first: the published index, plus the model's own trend for each group."""
    pricer, outlook = model.pricer, model.pricer.outlook
    sales = model.comparables.sample(min(BASKET_ROWS, len(model.comparables)), random_state=0, ignore_index=True)
    cars = pricer.catalogue.complete(pricer.schema.encode(with_all_fields(sales, all_fields(pricer.schema.market))))
    dated = (pricer.series.join(cars.changed({MONTH: np.full(cars.size, float(month))})) for month in outlook.months)
    trends = Backbone([table for table in pricer.backbone.tables if table.part == "market"], {}, {})
    market = pd.DataFrame(np.column_stack([trends.parts(each)["market"] for each in dated]))
    codes = pd.Series(cars[by])
    own = (market - market.mean()).groupby(codes).mean()
    # A car's segment comes from the catalogue, which keeps names only in their folded form.
    spelt = sales[by].groupby(codes).first().dropna() if by in sales else {}
    levels, counts = pricer.schema.levels[by], codes.value_counts()
    index = {
        spelt.get(code, levels[code]): 100 * np.exp(own.loc[code] - own.loc[code, 0] + outlook.index).to_numpy()
        for code in counts.index[counts >= MIN_GROUP_ROWS]
        if code >= 0 and levels[code]
    }
    return pd.DataFrame(index, outlook.table()["month"])
