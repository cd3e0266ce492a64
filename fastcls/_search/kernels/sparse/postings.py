"""A query's overlap with each point of a segment, added up one of its columns at a time.

A column's *posting list* holds the points that store it, with their values. A *common* column,
which many points store, is a line of a dense table instead. docs/exactness.md has the proof.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy import float64, int64, ndarray

from fastcls._kernels.csr import CSR, cells
from fastcls._runtime.jit import inline, part
from fastcls._search.kernels.metric import Metric
from fastcls._search.kernels.overlap import distance_from_overlap
from fastcls._simd.memory import load
from fastcls._simd.vector import true_lanes

GROUP = 32  # points that are tested together
# A total starts at −0. No sum of other numbers gives that, so it marks a *stranger*: a point whose
# overlap with the query has no term at all.
UNTOUCHED = -0.0
_OTHER_ROUNDINGS = 64  # beside one for each cell of the query; the exact sum alone has under 60
_EPSILON = float(np.finfo(np.float64).eps)
LEAST_NORM = 1e-145  # whose square, times _EPSILON, is more than all that can underflow


class Segment(NamedTuple):
    """Consecutive points, which it numbers from 0. Lines are padded to whole groups."""

    first: int
    n_points: int
    epsilon: float  # of the type of its values
    are_small_integers: bool
    least_size: float
    columns: ndarray  # that any point stores, in order
    lines: ndarray  # of each in the table, or −1 if it has a list
    starts: ndarray  # of each one's list
    ids: ndarray
    values: ndarray
    table: ndarray  # an empty cell is UNTOUCHED
    common_norms: ndarray  # of each point's cells in the table: euclidean, or else manhattan
    terms: ndarray  # each point's in the test: see `search.py`


class Totals(NamedTuple):
    """One query's."""

    overlaps: ndarray  # in the columns that have lists
    is_touched: ndarray  # for each group
    lines: ndarray  # the query's common columns,
    values: ndarray  # and its values in them


@cache
def overlap_function(metric: Metric) -> Callable[..., Any]:
    """A cell of a query, and one of a point or a vector of them, give a term of the overlap."""
    is_absolute = metric.power == 1

    @inline
    def overlap(x: Any, y: Any) -> Any:
        if is_absolute:
            real = type(x)
            sign = real(1 if x > 0 else -1)
            return max(real(UNTOUCHED), min(abs(x), sign * y))
        return x * y

    return overlap


@inline
def _place(columns: ndarray, column: Any) -> int:
    """Where it is among these, or −1. No branch depends on the columns."""
    low = 0
    length = len(columns)
    while length > 1:
        half = length // 2
        low += half * (columns[low + half] <= column)
        length -= half
    return low if length and columns[low] == column else -1


@cache
def adding_function(metric: Metric) -> Callable[..., tuple[int, int]]:
    overlap = overlap_function(metric)

    @part
    def add_lists(queries: CSR, i: int, segment: Segment, totals: Totals) -> tuple[int, int]:
        """Returns how many common columns query i has, and how many cells were added."""
        real = totals.overlaps.dtype.type
        columns, values = cells(queries, i)
        n_common = n_added = 0
        for at in range(len(columns)):
            value = real(values[at])
            place = _place(segment.columns, columns[at])
            if place < 0 or value == 0:
                continue
            if segment.lines[place] >= 0:
                totals.lines[n_common] = segment.lines[place]
                totals.values[n_common] = value
                n_common += 1
            ids = segment.ids[segment.starts[place] : segment.starts[place + 1]]
            stored = segment.values[segment.starts[place] :]
            for cell in range(len(ids)):
                j = ids[cell]
                totals.overlaps[j] += overlap(value, real(stored[cell]))
                totals.is_touched[j // np.uint16(GROUP)] = 1
            n_added += len(ids)
        return n_common, n_added

    return add_lists


@cache
def completing_function(metric: Metric, real: type) -> Callable[..., Any]:
    overlap = overlap_function(metric)

    @inline
    def with_common(sums: Any, table: ndarray, first: int, totals: Totals, n_common: int) -> Any:
        """The whole overlaps of the group from point `first` on."""
        for at in range(n_common):
            sums += overlap(totals.values[at], load(table[totals.lines[at]], first, GROUP, real))
        return sums

    return with_common


@inline
def strangers(sums: Any) -> int:
    """Their set, in a group."""
    return true_lanes(sums == 0.0) & true_lanes(math.copysign(1.0, sums) < 0.0)


@inline
def relative_error(queries: CSR, i: int, segment: Segment) -> float:
    """Of an overlap, over the sum of its terms' magnitudes."""
    n_cells = int64(queries.starts[i + 1] - queries.starts[i])
    return (n_cells + _OTHER_ROUNDINGS) * segment.epsilon


@cache
def bounds_function(metric: Metric) -> Callable[..., tuple[float, float]]:
    distance = distance_from_overlap(metric)
    may_cancel = metric.sums_differences
    is_absolute = metric.power == 1

    @inline
    def bounds(
        overlap: float, error: float, x_size: float, y_size: float, width: int
    ) -> tuple[float, float]:
        """On the exact distance. An error of 0 says that no sum was rounded."""
        if overlap == 0 and math.copysign(1.0, overlap) < 0:
            doubt = 0.0
        elif is_absolute:
            doubt = error * min(x_size, y_size)
        else:
            doubt = error * (math.sqrt(x_size) + LEAST_NORM) * (math.sqrt(y_size) + LEAST_NORM)
        if may_cancel and error:
            doubt += _OTHER_ROUNDINGS * _EPSILON * (x_size + y_size + LEAST_NORM**2)
        lower = distance(float64(overlap) + doubt, x_size, y_size, width)
        upper = distance(float64(overlap) - doubt, x_size, y_size, width)
        return lower, upper

    return bounds
