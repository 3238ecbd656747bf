import itertools
import math
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from revalue import InputError, RevalueError
from revalue.battery.contenders import BDAE, TREES
from revalue.battery.model import PackModel
from revalue.battery.reasons import shapley
from revalue.battery.valuer import PackValuer
from revalue.fields import BATTERY, FACTORS
from revalue.model.series import SERIES_COLUMNS

ENDS = ["value_low", "value", "value_high"]


def using(candidate, name):
    return PackValuer(replace(candidate.model, pricer=candidate.choice.trials[name].fitted.pricer))


@pytest.mark.parametrize("name", [TREES, BDAE])
@given(seed=st.integers(0, 10**6), gaps=st.sets(st.sampled_from([name for name in FACTORS if name != "health"])))
def test_a_healthier_pack_is_never_worth_less(candidate, split, name, seed, gaps):
    random, model = np.random.default_rng(seed), using(candidate, name).model
    pack = split[1].iloc[[seed % 1000] * 60].assign(health=np.sort(random.uniform(0.1, 1.1, 60)))
    pack = pack.assign(**{other: pack[other] * random.lognormal(0, 0.3) for other in FACTORS if other != "health"})
    values = model.appraise(pack.assign(**dict.fromkeys(gaps, np.nan)).reset_index(drop=True))
    assert (np.diff(np.log(values), axis=0) > -1e-9).all()
    assert (np.diff(values[ENDS]) > 0).all()


@pytest.mark.parametrize("factor", FACTORS)
def test_the_trees_keep_every_factors_direction(candidate, split, factor):
    steps = np.linspace(split[1][factor].min() - 5, split[1][factor].max() * 2, 50).clip(BATTERY[factor].low)
    swept = split[1].iloc[np.repeat(range(20), 50)].assign(**{factor: np.tile(steps, 20)}).reset_index(drop=True)
    logs = np.log(using(candidate, TREES).model.pricer.values(swept)).reshape(20, 50)
    assert (BATTERY[factor].direction * np.diff(logs) > -1e-9).all()


@pytest.mark.parametrize("name", [TREES, BDAE])
def test_reasons_add_up_and_a_saved_model_values_alike(candidate, packs, name, tmp_path):
    valuer = using(candidate, name)
    table = valuer.value(packs)
    assert table.filter(like="reason_").sum(axis=1).to_numpy() == pytest.approx(table["value"], abs=0.011)
    typical = np.array(valuer.model.pricer.trend.factors.typical)[FACTORS.index("health")]
    assert (table["reason_health"] * (packs["health"] - typical) >= 0).all()
    pd.testing.assert_frame_equal(valuer.value(packs[3:4]), table[3:4])
    valuer.model.save(tmp_path / "model")
    pd.testing.assert_frame_equal(PackValuer(PackModel.load(tmp_path / "model")).value(packs), table)
    (tmp_path / "model" / "series.parquet").write_text("")
    with pytest.raises(RevalueError, match="damaged"):
        PackModel.load(tmp_path / "model")


def test_the_shap_values_are_near_those_of_every_coalition(pack_valuer, split):
    pricer = pack_valuer.model.pricer
    factors = pricer.trend.factors
    coalitions = np.array(list(itertools.product([False, True], repeat=13)))
    weights = np.array([1 / (13 * math.comb(12, size)) for size in range(13)])
    matrix = factors.matrix(split[1][::200])

    def predict(rows):
        return pricer.learner.predict(rows, factors)

    for pack, found in zip(matrix, shapley(predict, matrix, np.array(factors.typical)), strict=True):
        worth, sizes = predict(np.where(coalitions, pack, factors.typical)), coalitions.sum(axis=1)
        exact = [weights[sizes[~has]] @ (worth[has] - worth[~has]) for has in coalitions.T]
        assert found == pytest.approx(exact, abs=0.01)


def test_the_autoencoders_model_values_without_torch_or_the_servers(candidate, packs, tmp_path):
    using(candidate, BDAE).model.save(tmp_path / "model")
    packs.to_csv(tmp_path / "packs.csv", index=False)
    program = (
        "import sys, pathlib; sys.modules.update(torch=None, prefect=None, mlflow=None)\n"
        "import revalue.api, revalue.battery.valuer as v\n"
        "print(v.PackValuer(v.PackModel.load(pathlib.Path('model'))).value('packs.csv')['value'].iloc[0])"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.strip() == str(using(candidate, BDAE).value(packs)["value"][0]), done.stderr


def test_health_reads_the_same_however_it_is_written(pack_valuer, packs):
    table = pack_valuer.value(packs.iloc[[0] * 4].assign(health=["0.81", "81%", "81", " 81 %"]))
    assert table["value"].nunique(dropna=False) == 1
    assert table["value"].iloc[0] == pack_valuer.value(packs[:1].assign(health=0.81))["value"][0]


@pytest.mark.parametrize(
    ("change", "support", "note"),
    [
        ({}, "own sales", ""),
        ({"health": 0.3}, "similar models", "health 0.3 is outside the training range"),
        ({"capacity_kwh": 30}, "similar models", "capacity_kwh 30 is outside the training range"),
        ({"battery_type": "LFP"}, "similar models", "no sales of type 'LFP'"),
        ({"wear": None, "cycles": "many"}, "own sales", "cannot read cycles 'many'; no cycles, wear, so the typical"),
        ({"health": "140%"}, "none", "health 1.4 is outside 0.1 to 1.1"),
        ({"cycles": -1}, "none", "cycles -1 is outside"),
        ({"nickel_price": 42_000}, "none", "nickel_price is far outside the training range"),
        ({"health": None}, "none", "no health"),
        ({"date": "soon"}, "none", "cannot read date"),
    ],
)
def test_each_row_says_how_far_to_trust_it(pack_valuer, packs, change, support, note):
    plain = packs[:1].assign(wear=2, health=0.85)
    usual, row = pack_valuer.value(plain).iloc[0], pack_valuer.value(plain.assign(**change)).iloc[0]
    assert (row["support"], row["note"][: len(note)], bool(row["note"])) == (support, note, bool(note))
    assert pd.isna(row["value"]) == (support == "none")
    if change and support != "none":
        assert row["value_high"] / row["value_low"] > usual["value_high"] / usual["value_low"]


def test_a_small_pack_is_not_priced_as_the_smallest_sold(pack_valuer, packs):
    small, smallest = (pack_valuer.value(packs.assign(capacity_kwh=size))["value"] for size in (32.5, 65))
    assert (small / smallest).between(0.4, 0.6).all()


def test_market_factors_are_joined_as_they_were_known(pack_valuer, packs):
    quotes = {"date": ["2024-01-01", "2024-02-01"], "published_on": [None, "2024-03-10"], "value": [38, 48]}
    series = pd.DataFrame(quotes).assign(series="nickel_price", segment=None).astype(SERIES_COLUMNS)
    valuer = PackValuer(replace(pack_valuer.model, series=series))
    rows = packs.iloc[[0] * 4].assign(date=["2024-03-09", "2024-03-10", "2024-09-01", "2024-03-10"])
    joined = valuer.value(rows.assign(nickel_price=[None, None, None, 42]))
    assert joined["value"].tolist() == valuer.value(rows.assign(nickel_price=[38, 48, 48, 42]))["value"].tolist()
    assert joined["value"].iloc[0] < joined["value"].iloc[1]
    assert joined["note"].tolist() == ["", "", "nickel_price is that of 2024-02", ""]


def test_a_file_needs_health_and_may_be_empty(pack_valuer, packs):
    with pytest.raises(InputError, match="no column for health"):
        pack_valuer.value(packs.drop(columns="health"))
    assert list(pack_valuer.value(packs[:0])) == list(pack_valuer.value(packs))
