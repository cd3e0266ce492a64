"""A matrix of rows under a metric, and the facts about it that the fast methods need."""

from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import frozen, readable, round_up
from fastcls._input.checks import check_bits, check_finite
from fastcls._input.sparse import Matrix
from fastcls._runtime.once import lazy
from fastcls._runtime.pool import blocks, parallel_map
from fastcls._search import sizes
from fastcls._search.kernels import exact, matrix
from fastcls._search.kernels.metric import Metric
from fastcls._search.kernels.screen import TINY_SQUARE
from fastcls._search.sample import Sample, draw, sample_size

EXACT_COST = 12  # of one exact distance, in distances on a float tile
_CHORD_SLACK = 3e-7  # covers the rounding of a cosine distance, and of a unit row to float32
_LONGEST_CHORD = 2.0  # between two unit rows
_FIRST_LOOK = 16  # rows, which show that most floats are no bytes
_BYTES: dict[type, int] = {np.uint8: 0, np.int8: -128}  # and their least values

# The magnitudes whose summed squares float32 holds well.
_LEAST_SINGLE = 1e-10
_MOST_SINGLE = 1e15


class Rows:
    """Finite rows. For cosine they stand for unit rows, whose chord is √(2 × cosine distance)."""

    def __init__(self, values: ndarray, metric: Metric, threads: int = 1) -> None:
        self.values = values
        self.metric = metric
        self.threads = threads
        self.width = values.shape[1]
        self.readable = readable(values)

    def __len__(self) -> int:
        return len(self.values)

    def are(self, rows: ndarray) -> bool:
        """Whether some queries, which are in C order too, are these very rows or a copy."""
        if rows.shape != self.values.shape:
            return False
        spans = blocks(len(self), sizes.CACHED_VALUES // self.width)
        is_view = rows.dtype == self.values.dtype and rows.ctypes.data == self.values.ctypes.data
        return is_view or all(np.array_equal(rows[span], self.values[span]) for span in spans)

    @lazy
    def operand(self) -> tuple[ndarray, ndarray]:
        """The rows and, for a sum of products, their squared norms: a side of an exact distance."""
        rows = self.readable
        squares = np.empty(0 if self.metric.sums_differences else len(self))
        spans = blocks(len(squares), sizes.TASK_VALUES // self.width)
        parallel_map(lambda at: exact.square_norms(rows[at], squares[at]), spans, self.threads)
        return rows, squares

    def factors(self, part: slice | ndarray) -> ndarray:
        """What scales each row to unit length for cosine (0 if it has no direction), or else 1."""
        if not self.metric.is_angular:
            return np.ones(len(self.values[part, :0]))
        squares = self.operand[1][part]
        return 1 / np.sqrt(np.where(squares > TINY_SQUARE, squares, np.inf))

    def slacks(self, part: slice | ndarray) -> ndarray:
        """How far each scaled row may be from what the exact distance takes it for."""
        slack = _CHORD_SLACK if self.metric.is_angular else 0.0
        return np.where(self.factors(part) > 0, slack, _LONGEST_CHORD)

    @lazy
    def sample(self) -> Sample:
        chosen = draw(len(self), sample_size(len(self), self.width))
        return Sample(self.values[chosen] * self.factors(chosen)[:, None], chosen)

    @lazy
    def centre(self) -> ndarray:
        """Any centre is correct. One amid the rows makes the bounds tight."""
        if self.metric.is_signed:
            return self.padded(0)  # a shift would change the products
        return self.padded(self.sample.mean)

    def padded(self, centre: ndarray | float) -> ndarray:
        whole_vectors = np.zeros(round_up(self.width, matrix.LANES))
        whole_vectors[: self.width] = centre
        return whole_vectors

    def shifted(
        self, part: slice | ndarray, centre: ndarray, out: ndarray, unit: float = 1.0
    ) -> ndarray:
        """Write the scaled rows, less the centre, to `out`. Returns their squared norms.

        Both are in the unit, which rounds nothing if it is a power of two.
        """
        rows = frozen(self.readable[part])
        squares = np.empty(len(rows))
        matrix.shift(rows, self.factors(part) / unit, centre / unit, out, squares)
        return squares

    @lazy
    def largest(self) -> float:
        """A bound on the magnitudes of the scaled rows."""
        return 1.0 if self.metric.is_angular else check_finite(self.values, "X", self.threads)

    @lazy
    def byte_types(self) -> set[type]:
        """Those of uint8 and int8 that hold every value exactly."""
        if self.values.dtype in (np.uint8, np.int8):
            return {self.values.dtype.type}

        def holding(part: ndarray) -> set[type]:
            with np.errstate(invalid="ignore"):
                words = part.astype(np.int16)
            if not np.array_equal(words, part):
                return set()
            low = int(words.min())
            high = int(words.max())
            return {kind for kind, least in _BYTES.items() if least <= low <= high <= least + 255}

        if not holding(self.values[:: 1 + len(self) // _FIRST_LOOK]):
            return set()
        parts = [self.values[span] for span in blocks(len(self), sizes.CACHED_VALUES // self.width)]
        return set.intersection(*parallel_map(holding, parts, self.threads))


def check_values(rows: Matrix, name: str, metric: Metric, threads: int) -> float:
    """Refuse those that the metric cannot take. Returns a bound on the magnitudes."""
    if metric.counts_bits:
        check_bits(rows, name, metric.name, threads)
        return 1.0
    return check_finite(rows, name, threads)


def widened(queries: ndarray, metric: Metric) -> Rows:
    """Queries in float64, so that kernels compile once for each type of the points alone."""
    return Rows(frozen(queries, np.float64), metric)


def byte_type(a: Rows, b: Rows) -> type | None:
    """The 8-bit type in which the byte tiles give these rows' distances, if there is one."""
    if not a.metric.sums_differences or not a.byte_types:
        return None
    return next((kind for kind in _BYTES if kind in a.byte_types & b.byte_types), None)


def tile_type(a: Rows, b: Rows) -> Any:
    """float32 if it holds both sets of rows, and their sums of squares keep within its range."""
    is_narrow = np.result_type(a.values, b.values, np.float32) == np.float32
    if is_narrow and _LEAST_SINGLE < max(a.largest, b.largest) < _MOST_SINGLE:
        return np.float32
    return np.float64
