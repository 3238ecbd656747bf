"""No violation for any car, known or not, inside or far beyond the training range."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.product import context, published
from revalue.reading.mapping import Features
from revalue.settings import Settings
from revalue.valuation.valuer import Valuer

SWEEPS = {
    "age_months": np.r_[0:240:1.5, 300, 600, 1500],
    "mileage_km": np.r_[0, np.geomspace(10, 2e7, 150)],
    "new_price": np.geomspace(100, 1e8, 150),
    "model_year": np.arange(2100, 1899, -1),
}


@pytest.fixture(scope="module", params=["simulated", "perverse", "no new price", "paper"])
def any_valuer(request, valuer, sales):
    setting, rows = context(Features()), sales[::4].copy()
    if request.param == "simulated":
        return valuer
    if request.param == "perverse":  # for half the models, every trend runs the wrong way
        odd = rows["model"].str.len() % 2 == 0
        wrong = (
            0.2
            * (rows["new_price"] / 3e4) ** -1.5
            * (1 + rows["mileage_km"] / 2e5)
            * 0.93 ** (rows["model_year"] - 2020)
        )
        rows["price"] = rows["price"].mask(odd, rows["new_price"] * wrong)
    if request.param == "no new price":
        rows["new_price"] = np.nan
    if request.param == "paper":
        setting = replace(setting, settings=Settings(training={"recipe": "paper", "paper_trees": 40}))
    return Valuer(published(rows, setting))


@given(data=st.data())
def test_no_sweep_goes_the_wrong_way(any_valuer, market, data):
    def either(values):
        return data.draw(st.sampled_from([*values, "Unheard-of", None]))

    model = market.models.iloc[data.draw(st.integers(0, len(market.models) - 1))]
    car = {
        "make": model["make"],
        "model": data.draw(st.sampled_from([model["model"], model["model"], "Unheard-of", None])),
        "trim": either(["Base", "Luxe"]),
        "fuel": either(["petrol", "electric"]),
        "segment": either(["city", "suv"]),
        "power_kw": data.draw(st.none() | st.floats(20, 900)),
        "age_months": data.draw(st.floats(0, 400)),
        "mileage_km": data.draw(st.floats(0, 1e6)),
        "new_price": data.draw(st.floats(3000, 1e6)),
        "model_year": data.draw(st.none() | st.integers(1980, 2035)),
        "date": data.draw(st.sampled_from(["2020-01-01", "2023-06-15", "2025-04-30", "2031-01-01"])),
    }
    swept = pd.concat({name: pd.DataFrame(car | {name: steps}) for name, steps in SWEEPS.items()})
    found = any_valuer.value(swept, level=data.draw(st.sampled_from([0.5, 0.8, 0.99])))
    assert found["value"].notna().all()
    assert ((found["value_low"] <= found["value"]) & (found["value"] <= found["value_high"])).all()
    for name in SWEEPS:
        assert np.diff(np.log(found.loc[name, "rv_ratio"])).max() <= 1e-12, name
    for name in ("age_months", "mileage_km"):
        assert np.diff(found.loc[name, ["value_low", "value_high"]], axis=0).max() <= 0, name
    if any_valuer.model.pricer.recipe != "paper":
        assert np.diff(found.loc["new_price", "value"]).min() >= 0
