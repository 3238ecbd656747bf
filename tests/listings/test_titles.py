import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import titles as benchmark
from revalue.errors import InputError
from revalue.listings.titles import KnownNames, read_names, with_names

LINES = {
    "Volkswagen": "Golf|Golf Plus|Polo|Polo 1|Passat",
    "BMW": "3 Series|X1|M",
    "Mercedes-Benz": "C-Class",
    "Škoda": "Octavia",
    "Audi": "A4",
    "Mazda": "CX-3|6",
    "Peugeot": "2008|308",
    "Land Rover": "Range Rover|Range Rover Sport",
    "比亚迪": "秦|秦PLUS",
}
KNOWN = pd.DataFrame([(make, model) for make in LINES for model in LINES[make].split("|")], columns=["make", "model"])
NAMES = KnownNames(KNOWN)


@pytest.mark.parametrize(
    ("title", "make", "model"),
    [
        ("VW Golf Plus 1.6 TDI", "Volkswagen", "Golf Plus"),
        ("VolkswagenPolo1.0 TSI", "Volkswagen", "Polo"),
        ("Volkswagon Pasat Variant", "Volkswagen", "Passat"),
        ("2008 Peugeot 308 SW", "Peugeot", "308"),
        ("SKODA OCTAVIA", "Škoda", "Octavia"),
        ("Octavia Combi", "Škoda", "Octavia"),
        ("Mercedes C220 CDI", "Mercedes-Benz", "C-Class"),
        ("BMW 320d Pack M", "BMW", "3 Series"),
        ("BMW Seria 3", "BMW", "3 Series"),
        ("BMWX1 sDrive", "BMW", "X1"),
        ("AudiA435TDI", "Audi", "A4"),
        ("Land-Rover Range Rover Sport HSE", "Land Rover", "Range Rover Sport"),
        ("比亚迪秦PLUS 2021款", "比亚迪", "秦PLUS"),
        ("BMW Z4 M", "BMW", None),
        ("Mazda CX-30", "Mazda", None),
        ("Mazda 1.6 Sport", "Mazda", None),
        ("Nice family car, better than an Audi A4", None, None),
    ],
)
def test_titles(title, make, model):
    assert NAMES.match("", "", title) == (make, model)


@given(st.text(), st.sampled_from(["", "BMW", "Tatra", "-"]))
def test_any_text_gives_a_known_model_or_none(title, make):
    assert NAMES.match(make, "", title)[1] in {None, *KNOWN["model"]}


def test_only_gaps_are_filled_and_in_the_rows_own_spelling():
    rows = pd.DataFrame({"make": ["AUDI", None, "BMW", None], "model": ["a4", None, None, None]}, dtype="str")
    named = with_names(rows, pd.Series(["VW Golf", "Audi A4 Avant", "X1 xDrive", None], dtype="str"), KNOWN)
    assert named.fillna("").to_numpy().tolist() == [["AUDI", "a4"], ["AUDI", "a4"], ["BMW", "X1"], ["", ""]]


def test_a_list_of_names_needs_its_two_columns(tmp_path):
    KNOWN.rename(columns={"model": "line"}).to_csv(file := tmp_path / "names.csv", index=False)
    with pytest.raises(InputError, match="needs the columns make and model"):
        read_names(tmp_path, file)


def test_real_titles(data):
    assert benchmark.measure(False)["model right"].min() > 0.98
