from pathlib import Path

import pandas as pd
import pytest
from sqlalchemy import create_engine, make_url

from revalue import InputError, load
from revalue.reading.files import read_file
from revalue.reading.mapping import Mapping
from revalue.reading.rows import read_rows
from revalue.reading.sources import gathered

TABLE = """
CREATE TABLE sales (id uuid, date timestamptz, price numeric(12, 3), trim text, equipment text[], owners int);
INSERT INTO sales VALUES
    ('a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '2021-06-28 12:00', 12.500, '1.10', '{radio,tow bar}', NULL),
    (NULL, '2021-07-01 12:00', 9000, '2', NULL, 2)
"""


@pytest.fixture
def database(postgres):
    engine = create_engine(postgres)
    with engine.begin() as connection:
        connection.exec_driver_sql(TABLE)
    yield engine
    engine.dispose()


def names(*sources):
    with gathered(sources) as files:
        return [file.name for file in files]


def test_folders_and_globs(tmp_path):
    for name in ("b.csv.gz", "a.XLSX", "~$a.xlsx", ".c.csv", "SOURCE.md", "odd[1].csv"):
        (tmp_path / name).touch()
    assert names(tmp_path) == ["a.XLSX", "b.csv.gz", "odd[1].csv"]
    assert names(tmp_path / "odd[1].csv", tmp_path / "*.csv*") == ["odd[1].csv", "b.csv.gz"]
    with pytest.raises(InputError, match=r"There is no file .*\*\.tsv"):
        names(tmp_path / "*.tsv")


def test_a_query_keeps_its_types(postgres, database):
    with gathered([postgres], "SELECT * FROM sales WHERE trim LIKE '%' ORDER BY date::date;") as (file,):
        rows = read_rows(read_file(file), Mapping(), str(file)).rows
    assert not file.exists()
    assert rows.iloc[0].dropna().to_dict() == {
        "id": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
        "date": pd.Timestamp("2021-06-28"),
        "price": 12.5,
        "trim": "1.10",
        "equipment": "radio, tow bar",
    }
    assert rows["owners"].iloc[1] == 2


@pytest.mark.parametrize(
    ("query", "password", "message"),
    [
        ("SELECT * FROM cars", None, '"cars" does not exist'),
        ("SELECT * FROM sales WHERE false", None, "no rows"),
        ("DELETE FROM sales RETURNING *", None, "Cannot query"),
        ("SELECT 1; DELETE FROM sales", None, "Cannot query"),
        ("SELECT 1", "wr0ng-secret", "authentication failed"),
        ("SELECT 1", "wr0ng@secret", "%40"),
        (None, None, "--query"),
    ],
)
def test_a_bad_query_changes_nothing_and_shows_no_password(postgres, database, query, password, message):
    right = make_url(postgres).password
    url = postgres.replace(f":{right}@", f":{password or right}@")
    with pytest.raises(InputError, match=message) as caught, gathered([url], query):
        pass
    assert right not in str(caught.value)
    assert "secret" not in str(caught.value)
    assert len(pd.read_sql("sales", database)) == 2


def test_commands_take_a_query_and_keep_no_password(postgres, database, monthly_files, trained, revalue, prefect):
    month, out = pd.read_csv(monthly_files[2], parse_dates=["date"]), trained.home / "out.csv"
    month.to_sql("month", database, index=False)
    query = (postgres, "--query", "SELECT * FROM month")
    assert revalue("ingest", *query, home=trained.home)["files"][0]["added"] == len(month)
    revalue("value", *query, "-o", out, home=trained.home)
    assert pd.read_csv(out)["value"].equals(load(trained.home).value(month)["value"])
    kept = [file.read_bytes() for file in filter(Path.is_file, trained.home.rglob("*"))]
    told = [prefect.post(f"/{kind}/filter").raise_for_status().content for kind in ("flow_runs", "logs")]
    assert not any(make_url(postgres).password.encode() in content for content in kept + told)
