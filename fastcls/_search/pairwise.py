"""Distance matrices: take the fast form, and evaluate again the entries that are in doubt."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

from fastcls._input.arrays import aligned_zeros, ceil_div, round_up
from fastcls._input.checks import as_rows, check_finite, check_widths
from fastcls._runtime.once import lazy
from fastcls._runtime.pool import blocks, checkpoint, parallel_map, thread_count, threads_for
from fastcls._search import sizes
from fastcls._search.kernels.exact import repair_kernel
from fastcls._search.kernels.matrix import Formula, matrix_kernel
from fastcls._search.kernels.metric import as_metric
from fastcls._search.packed_bytes import PackedBytes
from fastcls._search.packed_floats import PackedFloats
from fastcls._search.planner import LEAST_WIDTH
from fastcls._search.rows import EXACT_COST, Rows, tile_type, widened

_WHOLE_TILES = 192  # a multiple of every tile's columns, and of most tiles' rows
_LEAST_SINGLE = 1e-40  # float32 holds any larger entry to a relative 1e-5
_FEWEST_ROWS = 6  # on either side. With fewer, packing does not pay
_LEAST_WORK = 2**20  # nor with fewer differences
_SINGLE_RANGE = 1e-30, 3e38  # of the longest distance, for a matrix of float32


def pairwise_distances(
    X: ArrayLike,
    Y: ArrayLike | None = None,
    metric: str = "euclidean",
    *,
    n_jobs: int | None = None,
) -> ndarray:
    """Find the distance from each row of X to each row of Y.

    Each entry is within a relative 1e-4 if the result is float32, as it is when the inputs and the
    entries fit that, or else within 1e-10. Cosine may be off by an absolute 1e-6 or 1e-14 more.
    Under the other metrics, 8-bit integers give exact float64 distances. Equal rows give 0.

    Parameters
    ----------
    X : array-like of shape (n_x, n_features)
        Some rows.
    Y : array-like of shape (n_y, n_features), optional
        Others. By default `X` itself.
    metric : str, default "euclidean"
        "euclidean" or "l2"; "sqeuclidean"; "manhattan", "l1" or "cityblock"; or "cosine", under
        which a row of zeros is at distance 1 from every row.
    n_jobs : int or None, default None
        Threads. None is every core that the affinity and a container's quota allow, at most
        `NUMBA_NUM_THREADS` or, if that is unset, `OMP_NUM_THREADS`. −1 is all such cores, and −2
        all but one. On Dask it is the threads of one task: 1 by default, and at most those of its
        worker.

    Returns
    -------
    ndarray of shape (n_x, n_y)
        The distance from each row of `X` to each row of `Y`.

    Examples
    --------
    >>> from fastcls import pairwise_distances
    >>> pairwise_distances([[0.0, 0.0]], [[3.0, 4.0], [0.0, 0.0]]).tolist()
    [[5.0, 0.0]]
    """
    threads = thread_count(n_jobs)
    measure = as_metric(metric)
    xs = Rows(as_rows(X, "X"), measure, threads)
    ys = xs if Y is None else Rows(as_rows(Y, "Y"), measure, threads)
    check_widths(xs.values, "X", ys.values, "Y")
    for rows, name in {ys: "Y", xs: "X"}.items():
        largest = check_finite(rows.values, name, threads)
        rows.largest = 1.0 if measure.is_angular else largest
    try:
        return _matrix(xs, ys, _result_type(xs, ys))
    except _Underflow:
        pass  # leaving the handler frees the first matrix
    return _matrix(xs, ys, np.float64)


class _Underflow(Exception):
    """An entry is too small for float32."""


def _matrix(xs: Rows, ys: Rows, dtype: Any) -> ndarray:
    out = _allocate((len(xs), len(ys)), dtype)
    threads = threads_for(out.size * max(xs.width, LEAST_WIDTH), xs.threads)
    height = min(
        _WHOLE_TILES, ceil_div(len(xs), threads), 1 + sizes.MATRIX_BLOCK_VALUES // xs.width
    )
    length = round_up(
        1 + sizes.STRIP_VALUES // max(xs.width, sizes.LEAST_PACKED_WIDTH), _WHOLE_TILES
    )
    for columns in blocks(len(ys), length):
        strip = _Strip(xs, ys, columns, out)
        parallel_map(strip.fill, blocks(len(xs), height), threads)
    if xs is ys:
        parallel_map(lambda span: _mirror(out, span), blocks(len(out), sizes.MIRROR_ROWS), threads)
    return out


def _result_type(xs: Rows, ys: Rows) -> Any:
    if xs.values.itemsize == ys.values.itemsize == 1:
        return np.float64
    longest = 2 * max(xs.largest, ys.largest)
    if xs.metric.square_scale:
        longest = longest**2
    least, most = _SINGLE_RANGE
    fits = least < longest * xs.width < most or longest == 0
    return np.result_type(xs.values, ys.values, np.float32 if fits else np.float64)


def _allocate(shape: tuple[int, int], dtype: Any) -> ndarray:
    try:
        return np.empty(shape, dtype)
    except MemoryError:
        size = shape[0] * shape[1] * np.dtype(dtype).itemsize / 1e9
        raise MemoryError(
            f"A matrix of {shape[0]:,} × {shape[1]:,} distances takes {size:,.1f} GB, which cannot "
            "be allocated. fastcls.nearest_neighbors finds the nearest rows without one."
        ) from None


def _mirror(out: ndarray, rows: slice) -> None:
    for columns in blocks(rows.start, sizes.MIRROR_COLUMNS):
        out[rows, columns] = out[columns, rows].T
    upper = np.triu(out[rows, rows])
    out[rows, rows] = upper + np.triu(upper, 1).T


class _Strip:
    """Some columns of the matrix, whose rows of Y are packed once for all rows of X."""

    def __init__(self, xs: Rows, ys: Rows, columns: slice, out: ndarray) -> None:
        self.xs = xs
        self.ys = ys
        self.columns = columns
        self.out = out
        self.dtype = tile_type(xs, ys) if out.dtype == np.float32 else np.float64
        self.forms: list[Callable[[], PackedBytes | PackedFloats]] = []
        work = out.size * max(xs.width, LEAST_WIDTH)
        is_small_job = min(out.shape) < _FEWEST_ROWS or work < _LEAST_WORK
        if not is_small_job:  # fastest first; a later form is packed only if it is needed
            first = self._fastest()
            self.forms.append(lambda: first)
            if first.may_cancel:
                self.forms.append(lambda: self._differences)

    def _fastest(self) -> PackedBytes | PackedFloats:
        xs = self.xs
        ys = self.ys
        if xs.values.itemsize == ys.values.itemsize == 1 and not xs.metric.is_angular:
            if xs.values.dtype != ys.values.dtype:
                return self._differences  # which, unlike the centred form, are exact on integers
            return PackedBytes(ys.values[self.columns], ys.metric, ys.values.dtype.type, ys.threads)
        if xs.metric.power == 1 or xs.width < LEAST_WIDTH:
            return self._differences
        return PackedFloats(ys, self.columns, self.dtype, expand=True)

    @lazy
    def _differences(self) -> PackedFloats:
        return PackedFloats(self.ys, self.columns, self.dtype, expand=False)

    def fill(self, rows: slice) -> None:
        metric = self.xs.metric
        block = self.out[rows]
        skipped = rows.start // _WHOLE_TILES * _WHOLE_TILES if self.xs is self.ys else 0
        size = round_up(
            1 + sizes.MATRIX_CALL_VALUES // max(self.xs.width, sizes.MATRIX_CALL_WIDTH),
            _WHOLE_TILES,
        )
        encoded: dict[Any, tuple[ndarray, ndarray]] = {}
        for start in range(max(self.columns.start, skipped), self.columns.stop, size):
            checkpoint()
            stop = min(start + size, self.columns.stop)
            doubts = 1.0
            if not self.forms:
                block[:, start:stop] = -1
            for form in self.forms:
                packed = form()
                if packed not in encoded:
                    encoded[packed] = packed.encode_queries(self.xs.values[rows])
                doubts = self._compute(packed, encoded[packed], start, stop, block)
                if doubts * EXACT_COST < len(block) * (stop - start):
                    break
            if doubts:
                wide = widened(self.xs.values[rows], metric)
                least = repair_kernel(metric)(wide.operand, self.ys.operand, start, stop, block)
                if block.dtype == np.float32 and least < _LEAST_SINGLE:
                    raise _Underflow

    def _compute(self, packed: Any, encoded: tuple, start: int, stop: int, block: ndarray) -> float:
        step = packed.step
        metric = self.xs.metric
        first = start - self.columns.start
        panels = packed.panels[first // step.columns :][: ceil_div(stop - start, step.columns)]
        weight = -2.0 if packed.step_name.endswith("dot") else 1.0
        scale = 1 / (metric.square_scale or 1)
        formula = Formula(weight, scale, metric.takes_root, packed.tolerance, packed.floor)
        sums = aligned_zeros((step.rows, step.columns), np.float64)
        kernel = matrix_kernel(packed.step_name)
        return kernel(*encoded, panels, packed.terms[first:], start, formula, sums, block)
