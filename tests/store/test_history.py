import pandas as pd
import pytest

from revalue.expectations.validation import validate
from revalue.reading.delivery import read_sales
from revalue.reading.mapping import Mapping
from revalue.reading.writing import write_table
from revalue.store import loading
from revalue.store.exporting import export
from revalue.store.identity import row_hashes
from revalue.store.ledger import Event, Ledger
from revalue.store.snapshot import take_snapshot
from revalue.store.tables import Tables
from revalue.store.workspace import Workspace


@pytest.fixture
def workspace(tmp_path):
    return Workspace.at(tmp_path / "home")


@pytest.fixture
def load(workspace, tmp_path):
    def load(rows, name="sales.csv", **mapping):
        write_table(rows, tmp_path / name)
        known = Ledger.read(workspace.tables).market
        delivery = read_sales(tmp_path / name, Mapping.model_validate(mapping), None, known)
        return loading.load(workspace.tables, validate(delivery, workspace.settings.ingest))

    return load


@pytest.fixture
def first(simulated):
    return simulated.head(40)


def mark(workspace, batch, action, **more):
    Ledger.read(workspace.tables).commit(workspace.tables, Event(batch=batch, action=action, **more))


def prices(workspace):
    return sorted(export(workspace, "sales")["price"])


@pytest.mark.parametrize("dropped", [[], ["id"]])
def test_loading_twice_changes_nothing(workspace, load, first, dropped):
    rows = first.drop(columns=dropped).assign(price=[-1, *first["price"][1:]])
    load(rows)
    before = sorted(workspace.home.rglob("*"))
    assert load(rows).unchanged == 39
    assert sorted(workspace.home.rglob("*")) == before
    load(rows[::-1], "again.xlsx")
    assert prices(workspace) == sorted(first["price"][1:])


def test_a_correction_replaces_and_its_withdrawal_restores(workspace, load, first):
    load(first)
    fixed = load(first.head(2).assign(price=[111, 222]), "fix.csv")
    assert (fixed.replaced, fixed.added) == (2, 0)
    load(first)
    assert prices(workspace) == sorted([111, 222, *first["price"][2:]])
    mark(workspace, fixed.batch, "withdrawn")
    assert load(first.head(2).assign(price=[111, 222]), "fix.csv").state == "withdrawn"
    assert prices(workspace) == sorted(first["price"])
    mark(workspace, fixed.batch, "reinstated")
    assert prices(workspace)[:2] == [111, 222]


@pytest.mark.parametrize("change", [{"mileage_km": 5.0}, {"date": pd.Timestamp("2022-03-01")}, {"trim": "Other"}])
def test_any_one_field_can_be_corrected(load, first, change):
    load(first)
    assert load(first.head(3).assign(**change), "fix.csv").replaced == 3


@pytest.mark.parametrize("named", [True, False])
def test_row_numbers_as_ids_never_overwrite(workspace, load, simulated, named):
    rows = simulated if named else simulated[["price", "mileage_km"]].assign(model_year=2020, date="2025-01-01")
    for part in range(3):
        load(rows[200 * part : 200 * (part + 1)].assign(id=range(200)), f"{part}.csv")
    assert prices(workspace) == sorted(rows["price"][:600])


def test_a_growing_file_stores_only_its_new_rows(load, first, simulated):
    load(first)
    loaded = load(simulated.head(60))
    assert (loaded.added, loaded.unchanged) == (20, 40)


def test_a_file_read_again_in_other_units_replaces_its_first_reading(workspace, load, first):
    rows = first.drop(columns="id")
    load(rows)
    load(rows, columns={"price": {"from": "price", "times": 10}})
    assert prices(workspace) == sorted(10 * first["price"])
    load(rows)
    assert prices(workspace) == sorted(first["price"])


def test_one_month_of_a_batch_can_be_quarantined(workspace, load, simulated):
    rows = simulated.head(600)
    mark(workspace, load(rows).batch, "quarantined", months="2022-02")
    assert prices(workspace) == sorted(rows["price"][rows["date"].dt.month != 2])


def test_a_load_that_was_cut_short_is_invisible_and_can_be_repeated(workspace, load, first, simulated, monkeypatch):
    load(first)
    append, later = Tables.append, simulated[40:80].assign(mileage_km=[-1, *range(39)])

    def fail_at_commit(self, name, rows):
        if name == "batches":
            raise OSError("No space left on device")
        append(self, name, rows)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(Tables, "append", fail_at_commit)
        load(later, "later.csv")
    assert (len(prices(workspace)), len(export(workspace, "rejected"))) == (40, 0)
    load(later, "later.csv")
    assert len(prices(workspace)) == 79
    assert export(workspace, "rejected")[["file", "row"]].to_numpy().tolist() == [["later.csv", 2]]


def test_other_columns_are_kept_but_are_features_only_when_declared(workspace, load, first, simulated):
    load(first.assign(**{"Paint (code)": "007", "seats": "5", "seen": "2020-01-05"}))
    assert export(workspace, "sales")["seen"].eq("2020-01-05").all()
    assert export(workspace, "sales")["Paint (code)"].eq("007").all()
    assert {"seats", "true_value"}.isdisjoint(take_snapshot(workspace.tables, workspace.settings).sales)
    load(simulated[40:80].assign(seats=7), "next.csv", features={"numeric": ["seats"]})
    load(simulated[80:90].assign(Seats="2"), "unmapped.csv")
    seats = take_snapshot(workspace.tables, workspace.settings).sales["seats"]
    assert seats.value_counts().to_dict() == {5: 40, 7: 40, 2: 10}


def test_stored_keys_never_change():
    rows = pd.DataFrame({"make": ["Kia"], "price": [9000.0], "date": pd.to_datetime(["2024-05-01"]).as_unit("s")})
    assert (
        row_hashes(rows).tolist()
        == row_hashes(rows.iloc[:, ::-1].assign(later_field=None)).tolist()
        == [6035628883444427367]
    )


def test_a_load_that_was_killed_before_its_commit_can_be_repeated(workspace, load, first, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Ledger, "commit", lambda *_: 1 / 0)
        load(first)
    assert prices(workspace) == []
    assert load(first).added == len(first)
    assert prices(workspace) == sorted(first["price"])
