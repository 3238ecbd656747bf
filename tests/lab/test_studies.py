"""Each study on simulated sales that hold a planted answer."""

import re

import numpy as np
import pandas as pd
import pytest
import torch

from revalue.lab import learners
from revalue.lab.layers import HEADS, OPTION_SIZE, SelfAttention


@pytest.fixture(autouse=True)
def few_trees(monkeypatch):
    monkeypatch.setattr(learners, "TREES", 60)
    monkeypatch.setattr(learners, "FOREST_TREES", 10)


@pytest.fixture
def rows(sales):
    recent = sales.tail(2500)
    return recent[recent["model"].isin(recent["model"].value_counts().index[:6])].tail(600).reset_index(drop=True)


def measured(findings, metric="mae"):
    return pd.Series({name: result.metrics.get(metric) for name, result in findings.results.items()})


def test_regressors(rows, market_of, study):
    findings, report = study("regressors", market_of(rows[:200].assign(make="<b>" + rows["make"])))
    assert list(findings.results) == ["production", "lasso", "regression tree", "linear SVR", "random forest", "GBRT"]
    assert (measured(findings, "sales") == 200).all() and (measured(findings, "r2")[["production", "GBRT"]] > 0.7).all()
    assert re.findall("<h2>(.*)</h2>", report)[2:5] == ["By price band", "Importances", "Partial dependence"]
    assert not re.search(r'(src|href)="(?!data:)', report)


def test_ablation_finds_the_feature_that_was_planted(rows, market_of, study):
    red = np.random.default_rng(0).random(len(rows)) < 0.5
    marked = rows.assign(condition=np.where(red, "wrecked", "fine"), price=rows["price"] * np.where(red, 0.3, 1))
    errors = measured(study("ablation", market_of(marked))[0])
    assert errors.filter(like="without ").idxmax() == "without condition"
    assert errors["GBRT, numbers only"] > 1.5 * errors["GBRT"] < errors["GBRT, text only"]


@pytest.mark.parametrize("labelled", [False, True])
def test_anomalies_are_planted_or_labelled(labelled, rows, market_of, study):
    wrong = (rows.index % 50 == 0) & labelled
    marks, options = {"Wrong": np.where(wrong, "Yes", None)}, {"labels": "wrong"} if labelled else {"planted": 0.02}
    findings, _ = study("anomalies", market_of(rows.assign(price=rows["price"] / (1 + 9 * wrong)), marks, **options))
    assert measured(findings, "recall")["production"] > 0.7 and measured(findings, "precision")["production"] > 0.5
    assert (measured(findings, "flagged")[["Extended Isolation Forest", "LOF", "IQR"]] < 0.005).all()
    assert findings.results["IQR"].scores["price"].isin(rows["price"] / (1 + 9 * wrong)).all()


def test_embedding_shows_what_constraints_buy(rows, market_of, study):
    findings, report = study("embedding", market_of(rows.assign(model=rows["model"] + "<i>"), epochs=15))
    rising = measured(findings, "not_monotone").drop("network alone")
    assert ((rising > 0) == rising.index.str.endswith("unconstrained")).all() and len(rising) == 9
    assert findings.results["network alone"].model.name_points.shape[1] == 2 and measured(findings, "r2").min() > 0.7
    assert "&lt;i&gt;" in report and "<i>" not in report


def test_a_small_market_gains_from_a_large_one_in_another_currency(sales, market_of, study):
    small, large = sales[-160:].assign(new_price=np.nan), sales[-2000:-100].assign(new_price=np.nan)
    findings, _ = study(
        "transfer", market_of(large.assign(price=350 * large["price"]), epochs=12), market_of(small, epochs=12)
    )
    errors = measured(findings)
    assert (
        max(errors["table, larger market alone"], errors["table, fine-tuned"])
        < 0.8 * errors["table, smaller market alone"]
    )
    assert findings.bench.donor.left_out["also in the smaller market"] >= 60


def test_the_quick_attention_equals_pytorchs():
    torch.manual_seed(0)
    quick, plain = SelfAttention(9), torch.nn.MultiheadAttention(OPTION_SIZE, HEADS, batch_first=True)
    plain.in_proj_weight, plain.in_proj_bias, plain.out_proj.weight = (
        quick.inner.weight,
        quick.inner.bias,
        quick.outer.weight,
    )
    has = torch.rand(5, 9) < 0.4
    tokens = torch.where(has[..., None], quick.embeddings[:9], quick.embeddings[9:])
    assert torch.allclose(quick(has.float()), plain(tokens, tokens, tokens)[0].mean(1), atol=1e-5)
