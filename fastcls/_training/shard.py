"""Labelled rows on this machine, and the sums over them that a fit needs."""

from collections.abc import Callable, Iterator
from itertools import starmap
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import ceil_div, frozen, readable, round_up
from fastcls._input.sparse import Matrix, SparseRows, dense, row_cells
from fastcls._runtime.pool import blocks, parallel_sum, threads_for
from fastcls._simd.cpu import PANEL
from fastcls._training import sizes
from fastcls._training.basis import Basis
from fastcls._training.kernels.examples import Examples, Standardizer, stage


class Summary(NamedTuple):
    n_rows: int
    width: int
    weight: float  # of all rows
    dtype: Any
    row_cells: int = 0  # that the mean row stores, if the sums skip the zeros of sparse rows

    @property
    def is_sparse(self) -> bool:
        return self.row_cells > 0


class Shards(Protocol):
    """A training set, on this machine or on many."""

    summary: Summary
    threads: int  # for work on this machine

    def total(self, function: Callable[..., Any], *args: Any) -> Any:
        """Σ function(shard, *args) over the shards."""

    def recoded(self, codes: ndarray) -> "Shards":
        """The same rows, with each class c renumbered to codes[c]."""

    def rebased(self, basis: Basis) -> "Shards":
        """A copy of the rows, in another basis."""


class Shard:
    """Some of the rows of a matrix, which is never copied. Rows of weight 0 take no part.

    Sparse rows are read as dense blocks, with the very sums that dense rows give, unless
    `skips_zeros`: then a linear model's sums touch the stored cells alone.
    """

    def __init__(
        self,
        rows: Matrix,
        labels: ndarray,
        weights: ndarray,
        threads: int,
        skips_zeros: bool = False,
    ) -> None:
        stored = rows.csr if isinstance(rows, SparseRows) else readable(rows)
        self.data = Examples(stored, frozen(labels, np.int64), frozen(weights, np.float64))
        self.rows = rows
        self.row_ids = weights.nonzero()[0]
        self.width = rows.shape[1]
        self.threads = threads
        self.spaces: dict[Any, Any] = {}  # each thread's working arrays, kept from pass to pass
        n_cells = row_cells(rows) if skips_zeros else 0
        self.summary = Summary(len(self.row_ids), self.width, weights.sum(), rows.dtype, n_cells)

    def total(self, function: Callable[..., Any], *args: Any) -> Any:
        return function(self, *args)

    def recoded(self, codes: ndarray) -> "Shard":
        labels = codes[self.data.labels]
        return Shard(self.rows, labels, self.data.weights, self.threads, self.summary.is_sparse)

    def rebased(self, basis: Basis) -> "Shard":
        rows = basis.rows(self.rows)
        data = self.data
        return Shard(rows, data.labels, data.weights, self.threads, self.summary.is_sparse)

    def sum(self, task: Callable[[ndarray], Any], row_work: int, size: int) -> Any:
        """Σ task(row_ids) over runs of rows, which are cut alike for any number of threads.

        A row takes `row_work` multiply-adds, and a run's result takes `size` bytes.
        """
        n = len(self.row_ids)
        work = n * row_work
        shareable = max(n // sizes.FEWEST_RUNS + 1, sizes.SHORTEST_RUN // row_work)
        long_enough = max(
            sizes.AMPLE_ROWS, sizes.AMPLE_WORK // row_work, size // sizes.RESULT_BYTES_PER_ROW
        )
        interruptible = max(sizes.CALL_WORK // row_work, 2 * PANEL)
        length = min(shareable, long_enough, interruptible)
        if n <= length:
            return task(self.row_ids)
        runs = [self.row_ids[span] for span in blocks(n, round_up(length, PANEL))]
        return parallel_sum(task, runs, threads_for(work, self.threads), size)

    def sum_sparse(self, task: Callable[[ndarray], Any], cell_work: int, size: int) -> Any:
        """The same for a task that skips zeros. Each run must outweigh its dense result."""
        n = len(self.row_ids)
        n_cells = n * self.summary.row_cells
        most_runs = n_cells // max(sizes.CELLS_PER_FEATURE * self.width, sizes.FEWEST_CELLS)
        n_runs = 2 ** int(np.log2(max(most_runs, 1)))  # which most counts of threads divide
        runs = [self.row_ids[span] for span in blocks(n, ceil_div(n, n_runs))]
        return parallel_sum(task, runs, threads_for(n_cells * cell_work, self.threads), size)

    def dense_blocks(self, row_ids: ndarray) -> Iterator[tuple[Examples, ndarray]]:
        """The given rows for a kernel that takes only dense ones, with their numbers there."""
        if not isinstance(self.rows, SparseRows):
            yield self.data, row_ids
            return
        for span in blocks(len(row_ids), sizes.STAGED_VALUES // self.width):
            some = row_ids[span]
            labels = frozen(self.data.labels[some])
            weights = frozen(self.data.weights[some])
            yield Examples(dense(self.rows[some]), labels, weights), np.arange(len(some))

    def staged(
        self, row_ids: ndarray, standardizer: Standardizer, more: int = 0
    ) -> Iterator[Examples]:
        """The given rows as the model sees them, a block at a time, in one buffer.

        A block takes a few megabytes, with room for the caller's `more` values beside each row.
        """
        height = min(len(row_ids), 1 + sizes.STAGED_VALUES // (len(standardizer.scale) + more))
        buffer = np.empty((height, len(standardizer.scale)), standardizer.scale.dtype)
        for span in blocks(len(row_ids), height):
            some = row_ids[span]
            stage(self.data.rows, some, standardizer, buffer)
            rows = buffer[: len(some), : self.width + 1]
            yield Examples(rows, self.data.labels[some], self.data.weights[some])

    def sum_staged(
        self, task: Callable[..., Any], standardizer: Standardizer, row_work: int, size: int
    ) -> Any:
        """Σ task(rows, labels, weights) over the staged blocks."""
        return self.sum(
            lambda run: sum(starmap(task, self.staged(run, standardizer))), row_work, size
        )
