import pickle

import pandas as pd
import pytest

from revalue import InputError
from revalue.reading import limits, survey
from revalue.reading.files import read_file
from revalue.reading.writing import write_table
from revalue.valuation import batches


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(limits, "CHUNK_ROWS", 40)
    monkeypatch.setattr(survey, "SAMPLE_ROWS", 45)


@pytest.fixture
def fleet(simulated):
    return simulated.query("usage != 'taxi'").tail(130).loc[:, :"region"].drop(columns="price").reset_index(drop=True)


@pytest.fixture
def awkward(fleet):
    """Only the last row says how numbers and dates are spelt, and that the last two columns are text."""
    cells = fleet.assign(
        date="03/04/2025",
        mileage_km=(fleet["mileage_km"].clip(1000, 999_000) * 0.62).map("{:,.0f}".format).str.replace(",", "."),
        new_price=fleet["new_price"].astype(int),
        power_kw=fleet["power_kw"].astype(int),
        battery_kwh="",
        **{"": ""},
        code="7",
    )
    cells.loc[129, ["date", "mileage_km", "code", ""]] = ["03/25/2025", "41.000,5", "007", "late"]
    return cells


def shipped(address, work, chunks):
    return (pickle.loads(pickle.dumps(work))(pickle.loads(pickle.dumps(chunk))) for chunk in chunks)


@pytest.mark.parametrize(("job", "out"), [("value", "out.csv"), ("value", "out.xlsx"), ("forecast", "out.parquet")])
def test_chunks_give_what_the_whole_file_gives(valuer, awkward, tmp_path, monkeypatch, job, out):
    monkeypatch.setattr(batches, "spread", shipped)
    awkward.to_csv(tmp_path / "cars.csv", index=False, sep=";")
    told = []
    written = getattr(valuer, f"{job}_file")(
        tmp_path / "cars.csv", tmp_path / out, progress=lambda *counts: told.append(counts)
    )
    whole = getattr(valuer, job)(tmp_path / "cars.csv")
    write_table(whole, tmp_path / f"whole-{out}")
    read = {"csv": pd.read_csv, "parquet": pd.read_parquet, "xlsx": read_file}[out.split(".")[1]]
    pd.testing.assert_frame_equal(read(tmp_path / out), read(tmp_path / f"whole-{out}"), check_exact=True)
    assert whole["valued_on"].dt.month.eq(3).all()
    assert whole["note"].str.contains("as if it were in miles").all()
    assert (written.rows, written.valued, len(written.warnings)) == (130, 130, 1)
    assert told[-4:] == [(39, 130), (79, 130), (119, 130), (130, 130)]


def test_each_file_of_a_folder_has_its_own_spelling_and_columns(valuer, fleet, tmp_path):
    (tmp_path / "in").mkdir()
    fleet[:50].to_csv(tmp_path / "in/a.csv", index=False, sep=";", decimal=",")
    fleet[50:90].assign(colour="red").to_parquet(tmp_path / "in/b.parquet")
    fleet[90:].to_json(tmp_path / "in/c.jsonl", orient="records", lines=True, date_format="iso")
    valuer.value_file(tmp_path / "in", tmp_path / "out.csv")
    found = pd.read_csv(tmp_path / "out.csv")
    assert found["value"].equals(valuer.value(fleet)["value"])
    assert found["colour"].count() == 40
    assert valuer.value(tmp_path / "in")["value"].equals(found["value"])
    assert valuer.grid(tmp_path / "in" / "*")["value"].equals(valuer.grid(fleet)["value"])


def test_a_failure_in_a_late_chunk_leaves_the_old_output(valuer, fleet, tmp_path):
    fleet.to_csv(tmp_path / "cars.csv", index=False)
    (tmp_path / "out.csv").write_text("old")

    def stop(done, total):
        if done > 100:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        valuer.value_file(tmp_path / "cars.csv", tmp_path / "out.csv", progress=stop)
    assert {file.name for file in tmp_path.iterdir()} == {"cars.csv", "out.csv"}
    assert (tmp_path / "out.csv").read_text() == "old"


@pytest.mark.parametrize("name", ["cars.csv", "cars.parquet"])
def test_a_header_alone_gives_a_header(valuer, fleet, tmp_path, name):
    write_table(fleet[:0], tmp_path / name)
    assert valuer.value_file(tmp_path / name, tmp_path / "out.csv").rows == 0
    assert list(pd.read_csv(tmp_path / "out.csv"))[-1] == "model_version"


def test_an_input_is_never_overwritten(valuer, fleet, tmp_path):
    fleet.to_csv(tmp_path / "cars.csv", index=False)
    with pytest.raises(InputError, match="also an input"):
        valuer.value_file(tmp_path / "*.csv", tmp_path / "cars.csv")
