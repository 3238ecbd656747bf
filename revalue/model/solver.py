"""Weighted ridge regression over the backbone's terms, by preconditioned conjugate gradients."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg.lapack import dpttrf, dpttrs

from revalue.model.cars import OPTIONS, Cars
from revalue.model.terms import Term, between_knots, options_by_group

MAX_STEPS = 300
PATIENCE = 8


@dataclass(frozen=True, eq=False)
class Block:
    """One term laid over the training rows."""

    term: Term
    keys: np.ndarray  # of its groups, sorted
    groups: np.ndarray  # of each row
    below: np.ndarray | None
    share: np.ndarray | None
    # The prior's precision for one group, which is tridiagonal: a curve is a random walk over its knots.
    diagonal: np.ndarray
    beside: np.ndarray
    options: sparse.csr_array | None = None  # its columns, if it is a number for each option

    @property
    def size(self) -> int:
        return len(self.keys) * len(self.term.knots)


def lay_out(terms: Sequence[Term], cars: Cars) -> list[Block]:
    grouped = {keys: pd.factorize(cars.key(keys), sort=True) for keys in {term.keys for term in terms}}
    grouped = {names: (groups.astype(np.int32), keys) for names, (groups, keys) in grouped.items()}
    blocks = []
    for term in terms:
        groups, keys = grouped[term.keys]
        if term.variable is None:
            blocks.append(Block(term, keys, groups, None, None, np.ones(1), np.zeros(1)))
            continue
        values, count = cars[term.variable], len(term.knots)
        if term.variable == OPTIONS:
            options = options_by_group(values, groups, len(keys))
            blocks.append(Block(term, keys, groups, None, None, np.ones(count), np.zeros(count), options))
            continue
        below, share = between_knots(term.knots, values)
        gaps = np.diff(term.knots) / np.clip(values, term.knots[0], term.knots[-1]).std()
        stiffness, pull = (gaps**-2, 0.1) if count == 2 else (1 / gaps, 1.0)
        mass = np.bincount(below + (share > 0.5), minlength=count) / cars.size
        diagonal = np.r_[stiffness, 0] + np.r_[0, stiffness] + pull * mass
        blocks.append(
            Block(term, keys, groups, below.astype(np.int16), share.astype(np.float32), diagonal, np.r_[-stiffness, 0])
        )
    return blocks


class Design:
    def __init__(self, blocks: Sequence[Block]) -> None:
        self.blocks = blocks
        options = [block.options for block in blocks if block.options is not None]
        sizes = [block.size for block in blocks]
        self._starts = np.cumsum([0, *sizes])
        self.term_of = np.repeat(np.arange(len(blocks)), sizes)
        self._diagonal = np.concatenate([np.tile(block.diagonal, len(block.keys)) for block in blocks])
        self._beside = np.concatenate([np.tile(block.beside, len(block.keys)) for block in blocks])

        rows, blocks = len(blocks[0].groups), blocks[: len(blocks) - len(options)]
        width = sum(1 if block.below is None else 2 for block in blocks)
        columns, values = np.empty((width, rows), np.int32), np.ones((width, rows), np.float32)
        products = np.zeros((width, rows), np.float32)
        slot = 0
        for block, start in zip(blocks, self._starts, strict=False):
            columns[slot] = start + block.groups * len(block.term.knots)
            if block.share is not None:
                columns[slot] += block.below
                columns[slot + 1] = columns[slot] + 1
                values[slot], values[slot + 1] = 1 - block.share, block.share
                products[slot] = values[slot] * block.share
                slot += 1
            slot += 1

        def compressed(entries: np.ndarray, columns: np.ndarray) -> sparse.csr_array:
            starts = np.arange(rows + 1, dtype=np.int32) * width
            matrix = sparse.csr_array((entries.T.flatten(), columns.T.flatten(), starts), (rows, self._starts[-1]))
            matrix.eliminate_zeros()  # a value that sits on a knot needs one column, not two
            return matrix

        # Each is freed once it is used: at a million rows, these set the retrain's peak of memory.
        self._products = compressed(products, columns).copy()
        del products
        single = compressed(values, columns)
        del values, columns
        if options:
            single = sparse.hstack([single[:, : self._starts[len(blocks)]], *options], format="csr")
        layout = (single.indices, single.indptr)
        self.matrix = sparse.csr_array((single.data.astype(float), *layout), single.shape)
        self._squares = sparse.csr_array((np.square(single.data, out=single.data), *layout), single.shape)

    def join(self, coefficients: dict[Term, np.ndarray]) -> np.ndarray:
        return np.concatenate([coefficients.get(block.term, np.zeros(block.size)) for block in self.blocks])

    def part(self, vector: np.ndarray) -> dict[Term, np.ndarray]:
        pieces = np.split(vector, self._starts[1:-1])
        return {block.term: piece for block, piece in zip(self.blocks, pieces, strict=True)}

    def roughness(self, vector: np.ndarray) -> np.ndarray:
        """Each term's penalty, at a spread of one."""
        return np.bincount(self.term_of, vector * (self._diagonal * vector + 2 * self._beside * np.roll(vector, -1)))

    def draw(self, random: np.random.Generator) -> np.ndarray:
        """Coefficients from the prior, at a spread of one."""
        pivots, multipliers, _ = dpttrf(self._diagonal, self._beside[:-1])
        noise = random.normal(size=len(pivots)) * np.sqrt(pivots)
        noise[1:] += multipliers * noise[:-1]
        return dpttrs(pivots, multipliers, noise)[0]

    def system(self, weights: np.ndarray, spreads: dict[Term, float]) -> "System":
        precision = np.array([spreads[block.term] ** -2 for block in self.blocks])[self.term_of]
        diagonal, beside = self._diagonal * precision, (self._beside * precision)[:-1]
        single = weights.astype(np.float32)
        # Slightly more than the true diagonal, so that single precision cannot make the factor indefinite.
        own = 1.001 * (self._squares.T @ single) + diagonal
        neighbours = (self._products.T @ single)[:-1] + beside
        factor = dpttrf(own, neighbours)[:2] if len(own) > 1 else (own, neighbours)
        return System(self.matrix, self._squares, weights, diagonal, beside, own, factor)


@dataclass(frozen=True)
class System:
    matrix: sparse.csr_array
    squares: sparse.csr_array
    weights: np.ndarray
    diagonal: np.ndarray
    beside: np.ndarray
    own: np.ndarray
    factor: tuple[np.ndarray, np.ndarray]  # of each term's own normal equations, as the preconditioner

    def leverage(self) -> np.ndarray:
        """Roughly, how far each row pulls the fit toward itself."""
        return np.minimum(self.weights * (self.squares @ (1 / self.own).astype(np.float32)), 5)

    def solve(self, target: np.ndarray, start: np.ndarray, tolerance: float) -> np.ndarray:
        """Stops once the last few steps gained less than `tolerance` a row."""
        transposed = self.matrix.T

        def normal(vector: np.ndarray) -> np.ndarray:
            product = transposed @ (self.weights * (self.matrix @ vector)) + self.diagonal * vector
            product[:-1] += self.beside * vector[1:]
            product[1:] += self.beside * vector[:-1]
            return product

        solution = start.copy()
        residual = transposed @ (self.weights * target) - normal(solution)
        direction, last, gains = np.zeros_like(solution), 1.0, []
        for _ in range(MAX_STEPS):
            scaled = dpttrs(*self.factor, residual)[0] if len(start) > 1 else residual / self.own
            size = np.einsum("i,i", residual, scaled)  # unlike a BLAS dot product, this starts no threads
            if size < 1e-18:
                break
            direction, last = scaled + size / last * direction, size
            moved = normal(direction)
            step = size / np.einsum("i,i", direction, moved)
            solution += step * direction
            residual -= step * moved
            gains.append(step * size)
            if len(gains) >= PATIENCE and sum(gains[-PATIENCE:]) < tolerance * len(target):
                break
        return solution
