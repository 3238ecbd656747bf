import pandas as pd
import pytest

from revalue.fields import BATTERY, FACTORS
from revalue.simulate.batteries import retired_packs, true_value


def test_packs_are_seeded_and_like_the_papers(data):
    packs = retired_packs(5000)
    pd.testing.assert_frame_equal(packs, retired_packs(5000))
    for name, ends in {"capacity_kwh": (65, 102), "cycles": (5000, 10_000), "service_hours": (34_000, 45_500)}.items():
        assert (packs[name].min(), packs[name].max()) == pytest.approx(ends, rel=0.01)
    assert 860 < packs["price"].median() < 1350
    cells, shares = pd.read_csv(data / "pulsebat" / "soh.csv")["soh"], [0.05, 0.25, 0.5, 0.75, 0.95]
    assert packs["health"].quantile(shares).tolist() == pytest.approx(cells.quantile(shares).tolist(), abs=0.02)


@pytest.mark.parametrize("name", FACTORS)
def test_the_true_value_moves_with_each_factor_as_the_registry_says(name):
    packs = retired_packs(300, fault_share=0)
    change = BATTERY[name].direction * (true_value(packs.assign(**{name: packs[name] + 1})) - true_value(packs))
    assert change.min() >= 0 < change.max()
