from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.product import context, typed
from benchmarks.splits import sales as real_sales
from revalue.cleanse.scope import in_scope
from revalue.health import accuracy, behaviour
from revalue.health.backtest import backtest, choose
from revalue.health.checks import verdict
from revalue.health.gate import Evidence, Live, judge
from revalue.health.metrics import metrics
from revalue.health.windows import last_window
from revalue.model.cars import car_key
from revalue.model.published import Model
from revalue.reading.mapping import Features
from revalue.settings.training import Gate, Scope
from revalue.training import train

LAST_MONTH = "2025-04-01"


def examine(priced, live=None, features=None):
    setting = context(features or Features())
    sales, _ = in_scope(priced.reset_index(drop=True), Scope())
    window = last_window(sales, 0)
    choice = choose(window.train, setting)
    tested = backtest(train(window.train, setting, choice.learners), window, choice)
    model = Model("v1", train(sales, setting, choice.learners), tested.ranges, pd.DataFrame())
    evidence = Evidence(model, choice, tested, sales, priced, set(), live, setting)
    checks, blames = judge(evidence)
    return evidence, {check.name: check for check in checks}, blames


def as_live(evidence):
    return Live(evidence.model, ["old"], evidence.backtest.metrics)


def shuffled(prices):
    return np.random.default_rng(0).permutation(prices)


@pytest.fixture(scope="module")
def months(sales):
    rows = sales.tail(3500)
    return rows[rows["date"] < LAST_MONTH].assign(batch="old"), rows[rows["date"] >= LAST_MONTH].assign(batch="new")


@pytest.fixture(scope="module")
def first(months):
    return examine(months[0])


def test_a_first_model_passes_and_what_cannot_be_compared_is_not_run(first):
    _, checks, _ = first
    assert verdict(checks.values()) == "passed"
    assert {name for name, check in checks.items() if check.outcome == "not run"} == {
        "change in error",
        "not worse than the live model",
        "shift by vehicle type",
        "models that can be priced",
    }


@pytest.mark.parametrize(
    ("factor", "status", "move"), [(1, "passed", "passed"), (0.89, "passed", "alert"), (0.76, "held", "held")]
)
def test_market_moves(months, first, factor, status, move):
    old, new = months
    _, checks, blames = examine(pd.concat([old, new.assign(price=new["price"] * factor)]), as_live(first[0]))
    assert (verdict(checks.values()), checks["market move"].outcome, blames) == (status, move, [])
    assert "not run" not in {check.outcome for check in checks.values()}


@pytest.mark.parametrize("has_live", [True, False])
@pytest.mark.parametrize(
    "spoil",
    [
        lambda rows: rows.assign(price=shuffled(rows["price"])),
        lambda rows: rows.assign(price=rows["price"] / 2),
        lambda rows: rows.assign(price=rows["price"] * 10),
        lambda rows: rows.assign(price=rows["price"] / 1000, new_price=rows["new_price"] / 1000),
        lambda rows: rows.assign(mileage_km=rows["mileage_km"] / 1000),
    ],
    ids=["shuffled", "halved", "tenfold", "all money in thousands", "mileage in thousands"],
)
def test_a_small_bad_month_is_refused_and_blamed(months, first, spoil, has_live):
    old, new = months
    _, checks, blames = examine(pd.concat([old, spoil(new.head(40))]), as_live(first[0]) if has_live else None)
    assert verdict(checks.values()) == "refused"
    assert [(blame.batch, blame.months) for blame in blames] == [("new", [])]


def test_a_retrain_with_no_new_batch_is_judged_on_the_rest(months, first):
    _, checks, _ = examine(months[0][50:], as_live(first[0]))
    assert (verdict(checks.values()), checks["new prices"].outcome) == ("passed", "not run")


def test_a_month_in_another_unit_cannot_hide_behind_unknown_names(months):
    old, new = (rows.assign(new_price=np.nan) for rows in months)
    hidden = new.assign(price=new["price"] * 10, model=new["model"] + " Mk2")
    live = as_live(examine(old)[0])
    assert [blame.batch for blame in examine(pd.concat([old, hidden]), live)[2]] == ["new"]
    assert verdict(examine(pd.concat([old, hidden.assign(price=new["price"])]), live)[1].values()) == "passed"


def test_only_the_bad_month_of_a_long_file_is_blamed(months):
    old = months[0]
    spoilt = old.assign(price=old["price"].mask(old["date"].dt.strftime("%Y-%m") == "2024-09", old["price"] / 10))
    assert [(blame.batch, blame.months) for blame in examine(spoilt)[2]] == [("old", ["2024-09"])]


def test_a_first_file_of_shuffled_prices_is_refused(months):
    old = months[0]
    _, checks, _ = examine(old.assign(price=shuffled(old["price"]), new_price=np.nan))
    assert {checks[name].outcome for name in ("error", "better than a naive curve")} == {"failed"}


def test_a_small_honest_market_passes(sales):
    assert verdict(examine(sales[::60].assign(batch="old"))[1].values()) == "passed"


def test_a_tie_with_the_naive_curve_passes_on_a_small_sample_with_nothing_else_to_go_by(sales):
    bare = typed(sales.tail(400)[["date", "price", "mileage_km", "registered_on"]][::7], Features())
    assert examine(bare.assign(batch="old"))[1]["better than a naive curve"].outcome == "passed"


class Bent:
    """Trees that add a multiple of one feature."""

    def __init__(self, pricer, name, slope):
        self.column, self.slope = [*pricer.schema.features, *pricer.schema.directions].index(name), slope
        self.trees = next(iter(pricer.trees.values()))

    def predict(self, features):
        return self.trees.predict(features) + self.slope * features[:, self.column]


def test_every_check_on_behaviour_can_fail(first):
    evidence, gate = first[0], Gate()
    model, pricer = evidence.model, evidence.model.pricer
    cars = behaviour.basket(evidence.sales.tail(1000), pricer)

    def bent(name, slope):
        return replace(pricer, trees={"bent": Bent(pricer, name, slope)})

    fewer = train(evidence.sales[evidence.sales["model"] < "H"], evidence.context, ["xgboost"])
    checks = [
        behaviour.monotonicity(replace(model, pricer=bent("mileage_km", 3e-6)), cars),
        behaviour.type_shift(behaviour.shift(bent("segment", -0.2), model, cars), cars, gate),
        behaviour.depreciation(bent("age_months", -0.05), cars, gate),
        behaviour.forecasts(replace(pricer, outlook=pricer.outlook.model_copy(update={"drift": 0.02})), cars),
        behaviour.models_priced(fewer, model, gate),
    ]
    assert [check.outcome for check in checks] == ["failed"] * 5


def test_every_check_on_accuracy_can_fail(first, months):
    evidence, gate = first[0], Gate()
    tested, (old, new) = evidence.backtest, months
    narrow = replace(tested, scores=tested.scores.assign(value_low=tested.scores["value"]))
    forgetful = pd.concat([old.assign(price=shuffled(old["price"])), new], ignore_index=True)
    is_new = (forgetful["batch"] == "new").to_numpy()
    checks = [
        accuracy.error_change(tested, {"scatter": 0.02, "scatter_se": 0.001}, gate),
        accuracy.coverage(narrow, 1000, gate),
        accuracy.against_live(forgetful, is_new, evidence.model, ["xgboost"], evidence.context),
    ]
    assert [check.outcome for check in checks] == ["failed"] * 3


@pytest.mark.parametrize("one_date", [False, True])
def test_no_car_is_on_both_sides_of_a_window(sales, one_date):
    again = sales.head(3000).assign(date=sales["date"].max())
    window = last_window(pd.concat([again, again] if one_date else [sales, again[:500]]), 0)
    assert window.by_time != one_date
    assert set(car_key(window.train)).isdisjoint(car_key(window.test))
    assert one_date or window.train["date"].max() < window.test["date"].min()


def test_metrics_by_hand():
    scores = pd.DataFrame({"price": [100.0, 200], "value": [104.0, 160], "new_price": 400, "make": "a", "model": "b"})
    expected = {"mae": 22, "mae_ratio_points": 5.5, "mae_by_model": 4.5, "mape": 0.12, "bias": -0.08, "within_5": 0.5}
    assert {name: metrics(scores)[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("name", ["che168", "autovit", "bilbasen-ev", "kuiper"])
def test_real_snapshots_pass_untuned(data, name):
    split = real_sales(name)
    _, checks, _ = examine(typed(split.train, split.features).assign(batch="old"), features=split.features)
    assert verdict(checks.values()) == "passed", checks
