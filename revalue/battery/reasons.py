"""SHAP values: each factor's share of the gap between a pack's price and the typical pack's."""

from collections.abc import Callable

import numpy as np

ORDERS = 2  # each is walked both ways, which makes the shares exact wherever no three factors interact
PACKS_AT_ONCE = 2000


def shapley(predict: Callable[[np.ndarray], np.ndarray], matrix: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """The mean change as each factor turns from typical to the pack's own, over a few fixed orders of turning."""
    count, random = len(typical), np.random.default_rng(0)
    turns = np.array([random.permutation(count) for _ in range(ORDERS)])
    turns = np.r_[turns, count - 1 - turns]
    turned = turns[:, None, :] < np.arange(count + 1)[:, None]  # by order, step and factor
    shares = [np.zeros((0, count))]
    for first in range(0, len(matrix), PACKS_AT_ONCE):
        mixed = np.where(turned, matrix[first : first + PACKS_AT_ONCE, None, None], typical)
        changes = np.diff(predict(mixed.reshape(-1, count)).reshape(mixed.shape[:-1]))
        shares.append(np.take_along_axis(changes, turns[None], axis=2).mean(axis=1))
    return np.concatenate(shares)


def in_money(base: float, shares: np.ndarray, decimals: int) -> np.ndarray:
    """From logs to amounts in the same proportions: the base, then each share. Rounded, they add up to the price."""
    gap = shares.sum(axis=1, keepdims=True)
    amounts = base * shares * np.divide(np.expm1(gap), gap, out=np.ones_like(gap), where=gap != 0)
    running = np.column_stack([np.full(len(shares), base), amounts]).cumsum(axis=1).round(decimals)
    return np.diff(running, prepend=0).round(decimals)
