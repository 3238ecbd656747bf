"""What an electric car's pack will fetch at the end of its lease."""

import numpy as np
import pandas as pd

from revalue.battery.packs import CAPACITY, HEALTH
from revalue.battery.valuer import PackValuer
from revalue.errors import InputError
from revalue.fields import BATTERY
from revalue.model.cars import AGE
from revalue.model.pricer import Pricer
from revalue.valuation.request import Request

SOURCES = (("battery_kwh", CAPACITY), ("battery_health", HEALTH))


def salvage(valuer: PackValuer, yearly_fade: float, aged: Request, pricer: Pricer, level: float) -> pd.DataFrame:
    """Health fades from the car's `battery_health` over the term, or else from new over its whole life."""
    cars, market = aged.rows, valuer.model.facts.market
    if (ours := pricer.schema.market.currency) and market.currency and ours != market.currency:
        raise InputError(
            f"The cars are priced in {ours}, but the packs in {market.currency}, so neither fits the other."
        )
    sizes, stated = (cars[name].where(cars[name].between(BATTERY[own].low, BATTERY[own].high)) for name, own in SOURCES)
    health = (stated - yearly_fade * cars["term_months"] / 12).fillna(1 - yearly_fade * cars[AGE].clip(lower=0) / 12)
    packs = pd.DataFrame({"date": cars["date"], CAPACITY: sizes, HEALTH: health.clip(lower=BATTERY[HEALTH].low)})
    request = Request.of(packs, market, BATTERY)
    request.fault(sizes.isna(), "no usable battery_kwh")
    request.fault(aged.faults != "", "the car has no forecast")
    request.note(stated.isna(), "no usable battery_health, so it is estimated from age")
    table = valuer.quote(request, level, reasons=False)
    table["health"] = np.where(table["value"].isna(), np.nan, packs[HEALTH].round(3))
    return table[["value", "value_low", "value_high", "health", "note", "model_version"]].add_prefix("salvage_")
