import pandas as pd

from revalue.simulate.market import Market


def test_a_seed_gives_one_market():
    one, again, other = (Market.create(seed=seed).sales(300) for seed in (1, 1, 2))
    pd.testing.assert_frame_equal(one, again)
    assert set(one["model"]) != set(other["model"])


def test_the_market_has_launches_electric_cars_and_entry_errors(simulated):
    assert simulated.groupby("model")["date"].min().max() > pd.Timestamp("2023-01-01")
    assert simulated["battery_kwh"].notna().equals(simulated["fuel"] == "electric")
    off = (simulated["price"] / simulated["true_value"] - 1).abs()
    assert off[simulated["true_error"]].min() > 0.3 > off[~simulated["true_error"]].quantile(0.995)
