import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.product import context, published, typed
from benchmarks.splits import next_month
from revalue import RevalueError
from revalue.model import folders
from revalue.model.cars import combine
from revalue.model.limits import limits
from revalue.model.outlook import Outlook
from revalue.model.published import Model
from revalue.reading.mapping import Features
from revalue.training import train
from revalue.valuation.valuer import Valuer


def test_values_are_near_the_simulated_truth_and_ranges_hold(valuer, market):
    found = valuer.value(market.sales(4000, seed=9, error_share=0).query("usage != 'taxi'"))
    assert (found["value"] / found["true_value"] - 1).abs().median() < 0.02
    assert 0.75 < found["price"].between(found["value_low"], found["value_high"]).mean() < 0.87


def test_the_index_follows_the_truth_through_a_shifting_mix(valuer, market):
    miss = valuer.model.pricer.outlook.index - market.index[: market.months]
    assert np.abs(miss - miss.mean()).max() < 0.015


@pytest.mark.parametrize("age_from", ["registered_on", "model_year"])
def test_a_trend_is_counted_once(sales, cars, market, age_from):
    """Prices at constant age are flat here, so three years on a car is worth what one three years older is now."""
    flat = sales.assign(price=sales["price"] * 100 / sales["true_index"])
    unknown = {"registered_on": sales["registered_on"].shift(len(sales))} if age_from == "model_year" else {}
    valuer = Valuer(published(flat.assign(**unknown), context(Features())))
    later = valuer.forecast(cars.drop(columns=list(unknown)), months=36, km_per_year=15_000)
    older = cars.assign(
        registered_on=cars["registered_on"] - pd.DateOffset(years=3), mileage_km=cars["mileage_km"] + 45_000
    )
    truth = market.true_value(older) / np.exp(market.index[market.months - 1])
    assert abs(np.log(later["value"] / truth).median()) < 0.04


@pytest.mark.parametrize(
    ("lost", "said"),
    [
        ({"new_price": np.nan}, "No new prices"),
        (dict.fromkeys(["make", "model", "trim"]), "No model names"),
        ({"date": pd.Timestamp("2025-04-30")}, "One month of sales"),
    ],
)
def test_it_trains_without_and_says_what_it_lost(sales, lost, said):
    rows = sales.tail(1500).assign(**lost).astype(sales.dtypes)
    pricer = train(rows, context(Features()))
    assert any(limit.startswith(said) for limit in limits(pricer, True))
    assert np.median(np.abs(pricer.values(rows) / rows["price"] - 1)) < 0.08


def test_a_stray_late_date_does_not_move_the_market(sales):
    rows = sales.tail(3000).copy()
    rows.loc[rows.index[-1], ["date", "price"]] = [pd.Timestamp("2026-11-01"), 500]
    assert train(rows, context(Features()), ["xgboost"]).schema.last_month == (2025 - 1970) * 12 + 3


def test_drift_and_season_are_learnt_only_as_far_as_the_history_goes():
    def learn(count):
        months = np.arange(count)
        index = 0.004 * months + 0.03 * np.sin(2 * np.pi * months / 12)
        return Outlook.learn(months, np.full(count, 2000), index, 0, {}, {})

    short, long = learn(12), learn(144)
    assert abs(short.drift) < 0.001
    assert not any(short.season)
    assert 0.003 < long.drift < 0.004
    assert long.season[0] == pytest.approx(0.03, abs=0.003)


def test_a_saved_model_is_plain_files_and_gives_the_same_values(valuer, cars, tmp_path):
    valuer.model.save(tmp_path / "model")
    assert {file.suffix for file in (tmp_path / "model").iterdir()} <= {".json", ".parquet", ".ubj", ".cbm"}
    cars.loc[:4, "model"] = "Unheard-of"
    pd.testing.assert_frame_equal(replace(valuer, model=Model.load(tmp_path / "model")).value(cars), valuer.value(cars))


def test_a_damaged_or_newer_model_is_refused(valuer, tmp_path, monkeypatch):
    valuer.model.save(tmp_path / "model")
    with monkeypatch.context() as patch, pytest.raises(RevalueError, match="Upgrade"):
        patch.setattr(folders, "FORMAT", 0)
        Model.load(tmp_path / "model")
    manifest = tmp_path / "model" / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": "v9"}))
    with pytest.raises(RevalueError, match=r"manifest\.json is damaged"):
        Model.load(tmp_path / "model")


def test_group_keys_never_change():
    assert combine([np.array([3], np.int32), np.array([1.5])], 1).tolist() == [7715450844796113929]


@pytest.mark.parametrize(("name", "limit"), [("58com", 3.7), ("uk", 1050), ("carvana", 470)])
def test_real_error_stays_below_the_boosters(data, name, limit):
    split = next_month(name)
    pricer = train(typed(split.train, split.features), context(split.features))
    assert split.error(pricer.values(typed(split.test, split.features))) < limit
