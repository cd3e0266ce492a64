"""The exact distances of `kernels/exact.py`, from the stored cells alone.

Adding a zero changes no sum, so NumPy's pairwise order is followed over the other terms.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from numpy import float64, int64, ndarray, uint32, uint64

from fastcls._kernels.csr import CSR, cells
from fastcls._runtime.jit import inline, jit, part
from fastcls._search.kernels.exact import (
    DEEPEST,
    PAIRWISE_BLOCK,
    PAIRWISE_LANES,
    first_half,
    term_function,
)
from fastcls._search.kernels.metric import Metric
from fastcls._search.kernels.overlap import distance_from_overlap
from fastcls._simd.memory import load, stack_array, store
from fastcls._simd.vector import total, zeros

MARKS = 2**12  # so many that few of a point's other columns share one with a query's
SENTINELS = 3  # after a sum's terms, so that looking ahead needs no test
_SHRINKING = 3  # of the gaps in Shell's sort
_GAPS_IN_A_ROW = 24  # a wider gap saves fewer moves than its own pass takes
_PLACE_BITS = 32  # of a key
_ONE = uint64(1)  # an unsigned index is not checked for counting from the end


class Operand(NamedTuple):
    """A side of an exact distance. Only the queries' cells must be in order of column."""

    rows: CSR
    sizes: ndarray  # see overlap.py. A point's is NaN until it is needed, and any thread may set it


class Room(NamedTuple):
    """What an exact distance is worked out in."""

    keys: ndarray  # of a row's cells: the column, and below it the cell's place in the row
    columns: ndarray  # of a sum's terms
    terms: ndarray
    marks: ndarray  # 1 at each of the query's columns, modulo MARKS. Else 0


@inline
def _short_sum(columns: ndarray, terms: ndarray, at: Any, stop: int) -> tuple[float, Any]:
    """Of the terms from `at` on whose columns are below `stop`. Also returns the next one."""
    lanes = stack_array(PAIRWISE_LANES, float64)
    store(lanes, 0, zeros(PAIRWISE_LANES, float64))
    whole = stop // PAIRWISE_LANES * PAIRWISE_LANES
    while columns[at] < whole:
        lanes[columns[at] % PAIRWISE_LANES] += terms[at]
        at += _ONE
    result = total(load(lanes, 0, PAIRWISE_LANES, float64))
    while columns[at] < stop:
        result += terms[at]
        at += _ONE
    return result, at


@part
def _pairwise_sum(columns: ndarray, terms: ndarray, n_terms: int, width: int) -> float:
    """Two terms have one sum in any order, so only a range with three or more is halved."""
    for after in range(n_terms, n_terms + SENTINELS):
        columns[after] = width
        terms[after] = 0.0
    first_sums = stack_array(DEEPEST, float64)
    second_stops = stack_array(DEEPEST, int64)  # 0 once the second half is under way
    depth = at = uint64(0)
    start = 0
    stop = width
    while True:
        third = columns[at + _ONE + _ONE]
        while stop - start > PAIRWISE_BLOCK and third < stop:
            second_stops[depth] = stop
            depth += _ONE
            stop = start + first_half(stop - start)
        if third < stop:
            result, at = _short_sum(columns, terms, at, stop)
        else:
            has_first = columns[at] < stop
            has_second = columns[at + _ONE] < stop
            result = has_first * terms[at] + has_second * terms[at + _ONE]
            at += uint64(has_first + has_second)
        while depth and second_stops[depth - _ONE] == 0:
            depth -= _ONE
            result += first_sums[depth]
        if not depth:
            return result
        start = stop
        stop = second_stops[depth - _ONE]
        first_sums[depth - _ONE] = result
        second_stops[depth - _ONE] = 0


@part
def _sort(keys: ndarray) -> None:
    """Shell's method, which for a few keys is insertion."""
    gap = 1
    while gap * _GAPS_IN_A_ROW < len(keys):
        gap = _SHRINKING * gap + 1
    while gap:
        step = uint64(gap)
        for last in range(gap, len(keys)):
            at = uint64(last)
            key = keys[at]
            while at >= step and keys[at - step] > key:
                keys[at] = keys[at - step]
                at -= step
            keys[at] = key
        gap //= _SHRINKING


@part
def _order(columns: ndarray, marked_only: bool, room: Room) -> Any:
    """Write the keys of a row's cells, in order. Returns how many."""
    count = uint64(0)
    for at in range(len(columns)):
        room.keys[count] = int64(columns[at]) << _PLACE_BITS | at
        count += room.marks[uint32(columns[at]) % uint32(MARKS)] if marked_only else _ONE
    _sort(room.keys[:count])
    return int64(count)


@inline
def _cell(key: int, values: ndarray) -> tuple[int, float]:
    return key >> _PLACE_BITS, float64(values[uint32(key)])


@part
def _size(rows: CSR, j: int, power: int, room: Room) -> float:
    """It leaves the row's keys in the room."""
    columns, values = cells(rows, j)
    for at in range(_order(columns, False, room)):
        room.columns[at], value = _cell(room.keys[at], values)
        room.terms[at] = abs(value) if power == 1 else value * value
    return _pairwise_sum(room.columns, room.terms, len(columns), rows.width)


@jit
def prepare_queries(given: CSR, power: int, room: Room, out: Operand) -> None:
    """Copy their cells in order of column, and write their sizes."""
    for i in range(len(out.sizes)):
        out.sizes[i] = _size(given, i, power, room)
        columns, values = cells(out.rows, i)
        for at in range(len(columns)):
            columns[at], values[at] = _cell(room.keys[at], cells(given, i)[1])


@inline
def mark(queries: Operand, i: int, value: int, room: Room) -> None:
    """1 before query i's distances are taken, and 0 afterwards."""
    for column in cells(queries.rows, i)[0]:
        room.marks[column % uint32(MARKS)] = value


@cache
def distance_function(metric: Metric) -> Callable[..., float]:
    term = term_function(metric)
    from_overlap = distance_from_overlap(metric)
    needs_size = not metric.is_signed
    is_root = metric.takes_root

    @part
    def by_products(queries: Operand, i: int, points: Operand, j: int, room: Room) -> float:
        if needs_size and math.isnan(points.sizes[j]):
            points.sizes[j] = _size(points.rows, j, 2, room)
        x_columns, x_values = cells(queries.rows, i)
        y_columns, y_values = cells(points.rows, j)
        at = uint64(0)
        n_terms = 0
        for key in room.keys[: _order(y_columns, True, room)]:
            column, y = _cell(key, y_values)
            while x_columns[at] < column and at + _ONE < uint64(len(x_columns)):
                at += _ONE
            room.columns[n_terms] = column
            room.terms[n_terms] = x_values[at] * y
            n_terms += x_columns[at] == column
        overlap = _pairwise_sum(room.columns, room.terms, n_terms, points.rows.width)
        return from_overlap(overlap, queries.sizes[i], points.sizes[j], points.rows.width)

    @part
    def by_differences(queries: Operand, i: int, points: Operand, j: int, room: Room) -> float:
        width = points.rows.width
        x_columns, x_values = cells(queries.rows, i)
        y_columns, y_values = cells(points.rows, j)
        _order(y_columns, False, room)
        a = b = n_terms = 0
        while a < len(x_columns) or b < len(y_columns):
            x_column, x = (int64(x_columns[a]), x_values[a]) if a < len(x_columns) else (width, 0.0)
            y_column, y = _cell(room.keys[b], y_values) if b < len(y_columns) else (width, 0.0)
            has_x = x_column <= y_column
            has_y = y_column <= x_column
            room.columns[n_terms] = min(x_column, y_column)
            room.terms[n_terms] = term(has_x * x, has_y * y)
            n_terms += 1
            a += int(has_x)
            b += int(has_y)
        result = _pairwise_sum(room.columns, room.terms, n_terms, width)
        return math.sqrt(result) if is_root else result

    return by_differences if metric.sums_differences else by_products
