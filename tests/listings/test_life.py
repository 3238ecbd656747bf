import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.listings import autoscout24, booked, crawls_of
from revalue.errors import InputError
from revalue.listings.life import days_listed, no_listings, update
from revalue.listings.oddities import STRAY, TEST, oddities
from revalue.reading.mapping import Mapping
from revalue.simulate.adverts import Adverts
from revalue.store.listings import Book, exported, failing_crawls
from revalue.store.tables import Tables

ADVERTS = Adverts.create(60, seed=2, today="2026-03-10")
CARS = ADVERTS.on(0).drop(columns="listed_on").reset_index(drop=True)


def on(day, cars=CARS):
    return cars.assign(date=ADVERTS.date(day))


def book_of(*days, **options):
    return booked(crawls_of(pd.concat(days)), **options)


@pytest.fixture(scope="module")
def first():
    return book_of(on(0))


def test_a_listing_is_cut_goes_and_comes_back(first):
    price = CARS["price"][0]
    cut = CARS.assign(price=CARS["price"].mask(CARS.index == 0, price - 100))
    gone = book_of(on(1, cut), on(2, cut[1:]), book=first)
    assert gone.listings.set_index("id")["gone_on"].dropna().to_dict() == {CARS["id"][0]: ADVERTS.date(2)}
    back = book_of(on(5, cut), book=gone).listings.set_index("id").loc[CARS["id"][0]]
    assert json.loads(back["price_history"]) == [["2026-03-10", price], ["2026-03-11", price - 100]]
    assert back[["first_seen", "date", "last_seen"]].tolist() == [ADVERTS.date(day) for day in (0, 1, 5)]
    assert pd.isna(back["gone_on"]) and (back["reopened"], back["price_changes"]) == (1, 1)


@settings(max_examples=8)
@given(st.lists(st.tuples(st.sets(st.integers(0, 3), min_size=1), st.booleans()), min_size=1, max_size=4))
def test_gone_means_missing_from_a_complete_crawl_since_it_was_last_seen(days):
    crawls = crawls_of(pd.concat(on(day, CARS.loc[sorted(shown)]) for day, (shown, _) in enumerate(days)))
    listings, gone = no_listings(), {}
    for crawl, (shown, complete) in zip(crawls, days, strict=True):
        listings, _ = update(listings, crawl, complete)
        gone = {car: was or complete for car, was in gone.items()} | dict.fromkeys(shown, False)
    assert listings.set_index("id")["gone_on"].notna().to_dict() == {CARS["id"][car]: gone[car] for car in gone}


def test_one_car_on_two_sites_or_relisted_is_one_vehicle(first):
    elsewhere = on(1).assign(
        id="B" + CARS["id"], make=CARS["make"].str.upper(), vehicle_id=["VIN1"] + [None] * (len(CARS) - 1)
    )
    both = booked(crawls_of(elsewhere, source="other"), first)
    assert both.listings["vehicle_id"].nunique() == len(CARS) == len(both.listings) / 2
    assert (both.listings["vehicle_id"] == "VIN1").sum() == 2
    assert both.listings["gone_on"].isna().all()
    again = on(9)
    again.loc[1, ["id", "mileage_km", "price"]] = ["relisted", CARS["mileage_km"][1] + 120, CARS["price"][1] - 300]
    listings = book_of(again, book=both).listings
    assert listings["vehicle_id"].nunique() == len(CARS)
    assert days_listed(listings)[listings["id"] == "relisted"].item() == 9


def test_twins_with_round_mileage_and_two_prices_are_two_cars():
    twins = on(0, CARS.loc[[0, 0]]).assign(id=["a", "b"], mileage_km=30_000, price=[9000, 9900])
    assert book_of(twins).listings["vehicle_id"].nunique() == 2


BREAKS = {
    "rows": (lambda cars: cars[: len(cars) // 3], True),
    "fields": (lambda cars: cars[1:].assign(fuel=None), True),
    "prices": (lambda cars: cars[1:].assign(price=cars["price"] * 1.3), False),
    "mileages": (lambda cars: cars[1:].assign(mileage_km=cars["mileage_km"] / 1.609), False),
    "ids": (lambda cars: cars[1:].assign(id=np.roll(cars["id"][1:], 1), price=np.roll(cars["price"][1:], 1)), False),
}


@pytest.mark.parametrize("name", BREAKS)
def test_a_broken_crawl_fails_twice_over_and_marks_nothing_gone_until_accepted(first, name):
    broken, is_stored = BREAKS[name]
    crawls = crawls_of(pd.concat([on(day, broken(CARS)) for day in (1, 2, 3)]))
    book = booked(crawls[:2], first)
    assert [[check.name for check in record.failures] for record in book.records[1:]] == [[name], [name]]
    assert book.listings["gone_on"].isna().all()
    assert book.listings["last_seen"].max() == ADVERTS.date(2 * is_stored)
    pd.testing.assert_frame_equal(
        book.listings.sort_index()[["price", "fuel"]], first.listings.sort_index()[["price", "fuel"]]
    )
    after = booked(crawls[2:], booked(crawls[1:2], book, accept=True))
    assert after.records[-1].complete and after.listings["gone_on"].notna().any()


def test_another_source_in_miles_is_not_stored():
    cars = Adverts.create(1200, seed=2, today="2026-03-10").on(0)
    book, theirs = book_of(cars[::2]), cars[1::2]
    for factor, failures in ((1, []), (1 / 1.609, ["mileages"])):
        crawls = crawls_of(theirs.assign(mileage_km=theirs["mileage_km"] * factor), source="other")
        record = booked(crawls, book).records[-1]
        assert ([check.name for check in record.failures], record.stored) == (failures, not failures)


def test_an_unreadable_price_is_still_a_sighting(first):
    book = book_of(on(1).assign(price=CARS["price"].astype("str").mask(CARS.index == 0, "on request")), book=first)
    row = book.listings.set_index("id").loc[CARS["id"][0]]
    assert pd.isna(row["gone_on"]) and row["left_out"].startswith("no readable price") and row["price_changes"] == 0


def test_loading_twice_changes_nothing_and_an_earlier_crawl_is_refused(first):
    assert book_of(on(0), book=first) is first
    with pytest.raises(InputError, match="in order of date"):
        book_of(on(-1), book=first)


def test_what_is_stored_has_features_and_no_seller_and_ignores_a_killed_write(tmp_path):
    tables, empty = Tables(tmp_path), booked([])
    cars = on(0).assign(**{"seller": "Ann", "title": "Nice car, call +44 7700 900123", "boot (l)": 400})
    book = booked(crawls_of(cars, Mapping.checked(features={"numeric": ["boot (l)"]})))
    book.commit(tables, empty)
    tables.replace("listings", tables.read("listings")[:5])
    stored = Book.read(tables)
    pd.testing.assert_frame_equal(stored.listings, book.listings.sort_index(), check_like=True)
    assert not any(word in exported(tables, "listings").to_csv() for word in ("Ann", "7700"))
    assert failing_crawls(tables) == []
    book_of(on(1, CARS[:11]), book=stored).commit(tables, stored)
    assert "FAILED" in failing_crawls(tables)[0]


def test_a_model_that_titles_call_by_another_name_is_no_stray():
    searches = {"Golf": ["Golf TDI"], "Polo": ["Polo Life"], "Up": ["Up GTI"], "Transporter": ["Bulli"]}
    searches["5"] = ["540i", "X3", "118d", "745e", "320d"]
    rows = [(f"VW {title}", model) for model, titles in searches.items() for title in titles * 10]
    rows = pd.DataFrame(rows, columns=["title", "model"]).assign(make="VW", trim="", price=1, mileage_km=1)
    assert set(rows["title"][oddities(rows) == STRAY]) == {"VW X3", "VW 118d", "VW 745e", "VW 320d"}


def test_real_breakage_is_caught_by_general_rules(data):
    crawls = autoscout24()
    days = ("2025-09-02", "2025-09-03", "2025-09-24", "2025-12-04", "2025-12-12", "2026-03-01")
    book = booked([crawl for crawl in crawls if f"{crawl.day:%Y-%m-%d}" in days])
    emptied = {record.date: record.trouble for record in book.records}
    assert not emptied["2025-09-03"] and "gearbox" in emptied["2025-09-24"]
    assert "power_kw" in emptied["2025-12-12"] and "power_kw" not in emptied["2025-12-04"]
    rows = pd.concat(crawl.rows for crawl in crawls)
    assert ((rows["left_out"] == TEST) == rows["title"].str.contains("TEST LISTING")).all()
    strays, other_bmw = rows["left_out"] == STRAY, (rows["model"] == "5") & ~rows["title"].str.match("BMW ?5")
    assert strays[other_bmw].mean() > 0.99 and not strays[~other_bmw].any()
