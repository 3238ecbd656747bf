import sys

import numpy as np
import pandas as pd
import pytest

from revalue.errors import InputError, RevalueError
from revalue.lab import benches, studies
from revalue.lab.filters import fixed_filters, usual_prices
from revalue.lab.names import Names
from revalue.lab.options import Options
from revalue.lab.splits import UNIT, five_folds
from revalue.lab.study import Entry, Study
from revalue.lab.targets import Target
from revalue.settings import Settings

TABLE = pd.DataFrame({"size": np.random.default_rng(0).uniform(1, 2, 400)}).assign(
    price=lambda rows: 100 * rows["size"]
)


@pytest.fixture
def run(findings_of, tmp_path):
    houses = benches.of_table("houses", TABLE, Settings(), Options(), tmp_path)
    return lambda contend: findings_of(Study("", "", contend, split=five_folds, read=lambda files: TABLE), houses)


def test_differences_are_paired_and_as_wide_as_theory_says(run):
    def contend(fold):
        size = fold.test["size"]
        yield Entry("a tenth off", 110 * size.to_numpy())
        yield Entry("one more", 110 * size.to_numpy() + 1)
        yield Entry("exact", 100 * size.to_numpy(), {"size": size}, against="one more")

    findings = run(contend)
    found = findings.differences.set_index(["contender", "against"])[["low", "difference", "high"]]
    assert found.loc["one more", "a tenth off"].tolist() == pytest.approx([1, 1, 1])
    mean, margin = 10 * TABLE["size"].mean(), 1.96 * 10 * TABLE["size"].sem()
    assert (found.loc["exact", "one more"] + mean + 1).tolist() == pytest.approx(
        [-margin, 0, margin], abs=0.15 * margin
    )
    exact = findings.results["exact"].metrics
    assert [exact[name] for name in ("sales", "mae", "mae_difference", "size")] == pytest.approx(
        [400, 0, -mean, mean / 10]
    )


def test_no_contender_can_see_a_test_price(run):
    def contend(fold):
        assert not fold.bench.rows.index.isin(fold.test.index).any()
        yield Entry("peeking", fold.test["price"].to_numpy())

    with pytest.raises(RevalueError, match="peeking gave no value"):
        run(contend)


@pytest.mark.parametrize("name", ["regressors", "ablation"])
def test_a_car_is_never_on_both_sides_and_every_row_is_counted(name, sales, market_of):
    cars = sales[:500].assign(vehicle_id=np.nan)
    rows = pd.concat(
        [
            cars,
            cars.assign(price=0.9 * cars["price"], date=sales["date"].max() - pd.to_timedelta(cars.index, "D")),
            cars[:7],
        ]
    )
    study = studies.load(name)
    bench = benches.ready(study, [market_of(rows)])
    assert bench.left_out["repeats another row"] == 7 and len(bench.rows) + sum(bench.left_out.values()) == len(rows)
    for window in study.split(bench.rows, 0):
        assert len(window.test) and not window.test[UNIT].isin(window.train[UNIT]).any()


@pytest.mark.parametrize(
    ("name", "blank", "options", "message"),
    [
        ("equipment", [], {}, "a column 'equipment'.*cars.csv has: .*mileage_km"),
        ("photos", [], {"photos": "images"}, "a column 'images'"),
        ("anomalies", [], {"labels": "fraud"}, "the column 'fraud'"),
        ("anomalies", [], {"labels": "Checked"}, "'Checked' holds 'maybe'"),
        ("embedding", ["model"], {}, "a column 'model'"),
        ("ablation", ["make", "model"], {}, "make or model"),
        ("transfer", [], {}, "two markets"),
    ],
)
def test_what_is_missing_is_named(name, blank, options, message, sales, market_of):
    rows = sales[:300].assign(**{column: sales[column].mask(sales[column].notna()) for column in blank})
    with pytest.raises(InputError, match=message):
        benches.ready(studies.load(name), [market_of(rows, {"checked": "maybe"}, **options)])


def test_without_the_extra_a_network_study_says_what_to_install(monkeypatch):
    for module in [name for name in sys.modules if name.startswith(("revalue.lab.studies.", "revalue.lab.network"))]:
        monkeypatch.delitem(sys.modules, module)
    for module in [name for name in sys.modules if name.partition(".")[0] == "torch"] or ["torch"]:
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=r"The equipment study needs torch.*revalue\[neural\]"):
        studies.load("equipment")
    assert studies.load("regressors").contend


def test_a_rare_model_is_scaled_by_its_make_and_a_rare_make_by_the_market():
    names = [("A", "common")] * 20 + [("a", "rare")] * 19 + [("B", "lone")] * 3
    rows = pd.DataFrame(names, columns=["make", "model"]).assign(price=np.arange(42.0) + 1, new_price=np.nan)
    target = Target.learn("by name", Names.learn(rows), rows)
    means = target.prices(rows, np.full(42, -target.centre))
    assert means[[0, 20, 41]].tolist() == pytest.approx([rows["price"][:end].mean() for end in (20, 39, 42)])
    assert target.prices(rows, target.of(rows)) == pytest.approx(rows["price"])
    assert usual_prices(rows, rows[:20], "EUR")["price"].tolist() == list(range(5, 17))


def test_the_papers_fixed_filters_never_look_at_the_price(sales, market_of):
    rows = sales[:200].reset_index(drop=True).assign(power_kw=100.0, model_year=2015.0, mileage_km=1e4, price=1e9)
    rows.loc[0, "model_year"], rows.loc[1, "mileage_km"], rows.loc[2, "power_kw"] = 1999, 450_001, 442
    assert list(fixed_filters(market_of(rows)).left_out.values()) == [1, 1, 1]
