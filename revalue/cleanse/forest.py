"""Wrong prices, found by an Extended Isolation Forest."""

from typing import Any

import numpy as np

from revalue.model.regression import TAIL_DEGREES, Peers

PAPER_CUT = 0.003
ORDINARY_SCORE = 2.5  # a sale this close to its peers is never scored, which saves most of the work
REFERENCE_ROWS = 40_000
MIN_GAP = 0.25  # however tight a market is, a price within this of its peers is no entry error


def _forest(features: np.ndarray, sample: int, depth: int, seed: int, threads: int) -> Any:
    from isotree import IsolationForest

    return IsolationForest(
        ndim=features.shape[1],
        sample_size=min(sample, len(features)),
        max_depth=depth,
        ntrees=100,
        coefs="normal",
        missing_action="fail",
        standardize_data=False,
        random_seed=seed,
        nthreads=threads,
    ).fit(features)


def wrong_prices(peers: Peers, false_flag_share: float, seed: int, threads: int) -> np.ndarray:
    """The forest sees only how far each sale is from its peers, so a rare car at a fair price is ordinary.

    It is grown on honest gaps, drawn to match this market's scatter: grown on the sales themselves, it would
    find a common error ordinary. The threshold is the score that `false_flag_share` of honest gaps pass.
    """
    random, typical = np.random.default_rng(seed), np.median(peers.scale)
    scales = random.choice(peers.scale, REFERENCE_ROWS)
    honest = Peers(scales * random.standard_t(TAIL_DEGREES, REFERENCE_ROWS), scales, np.ones(REFERENCE_ROWS))

    def features(sales: Peers) -> np.ndarray:
        return np.abs(np.column_stack([sales.gap / sales.scale, sales.gap / typical])) / sales.doubt[:, None]

    forest = _forest(features(honest), 4096, 14, seed, threads)

    def scores(sales: Peers) -> np.ndarray:
        table = features(sales)
        suspects, found = table.min(axis=1) > ORDINARY_SCORE, np.zeros(len(table))
        if suspects.any():
            found[suspects] = forest.predict(np.ascontiguousarray(table[suspects]))
        return found

    return (scores(peers) > np.quantile(scores(honest), 1 - false_flag_share)) & (np.abs(peers.gap) > MIN_GAP)


def paper_cut(features: np.ndarray, seed: int, threads: int) -> np.ndarray:
    """The paper's way: the forest sees the sales as they are, and a fixed share goes."""
    scaled = (features - features.mean(axis=0)) / (features.std(axis=0) + 1e-9)
    scores = _forest(scaled, 256, 8, seed, threads).predict(scaled)
    return scores > np.quantile(scores, 1 - PAPER_CUT)
