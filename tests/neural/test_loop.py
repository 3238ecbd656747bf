import numpy as np
import pytest
from torch import nn

from revalue import neural
from revalue.errors import InputError, RevalueError
from revalue.neural import Schedule
from revalue.neural.loop import predict, train

INPUTS = np.random.default_rng(0).normal(size=(200, 3))
TARGET = INPUTS @ [[1.0], [-2.0], [0.5]]
HELD_OUT = np.arange(200) % 5 == 0


def fit(target=TARGET, **settings):
    def loss(network, inputs, wanted):
        return nn.functional.mse_loss(network(inputs), wanted)

    schedule = Schedule(**{"epochs": 40, "batch_size": 32, "learning_rate": 0.05} | settings)
    return train(lambda: nn.Linear(3, 1), loss, [INPUTS, target], HELD_OUT, schedule, "A line")


def test_it_learns_and_a_seed_settles_the_result():
    first, again, other = (predict(fit(seed=seed)[0], INPUTS) for seed in (1, 1, 2))
    assert np.abs(first - TARGET).max() < 0.05
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_it_stops_early_and_keeps_the_best_epoch():
    contrary = np.where(HELD_OUT[:, None], -TARGET, TARGET)
    network, curve = fit(contrary, patience=3)
    assert len(curve) == 4
    assert np.mean((predict(network, INPUTS) - contrary)[HELD_OUT] ** 2) == pytest.approx(curve[0], rel=1e-4)
    assert len(fit(contrary, patience=None)[1]) == 40


def test_a_loss_that_is_no_number_is_an_error():
    with pytest.raises(RevalueError, match="A line did not train"):
        fit(TARGET * np.nan)


def test_a_missing_library_names_the_extra():
    neural.require("This job")
    with pytest.raises(InputError, match=r"This job needs no_such_library.*revalue\[neural\]"):
        neural.require("This job", "no_such_library")
