"""Labelled rows on this machine, and the sums over them that a fit needs."""

from collections.abc import Callable, Iterator
from itertools import starmap
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy import ndarray

from fastcls._kernels.examples import Examples, Frame, stage
from fastcls._ops.arrays import frozen, readable, round_up
from fastcls._runtime.pool import blocks, parallel_sum, threads_for
from fastcls._simd.cpu import PANEL


class Census(NamedTuple):
    n_rows: int
    width: int
    weight: float  # of all rows
    dtype: Any


class Shards(Protocol):
    """A training set, on this machine or on many."""

    census: Census
    threads: int  # for work on this machine

    def total(self, function: Callable[..., Any], *args: Any) -> Any:
        """Σ function(shard, *args) over the shards."""

    def recoded(self, codes: ndarray) -> "Shards":
        """The same rows, with each class c renumbered to codes[c]."""


class Shard:
    """Some of the rows of a matrix, which is never copied. Rows of weight 0 take no part."""

    def __init__(self, rows: ndarray, labels: ndarray, weights: ndarray, threads: int) -> None:
        self.data = Examples(readable(rows), frozen(labels, np.int64), frozen(weights, np.float64))
        self.rows, self.numbers = rows, np.flatnonzero(weights)
        self.width, self.threads = rows.shape[1], threads
        self.spaces: dict[Any, Any] = {}  # each thread's working arrays, kept from pass to pass
        self.census = Census(len(self.numbers), self.width, weights.sum(), rows.dtype)

    def total(self, function: Callable[..., Any], *args: Any) -> Any:
        return function(self, *args)

    def recoded(self, codes: ndarray) -> "Shard":
        return Shard(self.rows, codes[self.data.labels], self.data.weights, self.threads)

    def sum(self, task: Callable[[ndarray], Any], row_work: int, size: int) -> Any:
        """Σ task(numbers) over runs of rows, which are cut alike for any number of threads."""
        n, work = len(self.numbers), len(self.numbers) * row_work
        # Long runs spread the cost of their results, but eight are needed to share the work out.
        length = min(max(n // 8 + 1, 2**22 // row_work), max(2048, 2**24 // row_work, size >> 11))
        length = min(length, max(2**31 // row_work, 2 * PANEL))  # Ctrl-C gets in between runs
        if n <= length:
            return task(self.numbers)
        runs = [self.numbers[span] for span in blocks(n, round_up(length, PANEL))]
        return parallel_sum(task, runs, threads_for(work, self.threads), size)

    def staged(self, numbers: ndarray, frame: Frame, more: int = 0) -> Iterator[Examples]:
        """The numbered rows as the model sees them, a block at a time, in one buffer.

        A block takes a few megabytes, with room for the caller's `more` values beside each row.
        """
        height = min(len(numbers), 1 + 2**21 // (len(frame.scale) + more))
        buffer = np.empty((height, len(frame.scale)), frame.scale.dtype)
        for span in blocks(len(numbers), height):
            some = numbers[span]
            stage(self.data.rows, some, frame, buffer)
            rows = buffer[: len(some), : self.width + 1]
            yield Examples(rows, self.data.labels[some], self.data.weights[some])

    def sum_staged(self, task: Callable[..., Any], frame: Frame, row_work: int, size: int) -> Any:
        """Σ task(rows, labels, weights) over the staged blocks."""
        return self.sum(lambda run: sum(starmap(task, self.staged(run, frame))), row_work, size)
