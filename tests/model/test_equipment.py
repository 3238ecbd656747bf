import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.product import context
from revalue.health.behaviour import basket, monotonicity
from revalue.model.equipment import UNSTATED, learn_options, option_table
from revalue.model.published import Model
from revalue.reading.mapping import Features
from revalue.training import train
from revalue.valuation.valuer import Valuer

WORTH = {"Sunroof": 0.10, "Leather seats": 0.05, "Tow bar": 0.0, "Hail damage": -0.15}


@pytest.fixture(scope="module")
def equipped(sales):
    """Simulated sales, whose prices hold the planted worth of their options. A third of the lists are empty."""
    rows = sales.tail(2500).reset_index(drop=True)
    has = pd.DataFrame(np.random.default_rng(0).random((len(rows), len(WORTH))) < 0.25, columns=list(WORTH))
    lists = has.apply(lambda own: ", ".join(own.index[own]) or None, axis=1).astype("str")
    return rows.assign(equipment=lists, price=rows["price"] * np.exp(has.astype(float) @ pd.Series(WORTH) - 0.15))


@pytest.fixture(scope="module")
def model(equipped, valuer):
    pricer = train(equipped[:2000], context(Features()))
    return Model("v1", pricer, valuer.model.ranges, valuer.model.comparables[:0])


def error(pricer, rows):
    return np.abs(np.log(pricer.values(rows) / rows["price"])).mean()


def test_equipment_lowers_the_error(equipped, model):
    blind = train(equipped[:2000].assign(equipment=np.nan), context(Features()), ["xgboost"])
    assert blind.schema.options == ()
    assert error(model.pricer, equipped[2000:]) < 0.85 * error(blind, equipped[2000:])


def test_explain_finds_each_options_worth_and_still_adds_up(model, cars):
    found = Valuer(model).explain(cars.assign(equipment="sunroof; LEATHER-SEATS | Tow bar, hail damage, ejector seat"))
    shares = pd.DataFrame(
        {name: -np.log(1 - worth / each.value) for name, worth in each.options.items()} for each in found
    )
    assert shares.mean().to_dict() == pytest.approx(WORTH, abs=0.025)
    assert all(sum(each.parts.values()) == pytest.approx(each.value, abs=0.1) for each in found)
    rich, poor = (Valuer(model).explain(cars[:1].assign(equipment=text))[0] for text in ("Sunroof", "Hail damage"))
    assert rich.parts["equipment"] > 0 > poor.parts["equipment"]
    assert rich.parts["age"] == pytest.approx(poor.parts["age"], abs=0.1)


def test_an_empty_list_is_a_bare_car_only_where_the_sales_show_that(equipped, model):
    def gain(pricer, equipment):
        unstated, own = (pricer.values(equipped[2000:].assign(equipment=cell)) for cell in (UNSTATED, equipment))
        return np.median(np.log(own / unstated))

    nothing = pd.Series(index=equipped.index, dtype="str")
    assert gain(model.pricer, "Sunroof") - gain(model.pricer, nothing) == pytest.approx(0.1, abs=0.025)
    always = train(equipped[:1000].dropna(subset="equipment"), context(Features()), ["xgboost"])
    assert gain(always, nothing) == gain(always, "nothing that was ever sold") == 0


def test_it_stays_monotone_and_survives_saving(equipped, model, tmp_path):
    assert monotonicity(model, basket(equipped, model.pricer)).outcome == "passed"
    model.save(tmp_path / "model")
    rows = pd.concat([equipped[:50], equipped[:50].assign(equipment=UNSTATED), equipped[:9].assign(model="new")])
    assert np.array_equal(Model.load(tmp_path / "model").pricer.values(rows), model.pricer.values(rows))


def test_rare_and_universal_options_are_not_learnt_and_spellings_merge():
    lists = ["ABS, Nyitórendszer"] * 12 + ["abs, nyítórendszer"] * 3 + ["ABS, gold wheels"] * 2 + ["['ABS']"] * 20
    assert learn_options(pd.Series(lists, dtype="str")) == ("Nyitórendszer",)


@given(st.lists(st.lists(st.sampled_from([*WORTH, "other"])), min_size=1), st.sampled_from([",", " ; ", "|"]))
def test_order_repeats_and_separators_change_nothing(lists, separator):
    cells = pd.Series([separator.join(own) or None for own in lists], dtype="str")
    assert option_table(cells, tuple(WORTH)).toarray().tolist() == [[name in own for name in WORTH] for own in lists]
