from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.listings import Repricing, booked, crawls_of
from benchmarks.stale import simulated
from revalue.errors import InputError
from revalue.reading.mapping import Mapping
from revalue.reprice import paper, rounds
from revalue.reprice.cars import ASKED, PART, Stock
from revalue.reprice.neighbours import nearest
from revalue.reprice.scores import best, scores
from revalue.settings import Settings
from revalue.simulate.adverts import Adverts

CARS = Adverts.create(500, seed=4, today="2026-03-10").on(0).reset_index(drop=True)


@pytest.fixture(scope="module")
def book():
    odd = CARS[:3].assign(id=["twin", "unpriced", "ageless"], price=[CARS["price"][0], np.nan, 5000])
    odd.loc[2, ["registered_on", "model_year"]] = None
    return booked(crawls_of(pd.concat([CARS, odd])))


@pytest.fixture(scope="module")
def done(book):
    return Repricing.of(book)


def test_finds_planted_stale_listings_and_nears_the_true_value():
    found = simulated(2000, seed=5)
    assert found["stale overpriced"] >= 0.8 and found["fair overpriced"] <= 0.1
    assert found["true error, round 3"] < found["true error, round 1"]


def test_held_out_prices_teach_nothing(done):
    stock = done.stock
    held = stock.cars[PART] != "train"
    lowered = stock.cars["price"].mask(held, stock.cars["price"] / 2)
    stock = replace(stock, cars=stock.cars.assign(price=lowered, **{ASKED: lowered}))
    third = rounds.third_round(rounds.second_round(rounds.first_round(stock), stock, stock.fresh), stock)
    np.testing.assert_array_equal(third.untouched["value"], done.rounds[2].untouched["value"])


def test_the_honest_figure_keeps_its_prices_and_the_papers_does_not(done):
    table = scores(done.rounds, done.stock)
    overall = table[table["band"] == "all"].set_index(["figure", "round"])
    assert overall.loc["honest", "cars"].nunique() == 1
    assert overall.loc[("paper", 3), "cars"] < overall.loc[("honest", 3), "cars"]
    assert overall.loc[("paper", 3), "within_10"] > overall.loc[("honest", 3), "within_10"]
    assert table[table["band"] != "all"].groupby(["figure", "round"])["cars"].sum().equals(overall["cars"].sort_index())
    for each in done.rounds:
        assert each.untouched["price"].equals(each.untouched[ASKED]) and each.cars["vehicle_id"].is_unique


def test_a_corrected_price_is_the_mean_of_the_models_and_a_neighbours_and_a_new_price_stands(done):
    first = done.rounds[0]
    flags = rounds.flagged(first, done.stock)
    flags = flags[flags[PART] == "train"]
    flags = flags[flags["model"] == flags["model"].mode()[0]][:2]
    fresh = flags.assign(price=[7777.0, 5555.0], **{ASKED: [7777.0, 5555.0]}).set_axis(["other", flags.index[1]])
    prices = rounds.corrected(first, done.stock, fresh)["price"]
    assert prices[flags.index[0]] == pytest.approx((flags["value"].iloc[0] + 7777) / 2)
    assert prices[fresh.index].tolist() == [7777, 5555]


def test_a_car_is_never_its_own_neighbour(done):
    cars = done.stock.cars
    found = nearest(cars, cars).dropna()
    assert len(found) > 400 and not (found == found.index).any()
    assert (cars.loc[found, "make"].to_numpy() == cars.loc[found.index, "make"].to_numpy()).all()
    assert nearest(cars[:1], cars[:1]).isna().all()


def test_every_open_listing_gets_a_row_and_its_own_price_does_not_set_its_value(done):
    rows = done.verdicts().set_index("id")
    assert len(rows) == len(CARS) + 3
    assert rows["value"]["twin"] == rows["value"][CARS["id"][0]]
    assert rows["value"]["unpriced"] > 0 and pd.isna(rows["deal"]["unpriced"])
    assert pd.isna(rows["value"]["ageless"]) and "registered_on" in rows["note"]["ageless"]
    valued = rows.dropna(subset=["price", "value"])
    assert valued["value"].between(valued["value_low"], valued["value_high"]).all()
    assert valued["deal"].nunique() == 5 and (valued["overpriced"] == (valued["deal"] == "overpriced")).all()
    assert (valued["stale"] == (valued["overpriced"] & (valued["days_listed"] >= 30))).all()
    assert (valued["overpriced"] == (valued["suggested_cut"] > 0)).all()
    kept = best(done.rounds)
    cheap = replace(
        kept, cars=kept.cars.assign(price=kept.cars["price"].mask(kept.cars.index == kept.cars.index[7], 1))
    )
    same = replace(done, rounds=[cheap]).verdicts().set_index("id")["value"] == rows["value"]
    assert same[kept.cars["id"].iloc[7]] and same.mean() < 0.5


def test_the_papers_recipe(monkeypatch):
    monkeypatch.setattr(paper, "TREES", 40)
    sized = CARS.assign(length_mm=4000, width_mm=2000, height_mm=1500, torque_nm=300, power_kw=100)
    sized.loc[0, "height_mm"] = None
    sized.loc[1, "mileage_km"] = 0
    features = {"numeric": [*paper.SIZES, paper.TORQUE]}
    book = booked(crawls_of(sized, Mapping.checked(features=features)))
    done = Repricing.of(book, model="gbrt", cleaning="paper", features="paper", bands=[3000, 20_000, 90_000])
    assert done.stock.left_out.keys() >= {"no dimensions", "no mileage on the clock"}
    assert done.stock.cars[["volume_m3", "motor_rpm"]].iloc[0].tolist() == [12, 3183]
    rows = done.verdicts()
    assert (rows["value"] / rows["price"] - 1).abs().median() < 0.15


def test_too_few_listings_are_refused(book):
    for listings in (book.listings[:0], book.listings[:20]):
        with pytest.raises(InputError, match="needs 100 cars"):
            Stock.of(listings, book.market, Settings())
