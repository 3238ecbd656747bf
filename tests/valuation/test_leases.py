from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.product import context
from revalue import InputError
from revalue.model.series import SERIES_COLUMNS
from revalue.months import label, month_of
from revalue.reading.mapping import Features
from revalue.settings import Settings
from revalue.training import train
from revalue.valuation.publication import publication


def with_scenario(valuer, **move):
    return replace(valuer, settings=Settings(scenarios={"mine": {"moves": [move]}}))


def test_a_forecast_is_the_value_of_the_aged_car(valuer, cars):
    aged = cars.assign(date=cars["date"] + pd.DateOffset(years=3), mileage_km=cars["mileage_km"] + 30_000)
    found = valuer.forecast(cars, months=36, km_per_year=10_000)
    pd.testing.assert_frame_equal(
        found[["value", "value_low", "valued_on"]], valuer.value(aged)[["value", "value_low", "valued_on"]]
    )
    assert valuer.forecast(cars, months=0)["value"].equals(valuer.value(cars)["value"])


def test_longer_terms_are_worth_less_are_less_sure_and_say_when_untested(valuer, cars):
    found = [valuer.forecast(cars, months=months) for months in (0, 12, 24, 48, 84)]
    assert (np.diff([each["value"] for each in found], axis=0) < 0).all()
    assert (np.diff([each["value_high"] / each["value_low"] for each in found], axis=0) > 0).all()
    assert [each["note"].str.contains("history can test").all() for each in found] == [False] * 3 + [True] * 2
    assert (found[-1]["value"] / found[0]["value"]).between(0.15, 0.7).all()


def test_a_rows_own_term_and_mileage_come_first(valuer, cars):
    rows = cars.head(3).assign(
        date="2025-04-01", registered_on="2021-04-01", mileage_km=80_000, km_per_year=[5000, None, None]
    )
    found = valuer.forecast(rows.assign(term_months=[12, None, None], end_date=[None, "2027-04-01", None]), months=6)
    assert found["forecast_months"].tolist() == [12, 24, 6]
    assert found["forecast_mileage_km"].tolist() == [85_000, 120_000, 90_000]


def test_a_car_that_is_not_yet_registered(valuer, cars):
    new = cars[["date", "make", "model", "trim", "new_price"]].assign(date="2025-04-01")
    today, ordered = valuer.forecast(new), valuer.forecast(new.assign(registered_on="2025-10-01"))
    assert today["rv_ratio"].between(0.35, 0.75).all()
    assert today["forecast_km_per_year"].between(11_000, 17_000).all()
    assert (ordered["value"] > today["value"]).all()


@pytest.mark.parametrize("job", ["forecast", "grid", "portfolio"])
@pytest.mark.parametrize("used", [{"Odometer": 90_000, "Year": 2015}, {"current_km": 90_000, "build_year": 2015}])
def test_used_cars_under_other_headers_do_not_pass_for_new_ones(valuer, cars, job, used):
    with pytest.raises(InputError, match="no column for mileage_km"):
        getattr(valuer, job)(cars[["make", "model"]].assign(term_months=12, contract_rv=5000, **used))


@pytest.mark.parametrize(
    ("cells", "why"),
    [
        ({"term_months": -3}, "term_months -3 is outside 0 to 84"),
        ({"term_months": 120}, "term_months 120 is outside"),
        ({"km_per_year": "many"}, "cannot read km_per_year"),
        ({"end_date": "2020-01-01"}, "end_date is before"),
        ({"registered_on": "2026-01-01", "mileage_km": 50_000}, "registered after the valuation date"),
    ],
)
def test_a_rows_fault_stays_in_its_row(valuer, cars, cells, why):
    found = valuer.forecast(pd.concat([cars[:1].assign(**cells), cars[1:]]))
    assert found["value"].isna().tolist() == [True] + [False] * 19
    assert why in found["note"][0]


@pytest.mark.parametrize(
    ("move", "options", "message"),
    [
        ({}, {"months": -1}, "term.*0 to 84"),
        ({}, {"scenario": "crash"}, "Unknown scenario 'crash'. Use one of base, downside, upside, mine"),
        ({"where": {"fuel": "electrik"}}, {"scenario": "mine"}, "no sale has fuel 'electrik'"),
        ({"series": "fuel_price"}, {"scenario": "mine"}, "under 36 months"),
    ],
)
def test_a_bad_request_is_named(valuer, cars, move, options, message):
    with pytest.raises(InputError, match=message):
        with_scenario(valuer, path={12: 0.1}, **move).forecast(cars, **options)


@pytest.mark.parametrize(("months", "factor"), [(6, 0.925), (12, 0.85), (48, 0.85)])
def test_a_scenario_moves_only_its_segment(valuer, simulated, months, factor):
    cars, slump = simulated.tail(200), with_scenario(valuer, where={"fuel": "Electric"}, path={12: -0.15})
    base, moved = (slump.forecast(cars.drop(columns="fuel"), months=months, scenario=name) for name in ("base", "mine"))
    assert (cars["fuel"] == "electric").any()
    assert np.allclose(moved["value"] / base["value"], np.where(cars["fuel"] == "electric", factor, 1), atol=1e-4)


@pytest.mark.parametrize("by_segment", [False, True])
def test_a_series_that_moved_prices_moves_a_scenario(valuer, sales, cars, market, by_segment):
    random, segments = np.random.default_rng(1), sales["segment"].unique() if by_segment else [None]
    months = market.first_month + np.arange(market.months)
    walks = {segment: random.normal(0, 0.08, len(months)).cumsum() for segment in segments}
    series = pd.concat(
        pd.DataFrame({"date": map(label, months), "segment": segment, "series": "supply", "value": 500 * np.exp(walk)})
        for segment, walk in walks.items()
    )
    places = (month_of(sales["date"]) - market.first_month).astype(int)
    logs = [
        walks[segment if by_segment else None][place] for segment, place in zip(sales["segment"], places, strict=True)
    ]
    setting = replace(context(Features()), series=series.assign(published_on=pd.NaT).astype(SERIES_COLUMNS))
    pricer = train(sales.assign(price=sales["price"] * np.exp(-0.3 * np.array(logs))), setting)
    assert pricer.outlook.elasticities["supply"] == pytest.approx(-0.3, abs=0.06)
    glut = with_scenario(replace(valuer, model=replace(valuer.model, pricer=pricer)), series="supply", path={12: 0.5})
    assert np.allclose(
        glut.forecast(cars, scenario="mine")["value"] / glut.forecast(cars)["value"], 1.5**-0.3, atol=0.03
    )


def test_a_grids_payments_pay_the_car_down_to_its_residual(valuer, cars):
    grid = valuer.grid(cars[:2], terms=[24, 48], km_per_year=[10_000, 30_000], rate=0.06, loan_to_value=0.8)
    assert len(grid) == 8
    cell = grid.iloc[7]
    assert cell["value"] == valuer.forecast(cars[1:2], months=48, km_per_year=30_000)["value"].item()
    balance = valuer.value(cars)["value"][1]
    for _ in range(48):
        balance = balance * 1.005 - cell["monthly_payment"]
    assert balance == pytest.approx(cell["value"], abs=0.5)
    assert np.allclose(grid["credit_line"], 0.8 * grid["value_low"], atol=0.01)


def test_a_new_car_is_financed_at_its_new_price(valuer, cars):
    grid = valuer.grid(cars[["date", "make", "model", "new_price"]], terms=[36], km_per_year=[15_000], rate=0)
    assert np.allclose(grid["monthly_payment"], (grid["new_price"] - grid["value"]) / 36, atol=0.01)


@pytest.fixture
def book(valuer, simulated):
    rows = simulated.query("usage != 'taxi'").tail(2000).assign(date="2025-04-28", term_months=np.tile([12, 36], 1000))
    return rows.assign(contract_rv=valuer.forecast(rows)["value"])


def whole(portfolio, scenario="base"):
    return portfolio.summary.query("by == 'book' and scenario == @scenario").iloc[0]


def test_a_books_groups_add_up_and_scenarios_are_in_order(valuer, book):
    found = valuer.portfolio(book)
    gains = found.summary.groupby(["scenario", "by"])["expected_gain"].sum().unstack()
    assert np.allclose(gains[["maturity", "make"]], gains[["book"]], atol=1)
    assert gains["book"]["downside"] < gains["book"]["base"] < gains["book"]["upside"]
    assert found.contracts["expected_gain_base"].sum() == pytest.approx(gains["book"]["base"], abs=10)


def test_means_costs_and_purchase_options(valuer, book):
    free, costly = (whole(valuer.portfolio(book, selling_cost=cost)) for cost in (0, 0.05))
    assert 0 < free["expected_gain"] < 0.02 * free["contract_rv"]  # the mean is a little above the median
    assert free["expected_gain"] - costly["expected_gain"] == pytest.approx(0.05 * free["expected_value"])
    assert (valuer.portfolio(book.assign(purchase_option="Yes")).contracts["expected_gain_upside"] < 0).all()


def test_market_risk_does_not_average_away(valuer, book):
    small, large = (whole(valuer.portfolio(rows)) for rows in (book, pd.concat([book] * 10)))
    assert large["tail_loss"] / large["contract_rv"] > 0.97 * small["tail_loss"] / small["contract_rv"] > 0.08


@pytest.mark.parametrize("option", ["yes", "no"])
def test_the_tail_agrees_with_a_plain_simulation(valuer, book, option):
    rows = book.query("term_months == 36").head(300).assign(purchase_option=option)
    found, random = valuer.portfolio(rows, selling_cost=0.03), np.random.default_rng(0)
    ends = found.contracts
    market_sd = np.sqrt(valuer.model.pricer.outlook.market_variance(np.array(36)))
    total_sd = (np.log(ends["value_high"] / ends["value_low"]) / 2.563).to_numpy()
    own = np.sqrt(total_sd**2 - market_sd**2) * random.normal(size=(20_000, 300))
    prices, contract = (
        ends["value"].to_numpy() * np.exp(market_sd * random.normal(size=(20_000, 1)) + own),
        rows["contract_rv"].to_numpy(),
    )
    gains = np.sort(((0.97 * prices - contract) * ((prices < contract) | (option == "no"))).sum(axis=1))
    assert whole(found)["tail_loss"] == pytest.approx(-gains[:1000].mean(), rel=0.06)
    assert whole(found)["expected_gain"] == pytest.approx(gains.mean(), abs=0.006 * contract.sum())


def test_a_contract_that_cannot_be_valued_is_kept_out_and_says_why(valuer, book):
    rows = book.head(4).assign(purchase_option=["maybe", "no", "no", "no"], contract_rv=[1, None, 5000, 5000])
    found = valuer.portfolio(rows)
    assert whole(found)["contracts"] == 2
    assert found.contracts["note"].str[:14].tolist()[:2] == ["cannot read pu", "no contract_rv"]


def test_movers_are_split_into_parts_that_add_up(valuer, sales):
    last = sales["date"] >= "2025-04-01"
    before, after = (
        replace(valuer.model, pricer=train(rows, context(Features())))
        for rows in (sales[~last], sales.assign(price=sales["price"] * np.where(last, 0.9, 1)))
    )
    tables = publication(after, after.pricer.schema.encode(sales), before)
    movers = tables["movers"]
    assert len(movers) > 0.8 * len(tables["values"])
    assert np.allclose(
        movers[["previous_value", "market", "ageing", "model_change"]].sum(axis=1), movers["value"], atol=0.02
    )
    shares = movers[["market", "ageing", "model_change"]].div(movers["previous_value"], axis=0).median()
    assert shares.tolist() == pytest.approx([-0.1, -0.01, 0], abs=0.025)
    assert tables["future_values"].groupby("term_months")["rv_ratio"].median().is_monotonic_decreasing
