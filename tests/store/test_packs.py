from dataclasses import replace

import pandas as pd
import pytest

from revalue.expectations.validation import validate
from revalue.reading.delivery import read_market, read_sales
from revalue.reading.mapping import Mapping
from revalue.simulate.batteries import retired_packs
from revalue.store import loading
from revalue.store.exporting import export
from revalue.store.ledger import Ledger
from revalue.store.snapshot import market_series, take_battery_snapshot
from revalue.store.workspace import Workspace


@pytest.fixture
def workspace(tmp_path):
    return Workspace.at(tmp_path / "home", "battery")


@pytest.fixture
def load(workspace, tmp_path):
    def load(rows):
        rows.to_csv(tmp_path / "packs.csv", index=False)
        delivery = read_sales(tmp_path / "packs.csv", Mapping(), None, Mapping(), "battery")
        return loading.load(workspace.tables, validate(delivery, workspace.settings.ingest))

    return load


def test_impossible_rows_are_set_aside_with_their_reasons(workspace, load):
    rows = retired_packs(40, fault_share=0).drop(columns="date").astype(object)
    faults = {
        "health": "140%",
        "cycles": -5,
        "capacity_kwh": 0,
        "price": "ask",
        "service_hours": 100,
        "wear": "scuffed",
    }
    for place, (name, cell) in enumerate(faults.items()):
        rows.loc[place, name] = cell
    loaded = load(rows)
    assert (loaded.added, loaded.emptied) == (35, {"wear": 1})
    assert export(workspace, "rejected")["reason"].str.split(" (", regex=False).str[0].tolist() == [
        "health is outside 0.1 to 1.1",
        "cycles is outside 0 to 100000",
        "capacity_kwh is outside 0.1 to 2000",
        "no readable price",
        "more cycles than its hours allow",
    ]


def test_a_file_in_percent_is_the_same_file(load):
    rows = retired_packs(40)
    first = load(rows)
    spelt = rows.assign(
        health=rows["health"].map("{:.1%}".format), new_price_index=rows["new_price_index"].map("{}%".format)
    )
    again = load(spelt)
    assert (again.batch, again.added, again.replaced) == (first.batch, 0, 0)


def test_an_id_corrects_its_own_pack_and_no_other(load):
    rows = retired_packs(40)
    load(rows)
    assert load(rows[:2].assign(price=[900, 950])).replaced == 2
    others = load(retired_packs(40, seed=1).assign(id=rows["id"]))
    assert (others.added, others.replaced) == (40, 0)


def test_one_market_table_serves_both_assets_and_can_be_read_as_it_was(workspace, load, tmp_path):
    load(retired_packs(40))
    before, shared = take_battery_snapshot(workspace, workspace.settings), replace(workspace, asset="vehicle").tables
    table = pd.DataFrame({"month": ["2024-01", "2024-02"], "Retired price index": ["-2.2%", "0"], "fuel": [1.5, -1]})
    table.to_csv(tmp_path / "market.csv", index=False)
    assert (
        loading.load(
            shared, validate(read_market(tmp_path / "market.csv", Mapping()), workspace.settings.ingest)
        ).rejected
        == 1
    )
    after = take_battery_snapshot(workspace, workspace.settings)
    assert sorted(after.context.series["value"]) == [-2.2, 0]
    assert market_series(shared, Ledger.read(shared), "vehicle")["series"].tolist() == ["fuel"]
    assert before.fingerprint != after.fingerprint
    for snapshot in (before, after):
        assert take_battery_snapshot(workspace, workspace.settings, snapshot.tables).fingerprint == snapshot.fingerprint


def test_undated_packs_with_no_id_are_stored_once(load):
    rows = retired_packs(40, fault_share=0).drop(columns=["id", "date"])
    load(rows[:30])
    assert (load(rows[20:]).added, load(rows).added) == (10, 0)
