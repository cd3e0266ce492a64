"""Labelled rows on this machine, and the sums over them that a fit needs."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._kernels.examples import LANES, Examples, Frame, add_moments, stage
from fastcls._ops.arrays import aligned_zeros, frozen, readable, round_up
from fastcls._runtime.pool import blocks, parallel_sum, threads_for

PANEL = 64  # a multiple of every float tile's columns


class Census(NamedTuple):
    n_rows: int
    width: int
    weight: float  # of all rows
    dtype: Any


class Shard:
    """Some of the rows of a matrix, which is never copied. Rows of weight 0 take no part."""

    def __init__(
        self, rows: ndarray, labels: ndarray, weights: ndarray, threads: int,
        numbers: ndarray | None = None,
    ) -> None:  # fmt: skip
        self.data = Examples(readable(rows), frozen(labels, np.int64), frozen(weights, np.float64))
        self.numbers = np.flatnonzero(weights) if numbers is None else numbers[weights[numbers] > 0]
        self.width, self.threads = rows.shape[1], threads
        self.census = Census(len(self.numbers), self.width, weights[self.numbers].sum(), rows.dtype)

    def total(self, function: Callable[..., Any], *args: Any) -> Any:
        """The sum over shards, where this is the only one."""
        return function(self, *args)

    def sum(self, task: Callable[[ndarray], Any], row_work: int, size: int) -> Any:
        """Σ task(numbers) over runs of rows, which are cut alike for any number of threads."""
        n, work = len(self.numbers), len(self.numbers) * row_work
        # Long runs spread the cost of their results, but eight are needed to share the work out.
        length = min(max(n // 8 + 1, 2**22 // row_work), max(2048, 2**24 // row_work))
        length = min(length, max(2**31 // row_work, 2 * PANEL))  # Ctrl-C gets in between runs
        runs = [self.numbers[span] for span in blocks(n, round_up(length, PANEL))]
        return parallel_sum(task, runs, threads_for(work, self.threads), size)

    def sum_staged(self, task: Callable[..., Any], frame: Frame, row_work: int, size: int) -> Any:
        """Σ task(rows as the model sees them, labels, weights), a few megabytes at a time."""

        def run(numbers: ndarray) -> Any:
            result, height = 0, min(len(numbers), 1 + 2**21 // self.width)
            staged = np.empty((height, len(frame.scale)), frame.scale.dtype)
            for span in blocks(len(numbers), height):
                some = numbers[span]
                stage(self.data.rows, some, frame, staged)
                rows = staged[: len(some), : self.width + 1]
                result += task(rows, self.data.labels[some], self.data.weights[some])
            return result

        return self.sum(run, row_work, size)

    def moments(self, origin: ndarray) -> ndarray:
        """Σ weight × (row − origin), and below it the same of the squares."""
        padded = np.pad(origin, (0, -self.width % LANES))

        def run(numbers: ndarray) -> ndarray:
            sums = aligned_zeros((2, len(padded)), np.float64)
            add_moments(self.data, numbers, padded, sums)
            return sums[:, : self.width]

        return self.sum(run, 4 * self.width, 2 * padded.nbytes)


def mean_and_variance(moments: Callable[[ndarray], ndarray], census: Census) -> tuple:
    """In two passes, so that an offset cancels nothing."""
    rough = moments(np.zeros(census.width))[0] / census.weight
    shift, square = moments(rough) / census.weight
    variance = square - shift**2
    return rough + shift, np.where(variance > (1e-15 * rough) ** 2 + 1e-9 * square, variance, 0)


def precision(census: Census, n_outputs: int) -> Any:
    """A fit works in float32 only where that saves time."""
    return np.float32 if census.n_rows * census.width * n_outputs > 2**22 else np.float64


def make_frame(census: Census, centre: Any, scale: Any, has_bias: bool, dtype: Any) -> Frame:
    """The centre is subtracted in a type that holds the rows exactly; the result is in `dtype`."""
    width, length = census.width, round_up(census.width + 1, LANES)
    frame = Frame(np.zeros(length, np.result_type(census.dtype, dtype)), np.zeros(length, dtype))
    frame.centre[:width], frame.scale[:width], frame.centre[width] = centre, scale, -float(has_bias)
    return frame


def to_raw(weights: ndarray, frame: Frame) -> ndarray:
    """A layer's (outputs, features + 1) weights, from those on the frame to those on raw rows."""
    width = weights.shape[1] - 1
    coef = weights[:, :width] * frame.scale[:width].astype(np.float64)
    return np.column_stack([coef, weights[:, width] - coef @ frame.centre[:width]])


def to_frame(weights: ndarray, frame: Frame) -> ndarray:
    coef, width = weights[:, :-1], weights.shape[1] - 1
    bias = (weights[:, width] + coef @ frame.centre[:width]) * -frame.centre[width]
    return np.column_stack([coef / frame.scale[:width], bias])


def padded(matrix: ndarray, multiple: int, dtype: Any) -> ndarray:
    result = aligned_zeros((len(matrix), round_up(matrix.shape[1], multiple)), dtype)
    result[:, : matrix.shape[1]] = matrix
    return result


def staging_area(height: int, width: int, dtype: Any) -> ndarray:
    """An odd number of cache lines in a row keeps a column from filling one set of the cache."""
    return aligned_zeros((round_up(height, 4), round_up(width + 1, PANEL) + LANES), dtype)
