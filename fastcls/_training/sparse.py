"""Sums of derivative × row over sparse rows: the gradient, and all else that has its form."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import aligned_zeros, ceil_div, frozen, round_up
from fastcls._input.sparse import SparseRows
from fastcls._runtime.pool import blocks, checkpoint
from fastcls._simd.cpu import LANES
from fastcls._training import sizes
from fastcls._training.kernels import sparse_products
from fastcls._training.kernels.examples import Standardizer
from fastcls._training.kernels.tables import TABLE_LANES
from fastcls._training.shard import Shard

# Turns the scores of the given rows into derivatives, in place, and returns any sums of its own.
Differentiate = Callable[[ndarray, ndarray], Any]

CELL_COST = 16  # of one stored cell and one vector of outputs, in a dense tile's multiply-adds


def scores_of(shard: Shard, table: ndarray, row_ids: ndarray, n_outputs: int) -> ndarray:
    """(classes, rows and some padding). If two classes share an output, the first's score is 0."""
    # An odd number of cache lines in a row keeps a column from filling one set of the cache.
    length = round_up(len(row_ids), 2 * LANES) + LANES
    scores = aligned_zeros((max(n_outputs, 2), length), table.dtype)
    sparse_products.multiply(shard.data.rows, row_ids, table, _line(table), scores[-n_outputs:])
    return scores


def as_table(weights: ndarray, standardizer: Standardizer) -> ndarray:
    """From weights of (outputs, features + 1) on standardised rows."""
    table = _empty_table(weights.shape, standardizer)
    sparse_products.fold(frozen(weights, np.float64), standardizer, table, np.empty(len(weights)))
    return table


def sum_gradient(
    shard: Shard,
    standardizer: Standardizer,
    weights: ndarray,
    differentiate: Differentiate,
    batch: ndarray | None = None,
) -> ndarray:
    """The sums that `differentiate` returns, and then Σ derivative × row, as one flat array.

    They are over the whole shard, or over a batch of its rows.
    """
    add = partial(sparse_products.add_transposed, shard.data.rows)
    total = _sum(shard, standardizer, weights, differentiate, add, batch)
    flat = np.empty(len(total.results) + weights.size)
    flat[: -weights.size] = total.results
    sparse_products.unfold(total.table, standardizer, flat[-weights.size :].reshape(weights.shape))
    return flat


def sum_squares(
    shard: Shard, standardizer: Standardizer, weights: ndarray, differentiate: Differentiate
) -> ndarray:
    """Σ derivative × row², with a scale of 1, by (x − centre)² = x(x − 2·centre) + centre²."""
    centre = standardizer.centre.astype(np.float64)

    def add(row_ids: ndarray, derivatives: ndarray, line: ndarray, table: ndarray) -> None:
        rows = cast(SparseRows, shard.rows[row_ids]).csr
        values = rows.values * (rows.values - 2 * centre[rows.columns])
        changes = rows._replace(values=frozen(values))
        sparse_products.add_transposed(changes, np.arange(len(row_ids)), derivatives, line, table)

    squares = np.empty(weights.shape)
    total = _sum(shard, standardizer, weights, differentiate, add, None)
    sparse_products.unfold(total.table, Standardizer(-(centre**2), standardizer.scale), squares)
    return np.maximum(squares, 0, out=squares)  # which rounding may have passed


def _sum(
    shard: Shard,
    standardizer: Standardizer,
    weights: ndarray,
    differentiate: Differentiate,
    add: Callable[..., None],
    batch: ndarray | None,
) -> "_Sums":
    """Score a block of rows, find its derivatives, and add them as `add_transposed` does."""
    table = as_table(weights, standardizer)
    n_outputs = len(weights)
    height = max(
        LANES, min(sizes.SPARSE_SCORES // n_outputs, sizes.SPARSE_CELLS // shard.summary.row_cells)
    )

    def run(row_ids: ndarray) -> _Sums:
        sums = _Sums(0.0, _empty_table(weights.shape, standardizer))
        biases = np.zeros(n_outputs)
        for span in blocks(len(row_ids), height):
            checkpoint()
            block = row_ids[span]
            scores = scores_of(shard, table, block, n_outputs)
            sums.results += np.array(differentiate(scores, block), ndmin=1)
            derivatives = scores[-n_outputs:]
            add(block, derivatives, _line(table), sums.table)
            biases += derivatives[:, : len(block)].sum(axis=1)
        sums.table[-1, :n_outputs] = biases
        return sums

    if batch is not None:
        return run(batch)
    return shard.sum_sparse(run, CELL_COST * ceil_div(n_outputs, TABLE_LANES), table.nbytes)


class _Sums:
    """Of one run of rows."""

    def __init__(self, results: Any, table: ndarray) -> None:
        self.results = results
        self.table = table

    def __iadd__(self, other: "_Sums") -> "_Sums":
        self.results += other.results
        self.table += other.table
        return self


def table_length(n_outputs: int) -> int:
    """Of a table's rows."""
    return round_up(n_outputs, TABLE_LANES) if n_outputs > 1 else 1


def _empty_table(shape: tuple[int, ...], standardizer: Standardizer) -> ndarray:
    n_outputs, size = shape
    return aligned_zeros((size, table_length(n_outputs)), standardizer.scale.dtype)


def _line(table: ndarray) -> ndarray:
    return np.zeros(table.shape[1], table.dtype)
