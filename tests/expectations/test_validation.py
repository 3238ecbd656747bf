import pandas as pd
import pytest
from great_expectations.expectations import ExpectColumnValuesToBeBetween

from revalue import InputError, RevalueError
from revalue.expectations.suites import Rule
from revalue.expectations.validation import failures, validate
from revalue.reading.delivery import read_market, read_sales
from revalue.reading.mapping import Mapping
from revalue.settings.training import Ingest

HEADER = "date,price,mileage_km,model_year,registered_on,power_kw\n"
GOOD = "2024-05-01,9000,50000,2019,2019-06-01,85\n"


def check(tmp_path, text, as_of=None, known=None, **mapping):
    (tmp_path / "sales.csv").write_text(text)
    return validate(read_sales(tmp_path / "sales.csv", Mapping(**mapping), as_of, known or Mapping()), Ingest())


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("2024-05-01,call us,50000,2019,,85", "no readable price (price 'call us')"),
        ("2024-05-01,0,50000,2019,,85", "price is outside"),
        ("2024-05-01,9000,-5,2019,,85", "mileage_km is outside"),
        (",9000,50000,2019,,85", "no readable date"),
        ("2099-05-01,9000,50000,2019,,85", "date is in the future"),
        ("2024-05-01,9000,50000,19,,85", "no usable registered_on"),
        ("2024-05-01,9000,50000,2060,,85", "sold before it was registered"),
        ("2024-05-01,9000,50000,2019,2025-01-01,85", "sold before it was registered"),
    ],
)
def test_a_bad_row_gets_its_number_and_reason(tmp_path, row, reason):
    reasons = check(tmp_path, HEADER + GOOD * 4 + row).reasons
    assert list(reasons.index) == [6]
    assert reasons[6].startswith(reason)


def test_a_bad_optional_value_is_emptied_and_counted(tmp_path):
    checked = check(tmp_path, HEADER + GOOD + GOOD.replace(",85", ",lots") + GOOD.replace(",85", ",65535"))
    assert (len(checked.reasons), checked.emptied) == (0, {"power_kw": 2})
    assert checked.delivery.rows["power_kw"].count() == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER, "no rows"),
        (HEADER.replace("price", "cost") + GOOD, "no column for price"),
        (HEADER.replace("date", "day") + GOOD, "--as-of"),
        (HEADER + GOOD * 2 + GOOD.replace("9000", ""), "1 of 3 rows are bad"),
    ],
)
def test_a_bad_file_stops(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        check(tmp_path, text)


def test_as_of_dates_only_a_file_that_has_no_dates(tmp_path):
    day = pd.Timestamp("2024-09-09")
    assert check(tmp_path, HEADER.replace("date", "day") + GOOD, day).delivery.rows["date"][2] == day
    assert check(tmp_path, HEADER + GOOD, day).delivery.rows["date"][2] == pd.Timestamp("2024-05-01")


def test_a_workspace_holds_one_currency(tmp_path):
    with pytest.raises(InputError, match="currency GBP, but this workspace has EUR"):
        check(tmp_path, HEADER + GOOD, known=Mapping(currency="EUR"), currency="gbp")


def test_a_rule_that_crashes_does_not_pass():
    rule = Rule(ExpectColumnValuesToBeBetween(column="price", min_value=1), ("price",), "too low")
    with pytest.raises(RevalueError, match="could not run"):
        failures(pd.DataFrame({"price": ["text", 2]}), [rule])


def test_market_series_come_wide_or_long(tmp_path):
    (tmp_path / "wide.csv").write_text("month,Fuel price,supply\n2024-01,1.8,\n2024-02,1.9,400\n")
    (tmp_path / "long.csv").write_text(
        "date,series,value\n2024-01,fuel_price,1.8\n2024-02,fuel_price,1.9\n2024-02,supply,400\n"
    )
    wide, long = (
        validate(read_market(tmp_path / name, Mapping()), Ingest()).delivery for name in ("wide.csv", "long.csv")
    )
    pd.testing.assert_frame_equal(wide.rows.reset_index(drop=True), long.rows.reset_index(drop=True))
    assert wide.numbers.tolist() == [2, 3, 3]
