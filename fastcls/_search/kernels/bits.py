"""Distances between rows of 0 and 1, packed into bytes. A tile counts the ones that both have."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from numpy import float32, float64, ndarray, uint64

from fastcls._runtime.jit import inline, jit
from fastcls._search.kernels.bars import Query, bar_function
from fastcls._search.kernels.metric import Metric
from fastcls._search.kernels.overlap import distance_from_overlap
from fastcls._search.kernels.panels import panel_sums
from fastcls._search.kernels.sinks import SINKS
from fastcls._simd.cpu import DIGIT_BITS, LANES, STEPS
from fastcls._simd.memory import load, load_padded
from fastcls._simd.vector import (
    all_negative,
    count_lanes,
    first_lanes,
    multiply_add,
    pop_lane,
    true_lanes,
)

STEP = STEPS["bits"]
_ROWS = STEP.rows
_COLUMNS = STEP.columns
_BAR_ERROR = 1e-6  # over ten roundings of float32
_fill = panel_sums("bits")


class Bits(NamedTuple):
    digits: ndarray  # of DIGIT_BITS each: a row for each query, or the points' panels
    counts: ndarray  # of each row's ones, in float64, and padded to whole panels
    width: int


@jit
def encode(rows: ndarray, digits: ndarray, counts: ndarray) -> None:
    """`digits` has room for whole vectors of each row."""
    for i in range(len(rows)):
        count = 0
        for j in range(0, rows.shape[1], LANES):
            ones = true_lanes(load_padded(rows[i], j, LANES, float32) > 0.0)
            count += count_lanes(ones)
            for at in range(LANES // DIGIT_BITS):
                digit = (ones >> at * DIGIT_BITS) & first_lanes(DIGIT_BITS)
                digits[i, uint64(j // DIGIT_BITS + at)] = digit
        counts[i] = count


@cache
def search_kernel(metric: Metric, sink_type: type) -> Callable[..., None]:
    distance = distance_from_overlap(metric)
    bar = bar_function(metric)
    limit, put, _ = SINKS[sink_type]

    @inline
    def renew(bars: ndarray, queries: Bits, i: Any, sink: Any) -> None:
        query = Query(queries.counts[i], _BAR_ERROR, 0.0, True, queries.width)
        bars[i, 0], bars[i, 1] = bar(query, min(limit(sink, i), 1.0))

    @jit
    def search(
        queries: Bits, points: Bits, start: int, stop: int, bars: ndarray, sums: ndarray, sink: Any
    ) -> None:
        """Offer each query the points from `start`, which begins a panel, to `stop`.

        `bars` has room for each query's base and slope.
        """
        for query in range(len(bars)):
            renew(bars, queries, query, sink)
        for first in range(start, stop, _COLUMNS):
            panel = points.digits[first // _COLUMNS]
            point_counts = load(points.counts, first, _COLUMNS, float32)
            for top in range(0, len(bars), _ROWS):
                _fill(queries.digits, top, panel, sums)
                for row in range(min(_ROWS, len(bars) - top)):
                    i = uint64(top + row)
                    excess = load(sums, row * _COLUMNS, _COLUMNS, float32)
                    excess -= multiply_add(bars[i, 1], point_counts, bars[i, 0])
                    if all_negative(excess):
                        continue
                    within = ~true_lanes(excess < 0.0)
                    while within:
                        lane, within = pop_lane(within)
                        j = first + lane
                        if j >= stop:
                            break
                        overlap = float64(sums[row, lane])
                        found = distance(overlap, queries.counts[i], points.counts[j], points.width)
                        put(sink, i, found, j)
                    renew(bars, queries, i, sink)

    return search


@cache
def matrix_kernel(metric: Metric) -> Callable[..., None]:
    distance = distance_from_overlap(metric)

    @jit
    def distances(xs: Bits, ys: Bits, start: int, stop: int, sums: ndarray, out: ndarray) -> None:
        """Fill the columns from `start`, which begins a panel, to `stop`."""
        for top in range(0, len(out), _ROWS):
            for first in range(start, stop, _COLUMNS):
                _fill(xs.digits, top, ys.digits[first // _COLUMNS], sums)
                for i in range(top, min(top + _ROWS, len(out))):
                    for j in range(first, min(first + _COLUMNS, stop)):
                        in_both = float64(sums[i - top, j - first])
                        out[i, j] = distance(in_both, xs.counts[i], ys.counts[j], ys.width)

    return distances
