import pytest

from revalue import InputError
from revalue.reading.delivery import Checked, read_sales
from revalue.reading.mapping import Mapping
from revalue.store import loading
from revalue.store.peers import check_units
from revalue.store.tables import Tables

MILE = 1.609344


@pytest.fixture
def month(simulated):
    return simulated.query("date >= '2025-04-01'").loc[:, :"region"]


@pytest.fixture
def checked(tmp_path):
    def read(rows, name="new.parquet", **mapping):
        rows.to_parquet(tmp_path / name, index=False)
        delivery = read_sales(tmp_path / name, Mapping(**mapping), None, Mapping())
        return Checked(delivery, delivery.rows["id"][:0], {})

    return read


@pytest.fixture
def tables(simulated, checked, tmp_path):
    tables = Tables(tmp_path / "tables")
    loading.load(tables, checked(simulated.query("'2024-08-01' <= date < '2025-04-01'"), "old.parquet"))
    return tables


def scaled(rows, factor, *names):
    return rows.assign(**{name: rows[name] * factor for name in names})


@pytest.mark.parametrize(
    ("factor", "names", "guess", "past_a_gate"),
    [
        (1 / MILE, ["mileage_km"], "in miles", False),
        (MILE, ["mileage_km"], "taken for miles", False),
        (0.001, ["mileage_km"], "in another unit", True),
        (7.5, ["price", "new_price"], "in another unit", True),
        (0.01, ["new_price"], "in another unit", True),
    ],
)
def test_a_file_in_another_unit_is_stopped_until_trusted(tables, checked, month, factor, names, guess, past_a_gate):
    rows = scaled(month, factor, *names)
    with pytest.raises(InputError, match=f"new.parquet: {names[0]} is typically .*{guess}.*trust_units"):
        check_units(tables, [checked(rows)], gated=past_a_gate is False)
    check_units(tables, [checked(rows, trust_units=names)], gated=False)
    if past_a_gate:
        check_units(tables, [checked(rows)], gated=True)


def test_honest_files_pass(tables, checked, month):
    crash, little_used = scaled(month, 0.6, "price"), month.query("mileage_km < 40_000")
    dear = month.nlargest(40, "price").assign(model="Unheard-of")
    for rows in (month, month[:6], crash, little_used, dear, month.query("fuel == 'electric'")):
        check_units(tables, [checked(rows)], gated=False)


def test_a_first_file_is_held_to_common_sense_and_to_the_files_beside_it(checked, month, tmp_path):
    empty = Tables(tmp_path / "none")
    for factor in (1e-4, 0):
        with pytest.raises(InputError, match="the usual 15,000 km a year"):
            check_units(empty, [checked(scaled(month, factor, "mileage_km"))], gated=False)
    with pytest.raises(InputError, match="times new_price"):
        check_units(empty, [checked(scaled(month, 1e-3, "price"))], gated=False)
    with pytest.raises(InputError, match=r"b\.parquet: mileage_km"):
        check_units(empty, [checked(month), checked(scaled(month, MILE, "mileage_km"), "b.parquet")], gated=False)


def test_a_corrected_mapping_is_not_held_to_the_files_own_misreading(checked, month, tmp_path):
    tables, miles = Tables(tmp_path / "own"), scaled(month, 1 / MILE, "mileage_km")
    loading.load(tables, checked(miles))
    corrected = checked(miles, columns={"mileage_km": {"from": "mileage_km", "unit": "mi"}})
    check_units(tables, [corrected], gated=False)
    assert loading.load(tables, corrected).added == len(month)


def test_cars_that_look_like_miles_are_valued_with_a_note(valuer, month):
    miles = scaled(month, 1 / MILE, "mileage_km")
    assert valuer.value(miles)["note"].str.contains("mileage_km looks as if it were in miles").all()
    for rows, mapping in ((month, None), (miles, Mapping(trust_units=["mileage_km"]))):
        assert not valuer.value(rows, mapping=mapping, as_of="2029-01-01")["note"].str.contains("miles").any()


@pytest.mark.parametrize("name", ["mileage_km", "new_price", "contract_rv"])
def test_cars_in_thousands_are_not_valued(valuer, month, name):
    book = month.assign(term_months=24, contract_rv=month["price"] * 0.7)
    with pytest.raises(InputError, match=f"{name} is typically 0.00"):
        valuer.portfolio(scaled(book, 0.001, name))


def test_new_prices_in_another_currency_are_not_valued_until_trusted(valuer, month):
    crowns = scaled(month, 7.5, "new_price")
    with pytest.raises(InputError, match=r"new_price is typically 7\.\d+ times .*trust_units"):
        valuer.value(crowns)
    assert valuer.value(crowns, mapping=Mapping(trust_units=["new_price"]))["value"].notna().all()
