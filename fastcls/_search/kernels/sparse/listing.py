"""Turns a segment of sparse points into posting lists, and finds a column's list."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import float64, int64, ndarray, uint32

from fastcls._kernels.csr import CSR, cells
from fastcls._runtime.jit import inline, jit


class Directory(NamedTuple):
    """The columns in which a cell is stored, in order, and in buckets by their high bits."""

    columns: ndarray
    firsts: ndarray  # the place of each bucket's first
    shift: int  # the low bits


def posting_type(real: Any) -> np.dtype:
    """One record, so that a short list is a single cache line."""
    return np.dtype([("point", np.uint16), ("value", real)])


@inline
def place_of(directory: Directory, column: Any) -> Any:
    """Or −1, if no point stores it."""
    bucket = uint32(column) >> uint32(directory.shift)
    low = int64(directory.firsts[bucket])
    stop = int64(directory.firsts[bucket + uint32(1)])
    if not directory.shift:
        return low if low < stop else -1
    while stop - low > 1:
        middle = (low + stop) // 2
        if directory.columns[middle] <= column:
            low = middle
        else:
            stop = middle
    return low if low < stop and directory.columns[low] == column else -1


@jit
def measure(rows: CSR, power: int, sizes: ndarray) -> tuple[float, float, bool]:
    """Write the rows' sizes, summed in the order of their cells.

    Returns the least and the greatest magnitude that is not 0, and whether all are integers.
    """
    least = math.inf
    greatest = 0.0
    are_integers = True
    for i in range(len(sizes)):
        size = 0.0
        for value in cells(rows, i)[1]:
            magnitude = abs(float64(value))
            size += magnitude if power == 1 else magnitude * magnitude
            if 0 < magnitude < least:
                least = magnitude
            if magnitude > greatest:
                greatest = magnitude
            if are_integers:
                are_integers = magnitude == np.floor(magnitude)
        sizes[i] = size
    return least, greatest, are_integers


@jit
def distribute(
    rows: CSR, directory: Directory, ends: ndarray, postings: ndarray, table: ndarray
) -> None:
    """Put each cell at the end of its column's list or, if that end is ~line, in the table."""
    for j in range(len(rows.starts) - 1):
        columns, stored = cells(rows, j)
        for at in range(len(columns)):
            place = uint32(place_of(directory, columns[at]))
            end = ends[place]
            if end < 0:
                table[~end, j] = stored[at]
            else:
                postings[uint32(end)].point = j
                postings[uint32(end)].value = stored[at]
                ends[place] = end + 1
