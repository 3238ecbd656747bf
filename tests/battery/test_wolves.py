import numpy as np
import pytest

from revalue.battery.wolves import hunt


def sphere(points):
    return (points**2).sum(axis=1)


def ackley(points):
    waves = np.cos(2 * np.pi * points).mean(axis=1)
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt((points**2).mean(axis=1))) - np.exp(waves)


def booth(points):
    x, y = points.T
    return (x + 2 * y - 7) ** 2 + (2 * x + y - 5) ** 2


# No optimum is at the origin or the middle of the box, which this optimiser is known to be drawn to.
CASES = {
    "sphere": (lambda points: sphere(points - [2.5, -3, 1]), [(-5, 8)] * 3, [2.5, -3, 1]),
    "ackley": (lambda points: ackley(points - [103, 96]), [(90, 110)] * 2, [103, 96]),
    "booth": (booth, [(-10, 10)] * 2, [1, 3]),
}


@pytest.mark.parametrize("name", CASES)
def test_the_wolves_find_a_known_optimum(name):
    costs, bounds, optimum = CASES[name]
    found = hunt(costs, bounds, wolves=20, iterations=100, seed=0)
    assert found.best == pytest.approx(optimum, abs=0.05)
    assert len(found.curve) == 101
    assert (np.diff(found.curve) <= 0).all()
    assert found.curve[-1] == costs(found.best[None])[0]


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize(("wolves", "iterations", "wins"), [(6, 8, 25), (6, 20, 32)])
def test_they_beat_random_search_on_the_same_budget(name, wolves, iterations, wins):
    costs, bounds, _ = CASES[name]
    tried, won = [], 0
    for seed in range(40):
        tried.clear()
        found = hunt(lambda pack: tried.extend(pack) or costs(pack), bounds, wolves, iterations, seed)
        assert len(tried) == wolves * (iterations + 1)
        assert (np.clip(tried, *np.transpose(bounds)) == tried).all()
        guesses = np.random.default_rng([seed, 1]).uniform(*np.transpose(bounds), (len(tried), len(bounds)))
        won += found.curve[-1] < costs(guesses).min()
    assert won >= wins
