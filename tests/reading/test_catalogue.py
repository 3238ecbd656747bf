import pandas as pd
import pytest

from revalue import InputError
from revalue.reading.delivery import read_sales
from revalue.reading.mapping import Mapping

CATALOGUE = "Make;Model;Trim;Year;List\nŠkoda;Fabia;Style;2019;20\nŠkoda;Fabia;Style;2020;21\nKia;Rio;;2020;15\n"
MAPPING = """
[catalogue]
file = "list.csv"
columns = { model_year = "Year", new_price = { from = "List", times = 1000 } }
"""
SALES = """date,price,mileage_km,make,model,trim,model_year,registered_on,new_price
2024-01-01,9000,50000,SKODA,fabia ,style,2019,,
2024-01-01,9000,50000,Skoda,Fabia,Style,,2020-05-01,
2024-01-01,9000,50000,Skoda,Fabia,Style,2020,,22500
2024-01-01,9000,50000,Skoda,Fabia,Active,2020,,
2024-01-01,9000,50000,Kia,Rio,,2020,,
"""


def new_prices(folder, catalogue=CATALOGUE, mapping=MAPPING):
    for name, text in {"list.csv": catalogue, "map.toml": mapping, "sales.csv": SALES}.items():
        (folder / name).write_text(text, encoding="utf-8")
    return read_sales(folder / "sales.csv", Mapping.from_toml(folder / "map.toml"), None, Mapping()).rows["new_price"]


def test_only_missing_new_prices_of_listed_cars_are_filled(tmp_path):
    assert new_prices(tmp_path).fillna(0).tolist() == [20_000, 21_000, 22_500, 0, 15_000]


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"catalogue": CATALOGUE + "kia;RIO;;2020;16\n"}, "rows 4 and 5 give two new prices"),
        ({"catalogue": CATALOGUE + "Kia;Ceed;;2020;ask\n"}, "row 5: cannot read new_price 'ask'"),
        ({"mapping": 'catalogue = "list.csv"'}, "list.csv has no column for new_price"),
        ({"mapping": 'catalogue = "../list.csv"'}, "own folder"),
    ],
)
def test_a_bad_catalogue_is_named(tmp_path, changed, message):
    with pytest.raises(InputError, match=message):
        new_prices(tmp_path, **changed)


def test_cars_are_valued_as_if_they_had_the_catalogues_price(valuer, cars, tmp_path):
    cars[["make", "model", "trim", "model_year", "new_price"]].to_parquet(tmp_path / "list.parquet")
    (tmp_path / "map.toml").write_text('catalogue = "list.parquet"')
    found = valuer.value(cars.drop(columns="new_price"), mapping=tmp_path / "map.toml")
    pd.testing.assert_frame_equal(found, valuer.value(cars).drop(columns="new_price"))
