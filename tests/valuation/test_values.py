from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

from revalue import InputError
from revalue.reading.mapping import Mapping
from revalue.valuation.overlays import Adjustment

ADDED = ["value", "value_low", "value_high", "rv_ratio", "valued_on", "support", "note", "model_version"]


def with_first(cars, **cells):
    cars = cars.astype(dict.fromkeys(cells.keys() & set(cars), object))
    for name, cell in cells.items():
        cars.loc[0, name] = cell
    return cars


def test_every_row_comes_back_in_order_and_alone_gives_the_same(valuer, cars):
    given = cars.assign(note="mine").set_axis([7] * len(cars))
    found = valuer.value(given)
    assert list(found) == [*cars, "input_note", *ADDED]
    assert found.index.equals(given.index)
    assert found["rv_ratio"].tolist() == pytest.approx((found["value"] / found["new_price"]).tolist(), rel=1e-5)
    assert [valuer.value(cars[row : row + 1])["value"].item() for row in range(5)] == found["value"].tolist()[:5]


def test_no_rows_give_no_rows(valuer, cars):
    assert list(valuer.value(cars[:0])) == [*cars, *ADDED]


@pytest.mark.parametrize(
    ("cells", "why"),
    [
        ({"mileage_km": None}, "no mileage_km"),
        ({"mileage_km": "lots"}, "cannot read mileage_km 'lots'"),
        ({"mileage_km": -1}, "mileage_km -1 is outside"),
        ({"registered_on": None, "model_year": None}, "no registered_on"),
        ({"registered_on": "2031-01-01"}, "registered after the valuation date"),
        ({"id": "Grand total", "make": None, "model": None}, "a row of totals"),
        ({"date": "soon"}, "cannot read date"),
        ({"make": "Zzz", "model": "Qqq", "new_price": None}, "no known make or new_price"),
    ],
)
def test_a_row_that_cannot_be_valued_says_why_and_spoils_no_other(valuer, cars, cells, why):
    found = valuer.value(with_first(cars, **cells))
    assert (found.loc[0, ["value", "value_low", "rv_ratio"]].isna().all(), found.loc[0, "support"]) == (True, "none")
    assert why in found.loc[0, "note"]
    assert found["value"][1:].equals(valuer.value(cars)["value"][1:])
    assert valuer.value(with_first(cars, **cells)[:1])["value"].isna().all()


@pytest.mark.parametrize(
    ("cells", "note"),
    [
        ({"model_year": 1999}, "model_year and age disagree"),
        ({"mileage_km": 88, "registered_on": "2020-01-01", "model_year": 2020}, "very low mileage"),
        ({"mileage_km": 2_000_000}, "very high mileage"),
        ({"registered_on": "1995-01-01", "model_year": 1995}, "older than the cars sold"),
        ({"new_price": None}, "no new_price"),
        ({"new_price": 30}, "check its unit"),
        ({"fuel": "hydrogen"}, "no sales with fuel 'hydrogen'"),
        ({"trim": "Limited"}, "no sales of this trim"),
        ({"power_kw": "strong"}, "cannot read power_kw 'strong', so it is left out"),
        ({"date": "2025-09-01"}, "forecast 5 months past the last sales (2025-04)"),
    ],
)
def test_an_odd_row_gets_a_value_and_a_note(valuer, cars, cells, note):
    found = valuer.value(with_first(cars, **cells))
    assert found.loc[0, "value"] > 0
    assert note in found.loc[0, "note"]
    assert note not in valuer.value(cars).loc[0, "note"]


def test_the_day_is_as_of_then_the_rows_then_today(valuer, cars):
    assert valuer.value(cars)["valued_on"].tolist() == cars["date"].tolist()
    assert valuer.value(cars, as_of="2025-06-01")["valued_on"].eq("2025-06-01").all()
    assert valuer.value(cars.drop(columns="date"))["valued_on"].dt.date.eq(date.today()).all()


def test_a_stated_age_grows_with_as_of(valuer, cars):
    cars = cars.assign(date=pd.Timestamp("2025-04-01"))
    aged = cars.assign(age_months=((cars["date"] - cars["registered_on"]).dt.days / 30.44).round())
    by_age, by_date = (valuer.value(rows, as_of="2027-04-01") for rows in (aged.drop(columns="registered_on"), cars))
    assert by_age["value"].equals(by_date["value"])


def test_missing_specifications_come_from_the_trim(valuer, cars):
    bare = cars.drop(columns=["make", "segment", "fuel", "power_kw", "battery_kwh"])
    assert valuer.value(bare)["value"].equals(valuer.value(cars)["value"])


def test_a_recased_model_is_matched_and_a_misspelt_one_is_suggested(valuer, cars):
    name = cars.loc[0, "model"]
    assert valuer.value(with_first(cars, model=f" {name.upper()} "))["value"].equals(valuer.value(cars)["value"])
    assert f"did you mean '{cars.loc[0, 'make']} {name}'" in valuer.value(with_first(cars, model=name + "x"))["note"][0]


def test_an_unseen_model_borrows_and_has_a_wider_range(valuer, cars):
    known, unseen = valuer.value(cars), valuer.value(cars.assign(model="Qqq"))
    assert unseen["support"].eq("similar models").all()
    assert unseen["note"].str.contains("borrows from").all()
    assert (unseen["value"] / known["value"] - 1).abs().median() < 0.1
    assert (unseen["value_high"] / unseen["value_low"] > known["value_high"] / known["value_low"]).all()


def test_a_named_predecessor_lends_its_curve(valuer, cars):
    heirs = valuer.value(cars.assign(model="Qqq", predecessor=cars["model"]))
    assert heirs["value"].equals(valuer.value(cars)["value"])
    assert heirs["support"].eq("similar models").all()
    assert "nor of its predecessor 'Www'" in valuer.value(cars.assign(model="Qqq", predecessor="Www"))["note"][0]


def test_a_higher_level_gives_a_wider_range(valuer, cars):
    highs = [valuer.value(cars, level=level)["value_high"] for level in (0.5, 0.8, 0.99, 0.99999)]
    assert (np.diff(highs, axis=0) > 0).all()


def test_an_adjustment_shows_beside_the_value_while_in_force(valuer, cars):
    fuel = cars.loc[0, "fuel"]
    cut = Adjustment(change=-0.1, where={"fuel": fuel.upper()}, starts=date(2025, 5, 1), ends=date(2025, 5, 31))
    adjusted = replace(valuer, adjustments=[cut])
    found = adjusted.value(cars, as_of="2025-05-10")
    assert found["value"].equals(valuer.value(cars, as_of="2025-05-10")["value"])
    assert np.allclose(found["adjusted_value"], found["value"] * np.where(cars["fuel"] == fuel, 0.9, 1), atol=0.02)
    assert adjusted.explain(cars, as_of="2025-05-10")[0].adjusted_value == found["adjusted_value"][0]
    assert not adjusted.value(cars, as_of="2025-06-01")["adjustment"].any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"level": 80}, "between 0 and 1"),
        ({"as_of": "someday"}, "--as-of"),
        ({"mapping": Mapping(columns={"mileage_km": "odo"})}, "no column for mileage_km .the mapping names 'odo'"),
    ],
)
def test_a_bad_option_is_named(valuer, cars, options, message):
    with pytest.raises(InputError, match=message):
        valuer.value(cars, **options)


@pytest.mark.parametrize(
    ("header", "columns", "missed"),
    [
        ("Laufzeit", {"term_months": "Dauer"}, "term_months"),
        ("Term", {}, "term_months"),
        ("Listenpreis", {"new_price": "Listenprei"}, "new_price"),
        ("other", {"date": "sold"}, "date"),
    ],
)
def test_no_default_stands_in_for_a_column_that_was_misnamed(valuer, cars, header, columns, missed):
    with pytest.raises(InputError, match=f"no column for .*{missed}"):
        valuer.forecast(cars.assign(**{header: 6}), mapping=Mapping(columns=columns))


def test_a_feature_under_an_unmapped_alias_is_noted(valuer, cars):
    notes = valuer.value(cars.rename(columns={"fuel": "fuelType"}))["note"]
    assert notes.str.contains("column 'fuelType' is not read; if it holds fuel").all()


def test_a_mapping_of_sales_also_reads_cars_that_have_no_price_or_date(valuer, cars):
    mapping, undated = Mapping(columns={"price": "paid", "date": "sold"}), cars.drop(columns="date")
    assert valuer.value(undated, mapping=mapping)["value"].equals(valuer.value(undated)["value"])


@pytest.mark.parametrize("months", [None, 36])
def test_reasons_add_up_to_the_value(valuer, cars, months):
    cars = with_first(cars, mileage_km="lots")
    values = (valuer.forecast(cars) if months else valuer.value(cars))["value"]
    lost, *found = valuer.explain(cars, months=months)
    assert (lost.parts, lost.support) == ({}, "none")
    for each, value, car in zip(found, values[1:], cars[1:].itertuples(), strict=True):
        assert round(sum(each.parts.values()), 2) == each.value == value
        assert each.parts["new_price"] == car.new_price
        assert max(each.parts["age"], each.parts["mileage"]) < 0
        assert abs(each.parts["rest"]) < 0.15 * value
        assert each.comparables["model"].eq(car.model).all()
