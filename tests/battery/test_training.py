from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.svm import SVR

from benchmarks.batteries import trained
from revalue import InputError, neural
from revalue.battery import contenders
from revalue.battery.autoencoder import Autoencoder
from revalue.battery.contenders import BDAE, CONTENDERS, TREES, Lesson
from revalue.battery.gate import Evidence, judge, monotonicity
from revalue.battery.packs import pack_key
from revalue.battery.svr import Svr
from revalue.battery.training import Sales, finish
from revalue.battery.valuer import PackValuer
from revalue.fields import FACTORS
from revalue.health.gate import Live
from revalue.health.metrics import metrics
from revalue.settings.battery import Battery
from tests.battery.conftest import QUICK


def error(pricer, rows):
    return np.median(np.abs(pricer.values(rows) / rows["price"] - 1))


def test_six_contend_and_the_better_of_two_is_accurate_on_unseen_packs(candidate, split):
    choice, test = candidate.choice, split[1]
    assert tuple(choice.trials) == CONTENDERS
    errors = choice.table.set_index("candidate")["median_error"]
    assert choice.winner == errors[[TREES, BDAE]].idxmin()
    found = metrics(test.join(candidate.model.appraise(test)))
    assert found["mape"] < 1.25 * metrics(test.assign(value=test["true_value"]))["mape"]
    for _, rows in test.groupby(test["health"] > 0.88):
        assert 0.72 < metrics(rows.join(candidate.model.appraise(rows)))["coverage"] < 0.88


def test_windows_are_in_order_and_part_no_pack(candidate):
    for window in (candidate.sales.window, candidate.choice.window):
        assert window.train["date"].max() < window.test["date"].min()
        assert not np.isin(pack_key(window.test), pack_key(window.train)).any()
    assert candidate.choice.window.test["date"].max() < candidate.sales.window.test["date"].min()


def test_preparation_is_the_papers(candidate, split):
    rows = split[0].copy()
    rows["cobalt_price"] = np.random.default_rng(0).permutation(rows["cobalt_price"])
    wrong = rows.index[[5, -5]]
    rows.loc[wrong, "price"] *= [10, 0.1]
    rows = pd.concat([rows, rows[:3].assign(id="again")], ignore_index=True)
    sales = Sales.of(rows, candidate.sales.context)
    assert set(rows.index[-3:]) <= set(sales.duplicates.index)
    lesson = Lesson.prepare(sales.packs, sales.context)
    assert set(lesson.outliers) == {5, 1195, *sales.packs.index[sales.packs["true_error"]]}
    assert 1195 in sales.window.test.index  # a test price stays, however odd
    factors = lesson.trend.factors
    assert "cobalt_price" in factors.screened_out
    assert {"health", "capacity_kwh"}.isdisjoint(factors.screened_out)
    assert factors.matrix(rows[:1].assign(battery_type="nca 100", capacity_kwh=np.nan))[0, 0] == 100
    scaled = factors.scaled(factors.matrix(sales.packs))
    assert (scaled.min(axis=0).tolist(), scaled.max(axis=0).tolist()) == ([0] * 13, [1] * 13)


def test_a_cheap_type_and_a_fallen_market_are_learnt_and_are_no_outliers(candidate, split):
    def changed(rows):
        cheap, late = rows["battery_type"] == "NMC532-77", rows["date"] >= "2025-12"
        return rows.assign(price=rows["price"] * np.where(cheap, 0.35, 1) * np.where(late, 0.6, 1))

    lesson, test = Lesson.prepare(changed(split[0]), candidate.sales.context), changed(split[1])
    assert len(lesson.outliers) < 10
    pricer = contenders.fit(TREES, lesson).pricer
    for rows in (test[test["battery_type"] == "NMC532-77"], test[test["date"] >= "2025-12"]):
        assert np.median(pricer.values(rows) / rows["price"]) == pytest.approx(1, abs=0.06)


def test_the_plain_numbers_give_what_the_libraries_give():
    random = np.random.default_rng(0)
    features, network = random.random((200, 13)), Autoencoder(13, (10, 8, 6), noise=0.05).eval()
    with torch.no_grad():
        network.blend.copy_(torch.tensor([0.3, 0.9]))
        code = network.code(torch.tensor(features).float()).numpy()
    assert network.encoder().code(features) == pytest.approx(code, abs=1e-5)
    target = np.sin(features.sum(axis=1))
    assert Svr.fit(features, target).predict(features) == pytest.approx(SVR().fit(features, target).predict(features))


def test_without_the_neural_extra_the_autoencoder_is_skipped_and_named(split, monkeypatch):
    monkeypatch.setattr(neural, "available", lambda: False)
    undated = split[0][:300].assign(date=pd.NaT).astype({"date": "M8[s]"})
    new = trained(undated, **QUICK, sample_rows=100)
    assert set(CONTENDERS) - set(new.choice.trials) == {BDAE}
    assert all(words in " ".join(new.limits) for words in ("neural extra", "100 packs at most", "at random"))
    assert {check.outcome for check in judge(Evidence(new, None, set()))[0]} <= {"passed", "not run"}


def test_the_papers_settings_are_selectable_and_yield_to_those_given():
    plan = Battery(recipe="paper", folds=5).in_force
    assert (plan.epochs, plan.batch_size, plan.iterations, plan.folds) == (2000, 32, 20, 5)


def test_too_few_packs_are_refused(split):
    with pytest.raises(InputError, match="needs 50 different packs, and there are 30"):
        trained(split[0][:30])


@pytest.mark.parametrize(
    ("change", "is_first", "stops"),
    [
        (lambda prices: prices, False, {}),
        (lambda prices: prices * 0.75, False, {"market move": "held"}),
        (lambda prices: prices * 100, False, {"new prices": "failed"}),
        (lambda prices: prices * 100, True, {"new prices": "failed"}),
        (np.random.default_rng(0).permutation, False, {"new prices": "failed"}),
    ],
)
def test_the_gate_judges_a_new_month(candidate, split, change, is_first, stops):
    fresh = split[1].tail(150).assign(date=np.datetime64("2026-01-15", "s"), batch="new")
    rows = pd.concat([split[0], fresh.assign(price=change(fresh["price"]))])
    new = finish(Sales.of(rows, candidate.sales.context), candidate.choice, "v2")
    evidence = Evidence(
        new, None if is_first else Live(candidate.model, ["simulated"], candidate.tested.metrics), set()
    )
    checks, blames = judge(evidence)
    found = {check.name: check.outcome for check in checks if check.outcome in ("failed", "held")}
    assert found.items() >= stops.items()
    assert bool(found) == bool(stops)
    assert [blame.batch for blame in blames] == ["new"] * ("new prices" in stops)
    assert is_first or evidence.live_error.sales > 140


def test_the_gate_refuses_meaningless_prices_and_a_price_that_falls_with_health(candidate, split):
    rows = split[0].assign(price=np.random.default_rng(0).permutation(split[0]["price"]))
    checks, _ = judge(Evidence(finish(Sales.of(rows, candidate.sales.context), candidate.choice, "v1"), None, set()))
    assert "better than a naive curve" in [check.name for check in checks if check.outcome == "failed"]
    unbound = replace(candidate.model, pricer=candidate.choice.trials["random forest"].fitted.pricer)
    assert monotonicity(unbound, split[1][:20]).outcome == "failed"


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows.assign(**dict.fromkeys(set(FACTORS) - {"capacity_kwh", "health"}, np.nan)),
        lambda rows: rows.assign(capacity_kwh=80.0, battery_type=rows["battery_type"][:0], date=rows["date"].max()),
        lambda rows: rows.assign(health=0.8, date=rows["date"].mask(rows["wear"] > 2)),
        lambda rows: rows.assign(price=1000.0),
    ],
)
def test_a_few_packs_with_little_to_tell_them_apart_still_train(split, change):
    rows = change(split[0][::20])
    new = trained(rows, **QUICK)
    assert len(judge(Evidence(new, None, set()))[0]) == 8
    assert (PackValuer(new.model).value(rows)["value"] / rows["price"]).median() == pytest.approx(1, abs=0.05)
