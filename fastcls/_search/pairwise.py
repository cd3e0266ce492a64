"""Distance matrices: the checks, the result's type, and the way to fill it."""

from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._input.checks import as_matrix, check_widths
from fastcls._input.sparse import Matrix, SparseRows, dense, stored_share
from fastcls._runtime.log import log
from fastcls._runtime.pool import blocks, parallel_map, thread_count, threads_for
from fastcls._search import planner, sizes
from fastcls._search.costs import LEAST_WIDTH
from fastcls._search.facts import Facts, History
from fastcls._search.kernels.metric import Metric, as_metric
from fastcls._search.matrices import bits as bit_matrix
from fastcls._search.matrices import dense as dense_matrix
from fastcls._search.matrices import sparse as sparse_matrix
from fastcls._search.rows import Rows, check_values

_LEAST_SINGLE = 1e-40  # float32 holds any larger entry to a relative 1e-5
_SINGLE_RANGE = 1e-30, 3e38  # of the longest distance, for a matrix of float32


def pairwise_distances(
    X: Any,
    Y: Any = None,
    metric: str = "euclidean",
    *,
    n_jobs: int | None = None,
) -> ndarray:
    """Find the distance from each row of X to each row of Y.

    Each entry is within a relative 1e-4 if the result is float32, as it is when the inputs and the
    entries fit that, or else within 1e-10. Cosine may be off by an absolute 1e-6 or 1e-14 more.
    Under the other metrics, 8-bit integers give exact float64 distances. Inner products are in
    float64; under any other metric, equal rows give 0. Hamming and jaccard are exact.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_x, n_features)
        Some rows.
    Y : array-like or sparse matrix of shape (n_y, n_features), optional
        Others. By default `X` itself.
    metric : str, default "euclidean"
        "euclidean" or "l2"; "sqeuclidean"; "manhattan", "l1" or "cityblock"; "cosine", under
        which a row of zeros is at distance 1 from every row; "inner_product", whose distance is
        −x·y; or, for rows of 0 and 1, "hamming" or "jaccard", as SciPy defines them.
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
    xs = as_matrix(X, "X")
    ys = xs if Y is None else as_matrix(Y, "Y")
    check_widths(xs, "X", ys, "Y")
    x_largest = check_values(xs, "X", measure, threads)
    y_largest = x_largest if Y is None else check_values(ys, "Y", measure, threads)
    largest = (1.0, 1.0) if measure.is_angular else (x_largest, y_largest)

    out = _allocate((len(xs), len(ys)), _result_type(xs, ys, measure, max(largest)))
    threads = threads_for(out.size * max(xs.shape[1], LEAST_WIDTH), threads)
    least = _fill(xs, ys, measure, largest, out, threads)
    if out.dtype == np.float32 and least < _LEAST_SINGLE:
        del out  # before the next is made
        out = _allocate((len(xs), len(ys)), np.float64)
        _fill(xs, ys, measure, largest, out, threads)
    if xs is ys:
        parallel_map(lambda span: _mirror(out, span), blocks(len(out), sizes.MIRROR_ROWS), threads)
    return out


def _fill(
    xs: Matrix, ys: Matrix, metric: Metric, largest: tuple[float, float], out: ndarray, threads: int
) -> float:
    """Returns the least entry above 0, of those that may be too small for float32."""
    if _suits_postings(xs, ys, metric):
        log.debug("matrix: by posting lists")
        return sparse_matrix.fill(xs, ys, metric, out, threads)
    if metric.counts_bits:
        bit_matrix.fill(xs, ys, metric, out, threads)
        return np.inf
    x_rows = Rows(dense(xs), metric, threads)
    y_rows = x_rows if xs is ys else Rows(dense(ys), metric, threads)
    x_rows.largest, y_rows.largest = largest
    return dense_matrix.fill(x_rows, y_rows, out, threads)


def _suits_postings(xs: Matrix, ys: Matrix, metric: Metric) -> bool:
    """Sparse rows are made dense only if that is quicker, and takes little memory."""
    sizes_if_dense = [
        len(rows) * rows.shape[1] for rows in (xs, ys) if isinstance(rows, SparseRows)
    ]
    if not sizes_if_dense:
        return False
    if max(sizes_if_dense) > sizes.DENSE_VALUES:
        return True
    facts = Facts(metric, len(ys), ys.shape[1], len(ys), History().after(len(xs)))
    return planner.suits_postings(facts, stored_share(xs), stored_share(ys))


def _result_type(xs: Matrix, ys: Matrix, metric: Metric, largest: float) -> Any:
    """Products cancel too often for float32."""
    if xs.dtype.itemsize == ys.dtype.itemsize == 1 or metric.is_signed or metric.counts_bits:
        return np.float64
    longest = 2 * largest
    if metric.square_scale:
        longest = longest**2
    least, most = _SINGLE_RANGE
    fits = least < longest * xs.shape[1] < most or longest == 0
    return np.result_type(xs.dtype, ys.dtype, np.float32 if fits else np.float64)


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
