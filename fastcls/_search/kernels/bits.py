"""Distances between rows of 0 and 1, packed 64 to a word. A tile counts the ones that both have."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from numpy import float32, float64, ndarray

from fastcls._runtime.jit import jit
from fastcls._search.kernels.metric import JACCARD, Metric
from fastcls._search.kernels.overlap import distance_from_overlap
from fastcls._search.kernels.panels import panel_sums
from fastcls._search.kernels.sinks import SINKS
from fastcls._simd.cpu import LANES, STEPS
from fastcls._simd.memory import load, load_padded
from fastcls._simd.vector import count_lanes, pop_lane, true_lanes

WORD = 64  # bits
STEP = STEPS["bits"]
_ROWS = STEP.rows
_COLUMNS = STEP.columns
_MARGIN = 1e-12  # relative: far more than the rounding of a limit
_fill = panel_sums("bits")


class Bits(NamedTuple):
    words: ndarray  # a row for each query, or the points' panels
    counts: ndarray  # of each row's ones, in float64. NaN pads the last panel
    width: int


@jit
def encode(rows: ndarray, words: ndarray, counts: ndarray) -> None:
    width = rows.shape[1]
    for i in range(len(rows)):
        row = rows[i]
        count = 0
        for start in range(0, width, WORD):
            word = 0
            for j in range(start, min(start + WORD, width), LANES):
                word |= true_lanes(load_padded(row, j, LANES, float32) > 0.0) << (j - start)
            words[i, start // WORD] = word
            count += count_lanes(word)
        counts[i] = count


@cache
def search_kernel(metric: Metric, sink_type: type) -> Callable[..., None]:
    distance = distance_from_overlap(metric)
    limit, put, _ = SINKS[sink_type]
    is_jaccard = metric == JACCARD

    @jit
    def search(
        queries: Bits, points: Bits, start: int, stop: int, sums: ndarray, sink: Any
    ) -> None:
        """Offer each query the points from `start`, which begins a panel, to `stop`."""
        for first in range(start, stop, _COLUMNS):
            point_counts = load(points.counts, first, _COLUMNS, float64)
            for top in range(0, len(queries.words), _ROWS):
                _fill(queries.words, top, points.words[first // _COLUMNS], sums)
                for i in range(top, min(top + _ROWS, len(queries.words))):
                    in_both = load(sums[i - top], 0, _COLUMNS, float64)
                    in_either = point_counts + queries.counts[i] - in_both
                    share = min(limit(sink, i), 1.0) * (1 + _MARGIN)
                    if is_jaccard:
                        within = true_lanes(in_either - in_both <= share * in_either)
                    else:
                        within = true_lanes(in_either - in_both <= share * points.width)
                    while within:
                        lane, within = pop_lane(within)
                        j = first + lane
                        overlap = sums[i - top, lane]
                        found = distance(overlap, queries.counts[i], points.counts[j], points.width)
                        put(sink, i, found, j)

    return search


@cache
def matrix_kernel(metric: Metric) -> Callable[..., None]:
    distance = distance_from_overlap(metric)

    @jit
    def distances(xs: Bits, ys: Bits, start: int, stop: int, sums: ndarray, out: ndarray) -> None:
        """Fill the columns from `start`, which begins a panel, to `stop`."""
        for top in range(0, len(out), _ROWS):
            for first in range(start, stop, _COLUMNS):
                _fill(xs.words, top, ys.words[first // _COLUMNS], sums)
                for i in range(top, min(top + _ROWS, len(out))):
                    for j in range(first, min(first + _COLUMNS, stop)):
                        in_both = sums[i - top, j - first]
                        out[i, j] = distance(in_both, xs.counts[i], ys.counts[j], ys.width)

    return distances
