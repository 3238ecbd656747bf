from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

from benchmarks.product import context, published
from revalue import InputError
from revalue.battery.salvage import salvage
from revalue.reading.mapping import Features, Mapping
from revalue.valuation.valuer import Valuer


@pytest.fixture(scope="module")
def electric(sales):
    """A vehicle model from sales in which each point of battery health is worth 1%."""
    some = sales.tail(2500)
    health = pd.Series(np.random.default_rng(0).uniform(0.7, 1, len(some)), some.index).where(
        some["fuel"] == "electric"
    )
    some = some.assign(battery_health=health, price=some["price"] * np.exp(health - 0.85).fillna(1))
    in_euros = replace(context(Features()), market=Mapping(currency="EUR"))
    return Valuer(published(some, in_euros)), some.dropna(subset="battery_health").tail(5)


def test_battery_health_raises_a_cars_value_monotonically(electric):
    valuer, cars = electric
    swept = cars.iloc[np.repeat(range(5), 41)].assign(battery_health=np.tile(np.linspace(0.3, 1.1, 41), 5))
    values = valuer.value(swept)["value"].to_numpy().reshape(5, 41)
    assert (np.diff(values) >= 0).all()
    assert np.log(values[:, 33] / values[:, 23]) == pytest.approx(0.2, abs=0.08)


def test_a_forecast_shows_the_packs_salvage_value(electric, pack_valuer):
    valuer, cars = electric
    valuer = replace(valuer, salvage=partial(salvage, pack_valuer, 0.02))
    cars = cars.assign(battery_health=[0.9, 0.8, np.nan, 0.9, 0.9], battery_kwh=[80, 80, 80, np.nan, 80])
    table = valuer.forecast(cars.assign(term_months=[36, 36, 36, 36, -1]), salvage=True)
    assert table["salvage_health"].tolist()[:2] == [0.84, 0.74]
    pack = pd.DataFrame({"capacity_kwh": [80], "health": 0.84, "date": table["valued_on"].iloc[0]})
    assert table["salvage_value"].iloc[0] == pack_valuer.value(pack)["value"][0] > table["salvage_value"].iloc[1]
    assert "estimated from age" in table["salvage_note"].iloc[2]
    assert table["salvage_value"].isna().tolist() == [False, False, False, True, True]
    assert "salvage_value" not in valuer.forecast(cars)


def test_salvage_in_another_currency_is_refused(electric, pack_valuer):
    valuer, cars = electric
    facts = pack_valuer.model.facts.model_copy(update={"market": Mapping(currency="CNY")})
    in_yuan = replace(pack_valuer, model=replace(pack_valuer.model, facts=facts))
    with pytest.raises(InputError, match="priced in EUR, but the packs in CNY"):
        replace(valuer, salvage=partial(salvage, in_yuan, 0.02)).forecast(cars, salvage=True)
