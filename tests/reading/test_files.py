import csv
import gzip
import io
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from revalue import InputError
from revalue.reading import limits
from revalue.reading.draft import draft_mapping
from revalue.reading.files import read_file
from revalue.reading.mapping import Mapping
from revalue.reading.rows import read_rows
from revalue.reading.writing import write_table

CLEAN = "make,price,date\nAudi,12500.5,2021-06-28\nKia,9000,2021-07-01\n"


def rows(path):
    return read_rows(read_file(path), Mapping(), str(path)).rows.reset_index(drop=True)


@pytest.fixture
def clean(tmp_path):
    (tmp_path / "clean.csv").write_text(CLEAN)
    return rows(tmp_path / "clean.csv")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffMAKE;Price ;Date\r\nAudi;12.500,50;28.06.2021\r\nKia;9.000;01.07.2021\r\n",
        CLEAN.replace(",", "\t"),
        "Sales for June\n\n" + CLEAN,
        "Sales,,\n,,\n" + CLEAN.replace("\nKia", "\n,,\n\n Kia ") + ",,\n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\n", ",\n"),
    ],
)
def test_a_file_as_users_save_it_reads_like_a_clean_one(tmp_path, clean, text):
    (tmp_path / "saved.csv").write_bytes(text.encode())
    pd.testing.assert_frame_equal(rows(tmp_path / "saved.csv"), clean)


@pytest.mark.parametrize("name", ["out.xlsx", "out.parquet", "out.csv.gz"])
def test_every_format_reads_back(tmp_path, clean, name):
    write_table(clean, tmp_path / name)
    pd.testing.assert_frame_equal(rows(tmp_path / name), clean)


def test_rows_are_numbered_as_a_spreadsheet_shows_them(tmp_path):
    (tmp_path / "a.csv").write_text("Title\n\n" + CLEAN.replace("\nKia", "\n\nKia"))
    assert read_file(tmp_path / "a.csv").index.tolist() == [4, 6]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", "make,price\nŠkoda,1".encode("cp1250"), "encoding"),
        ("a.csv", (CLEAN + "Kia,9,000,2021-07-01\n").encode(), "row 4 has more cells"),
        ("a.csv", b"price,Price ,price\n1,2,3", "same name"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-12], "Cannot read"),
        ("a.xlsx", b"no workbook", "Cannot read"),
        ("a.parquet", b"no table", "Cannot read"),
    ],
)
def test_a_broken_file_is_named_with_its_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message) as caught:
        rows(tmp_path / name)
    assert name in str(caught.value)


def test_text_stays_text_in_spreadsheets(tmp_path):
    table = pd.DataFrame({"note": ["=1+1", "@x", "-2+3", "-5.5", "-"], "id": ["007"] * 5})
    write_table(table, tmp_path / "a.csv")
    write_table(table, tmp_path / "a.xlsx")
    assert read_file(tmp_path / "a.csv")["note"].tolist() == ["'=1+1", "'@x", "'-2+3", "-5.5", "-"]
    assert read_file(tmp_path / "a.xlsx").to_numpy().tolist() == table.to_numpy().tolist()


def test_a_failed_write_leaves_the_old_file(tmp_path, clean):
    write_table(clean, tmp_path / "a.parquet")
    with pytest.raises(InputError, match="two columns named 'make'"):
        write_table(clean[["make", "make"]], tmp_path / "a.parquet")
    assert len(read_file(tmp_path / "a.parquet")) == 2
    assert not list(tmp_path.glob(".*"))


def test_a_draft_finds_headers_and_units_and_says_what_is_missing(tmp_path):
    (tmp_path / "a.csv").write_text("Brand,报价(万),Odometer (mi),Year,colour\nKia,8.5,30000,2018,red\n")
    draft = draft_mapping(tmp_path / "a.csv")
    mapping = Mapping.model_validate(tomllib.loads(draft.text))
    found = read_rows(read_file(tmp_path / "a.csv"), mapping, "a.csv").rows.iloc[0]
    assert found.to_dict() == {"price": 85_000, "make": "Kia", "model_year": 2018, "mileage_km": 48_280.32}
    assert draft.missing == ["date"]


def test_a_draft_of_real_sales_warns_of_their_units(data):
    draft = draft_mapping(data / "58com" / "sales.csv.gz")
    assert (draft.columns["model"], draft.columns["trim"], draft.missing) == ("serial", "model", [])
    assert {line.split(":")[0] for line in draft.advice if "10000" in line} == {"price", "new_price", "mileage_km"}


def test_json_lines_with_nested_keys_gaps_and_dates_in_milliseconds(tmp_path, clean):
    lines = ['{"make": "Audi", "price": 12500.5, "date": 1624838400000, "seller": {"city": "Metz"}}', ""]
    (tmp_path / "a.jsonl").write_text("\n".join([*lines, '{"date": "2021-07-01", "price": "9,000", "make": "Kia"}']))
    pd.testing.assert_frame_equal(rows(tmp_path / "a.jsonl"), clean)
    assert read_file(tmp_path / "a.jsonl")["seller.city"].dropna().to_dict() == {1: "Metz"}


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.jsonl", "a.xlsx"])
def test_chunks_and_heads_are_parts_of_the_whole(tmp_path, monkeypatch, name):
    table = pd.DataFrame({"make": "Kia", "price": range(25)}, pd.RangeIndex(100, 150, 2, name="id"))
    table.to_parquet(tmp_path / "a.parquet")
    table.reset_index().to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    for other in ("a.csv", "a.xlsx"):
        write_table(table.reset_index(), tmp_path / other)
    whole = read_file(tmp_path / name)
    monkeypatch.setattr(limits, "CHUNK_ROWS", 4)
    pd.testing.assert_frame_equal(read_file(tmp_path / name), whole)
    pd.testing.assert_frame_equal(read_file(tmp_path / name, rows=6), whole.head(6))
    assert whole["id"].astype(int).tolist() == table.index.tolist()


def test_a_long_row_is_caught_wherever_a_chunk_starts(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "CHUNK_ROWS", 60)
    (tmp_path / "a.csv").write_text("make,price\n" + "Kia,1\n" * 119 + "Kia,9,000\n")
    with pytest.raises(InputError, match="row 121 has more cells"):
        read_file(tmp_path / "a.csv")


@given(st.lists(st.tuples(st.text('ab,"\n\r é'), st.floats(allow_infinity=False)), min_size=1))
def test_any_text_and_number_survive_a_csv(tmp_path_factory, cells):
    table, path = pd.DataFrame(cells, columns=["a,b", "number"]), tmp_path_factory.getbasetemp() / "any.csv"
    write_table(table, path)
    header, *found = csv.reader(io.StringIO(path.read_bytes().decode(), newline=""))
    assert header == list(table)
    assert [text for text, _ in found] == ["'" * text.startswith("\r") + text for text, _ in cells]
    np.testing.assert_array_equal([float(number or "nan") for _, number in found], table["number"])


def test_a_draft_takes_the_currency_and_units_that_cells_show(tmp_path):
    text = "price,mileage,age,engine size,power,seats,colour\n£9000,30000,3,1598,100 kW (136 PS),5,Bléu\n"
    (tmp_path / "a.csv").write_text(text, encoding="cp1252")
    draft = draft_mapping(tmp_path / "a.csv", "cp1252")
    mapping = Mapping.model_validate(tomllib.loads(draft.text))
    found = read_rows(read_file(tmp_path / "a.csv", mapping.encoding), mapping, "a.csv").rows.iloc[0].to_dict()
    assert found == {"price": 9000, "mileage_km": 48_280.32, "age_months": 36, "engine_l": 1.598, "power_kw": 100}
    assert mapping.currency == "GBP"
    assert '["seats"]\nnumeric' in draft.text


def test_a_workbook_of_excel_97(clean):
    pd.testing.assert_frame_equal(rows(Path(__file__).with_name("clean.xls")), clean)


def test_stray_quotes_do_not_swallow_rows_but_prose_may_span_lines(tmp_path):
    file, head = tmp_path / "cars.csv", "make,price,remark,date\n"
    file.write_text(head + 'Audi,1,"as seen,2021\nKia,2,,2021\nSeat,3,alloys 17",2021\n')
    with pytest.raises(InputError, match="row 2: a quote in column 'remark'"):
        read_file(file)
    file.write_text(head + 'Audi,1,"red, clean, tidy\nnew tyres, brakes, belt",2021\n')
    assert len(read_file(file)) == 1


def test_formulas_that_were_never_calculated_are_not_taken_for_zeros(tmp_path):
    table = pd.DataFrame({"make": ["Audi", "Kia", "Seat"], "mileage_km": "=54894*1.609"})
    table.to_excel(tmp_path / "cars.xlsx", index=False, engine="xlsxwriter")
    with pytest.raises(InputError, match="never calculated"):
        read_file(tmp_path / "cars.xlsx")
