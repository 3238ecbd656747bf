import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from revalue import InputError
from revalue.reading.mapping import Mapping
from revalue.reading.rows import read_rows


def read(cells, **mapping):
    return read_rows(pd.DataFrame(cells), Mapping.model_validate(mapping), "cars.csv")


@pytest.mark.parametrize(
    ("field", "cells", "numbers"),
    [
        ("mileage_km", ["2万公里", "0.01万公里"], [20_000, 100]),
        ("mileage_km", ["214 000 km", "19\u00a0700km", "10 mi", "45k"], [214_000, 19_700, 16.09344, 45_000]),
        ("price", ["£30,495", " £8,000", "950"], [30_495, 8000, 950]),
        ("price", ["1.234,50 €", "12.500 €"], [1234.5, 12_500]),
        ("price", ["1,234.50", "12'500", "1,23,456", "1.5e4"], [1234.5, 12_500, 123_456, 15_000]),
        ("price", ["9.500,-", "1.200.000"], [9500, 1_200_000]),
        ("price", ["US$23,430", '="8834"', "US$900"], [23_430, 8834, 900]),
        ("engine_l", ["1 600 cm3", "2.0 L"], [1.6, 2]),
        ("engine_l", ["1.598", "1.968"], [1.598, 1.968]),
        ("power_kw", ["100 PS", "85 kW"], [73.55, 85]),
        ("battery_health", ["81%", "0.81", "81"], [0.81] * 3),
    ],
)
def test_numbers_as_people_write_them(field, cells, numbers):
    assert read({field: cells}).rows[field].tolist() == pytest.approx(numbers)


@given(st.integers(0, 10**11), st.sampled_from([(",", "."), (".", ","), (" ", ","), ("'", "."), ("", ",")]))
def test_any_amount_survives_any_spelling(cents, marks):
    text = f"{cents / 100:,.2f}".translate({ord(","): marks[0], ord("."): marks[1]})
    assert read({"price": [text]}).rows["price"][0] == pytest.approx(cents / 100)


@pytest.mark.parametrize("cell", ["ask", "12-15", "1,2,3", "5 990 RON", "100 km", "inf"])
def test_an_unreadable_price_is_empty_and_quoted(cell):
    reading = read({"price": ["5 990", "7 000", cell, "NULL", "-"]}, currency="EUR")
    assert reading.rows["price"].notna().tolist() == [True, True, False, False, False]
    assert reading.unreadable["price"].to_dict() == {2: cell}


def test_a_cells_own_unit_is_not_applied_twice():
    columns = {"mileage_km": {"from": "odo", "times": 10_000}}
    assert read({"odo": ["2万公里", "3"]}, columns=columns).rows["mileage_km"].tolist() == [20_000, 30_000]


@pytest.mark.parametrize(
    ("cells", "day"),
    [
        (["2022年01月"], "2022-01-01"),
        (["2021-06-28T23:10:00+02:00"], "2021-06-28"),
        (["12/7/2009", "12/31/2009"], "2009-12-07"),
        (["12/7/2009", "31/12/2009"], "2009-07-12"),
        (["03.04.2021"], "2021-04-03"),
        (["03-2019"], "2019-03-01"),
        (["Jul-03"], "2003-07-01"),
        (["5 Mar 2021"], "2021-03-05"),
        (["20210628"], "2021-06-28"),
        (["44375"], "2021-06-28"),
    ],
)
def test_dates_as_people_write_them(cells, day):
    assert read({"date": cells}).rows["date"][0] == pd.Timestamp(day)


@pytest.mark.parametrize(
    ("columns", "key", "settled", "expected"),
    [
        ({"date": ["03/04/2021"]}, "date_order", "mdy", pd.Timestamp("2021-03-04")),
        ({"date": ["03/04/2021", "25/04/2021", "04/25/2021"]}, "date_order", "dmy", pd.Timestamp("2021-04-03")),
        ({"price": ["1.234", "950"]}, "decimal", ",", 1234),
        ({"price": ["88.343"], "engine_l": ["1.6"]}, "decimal", ",", 88_343),
    ],
)
def test_an_ambiguous_column_names_the_key_that_settles_it(columns, key, settled, expected):
    with pytest.raises(InputError, match=f"cars.csv, column '{next(iter(columns))}'.*{key}"):
        read(columns)
    assert read(columns, **{key: settled}).rows.iloc[0, 0] == expected


def test_dates_with_dots_do_not_follow_a_column_with_slashes():
    rows = read({"date": ["03/31/2010"], "registered_on": ["01.07.2003"]}).rows
    assert rows.iloc[0].tolist() == [pd.Timestamp("2010-03-31"), pd.Timestamp("2003-07-01")]


def test_dates_that_a_spreadsheet_half_converted_are_refused():
    swapped = [pd.Timestamp(2010, month, 3) for month in (1, 5, 9)]
    with pytest.raises(InputError, match="swapped"):
        read({"date": [*swapped, "03/25/2010"]})
    assert read({"date": [*swapped, pd.Timestamp("2010-03-20"), "03/25/2010"]}).rows["date"].notna().all()


def test_a_column_of_units_or_currencies_is_heeded():
    cells = {"odo": [10, 10], "Odometer unit": ["km", "Miles"], "price": [900, 800], "Currency": ["EUR", "RON"]}
    reading = read(cells, columns={"mileage_km": "odo"}, currency="EUR")
    assert reading.rows["mileage_km"].tolist() == pytest.approx([10, 16.09344])
    assert reading.unreadable["price"].to_dict() == {1: "800 ron"}
    with pytest.raises(InputError, match=r"both EUR and RON.*currency in the mapping"):
        read(cells)
    converted = read({"price_eur": [900], "currency": ["RON"]}, columns={"price": "price_eur"}, currency="EUR")
    assert converted.rows["price"].tolist() == [900]


def test_a_header_in_another_currency_is_refused():
    assert read({"Price ($)": [900]}, currency="CAD").rows["price"].tolist() == [900]
    with pytest.raises(InputError, match=r"'Price \(€\)' is in EUR, but prices here are in USD"):
        read({"Price (€)": [900]}, currency="USD")


def test_sums_constants_and_extracts():
    columns = {
        "new_price": {"from": ["ask", "saving"], "times": 10_000},
        "make": {"file_name": True},
        "model": {"from": "title", "extract": r"^(\w+)"},
        "model_year": {"value": 2005},
    }
    rows = read({"ask": ["34.8", "9"], "saving": ["13.31", ""], "title": ["GLC 300"] * 2}, columns=columns).rows
    assert rows.iloc[0].tolist() == [481_100, "cars", "GLC", 2005]
    assert pd.isna(rows["new_price"][1])


def test_a_mapped_header_is_not_also_read_under_its_own_name():
    assert list(read({"model": ["x"], "Mileage KM": [1]}, columns={"trim": "model"}).rows) == ["trim", "mileage_km"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('curency = "EUR"', "curency: unknown key"),
        ('[columns]\nmilage = "km"', "columns.milage is not a field"),
        ('[columns]\nmileage_km = { from = "km", unit = "furlong" }', "use one of km"),
        ('[columns]\nprice = "cost"\n[features]\nnumeric = ["Cost"]', "is the price itself"),
        ("[columns", "not valid"),
    ],
)
def test_a_bad_mapping_is_named(tmp_path, text, message):
    (tmp_path / "map.toml").write_text(text)
    with pytest.raises(InputError, match=f"map.toml.*{message}"):
        Mapping.from_toml(tmp_path / "map.toml")


def test_the_first_readable_of_several_columns_and_a_list_of_lists():
    columns = {"mileage_km": {"from": ["a", "b"], "first": True}, "equipment": {"from": ["c", "d"], "join": ", "}}
    cells = {"a": ["", "5", "lots"], "b": ["7", "8", ""], "c": [["x", "y"], [], ["x"]], "d": [["z"], ["z"], []]}
    reading = read(cells, columns=columns)
    assert reading.rows.fillna({"mileage_km": 0}).to_numpy().tolist() == [["x, y, z", 7], ["z", 5], ["x", 0]]
    assert reading.unreadable["mileage_km"].tolist() == ["lots"]


def test_a_row_of_units_is_heeded():
    assert read({"mileage_km": ["km", "5"]}).rows["mileage_km"][1] == 5
    with pytest.raises(InputError, match='unit = "miles"'):
        read({"mileage_km": ["(miles)", "5"]})


def test_text_is_tidied_as_the_keys_of_stored_rows_need():
    cells = [" a\u2028 b\x1f", "a\u00a0\u200bb", "\ufeff\uff41\nb", "7.0", "N/A"]
    assert read({"trim": cells}).rows["trim"].fillna("").tolist() == ["a b", "a b", "a b", "7", ""]
