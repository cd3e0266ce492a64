"""Distances, nearest neighbours and their vote."""

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike


def _sum(terms: ndarray) -> ndarray:
    """Each row's pairwise sum. Older NumPy leaves that order after 8,192 terms, so halve first."""
    if terms.shape[-1] <= 8192:
        return terms.sum(axis=-1)
    half = terms.shape[-1] // 2 // 8 * 8  # as NumPy halves: in whole groups of 8
    return _sum(terms[..., :half]) + _sum(terms[..., half:])


def _sqeuclidean(x: ndarray, Y: ndarray) -> ndarray:
    return _sum((x - Y) ** 2)


def _euclidean(x: ndarray, Y: ndarray) -> ndarray:
    return np.sqrt(_sqeuclidean(x, Y))


def _manhattan(x: ndarray, Y: ndarray) -> ndarray:
    return _sum(np.abs(x - Y))


def _cosine(x: ndarray, Y: ndarray) -> ndarray:
    xx = _sum(x * x)
    yy = _sum(Y * Y)
    with np.errstate(over="ignore", under="ignore"):
        product = xx * yy
    # One root makes equal rows give exactly 0; two keep extreme rows in range.
    is_in_range = (product > 1e-300) & (product < 1e300)
    norms = np.where(is_in_range, np.sqrt(product), np.sqrt(xx) * np.sqrt(yy))
    similarity = _sum(x * Y) / np.where(norms > 0, norms, np.inf)
    return np.clip(1 - similarity, 0, 2)


def _inner_product(x: ndarray, Y: ndarray) -> ndarray:
    return 0.0 - _sum(x * Y)


def _hamming(x: ndarray, Y: ndarray) -> ndarray:
    return (x != Y).mean(axis=1)


def _jaccard(x: ndarray, Y: ndarray) -> ndarray:
    in_either = np.logical_or(x, Y).sum(axis=1)
    return (x != Y).sum(axis=1) / np.maximum(in_either, 1)


_METRICS = {
    "euclidean": _euclidean,
    "l2": _euclidean,
    "sqeuclidean": _sqeuclidean,
    "manhattan": _manhattan,
    "l1": _manhattan,
    "cityblock": _manhattan,
    "cosine": _cosine,
    "inner_product": _inner_product,
    "hamming": _hamming,
    "jaccard": _jaccard,
}


def as_matrix(X: ArrayLike) -> ndarray:
    if hasattr(X, "toarray"):
        X = X.toarray()
    X = np.ascontiguousarray(X, np.float64)
    return X.reshape(len(X), -1)


def pairwise_distances(
    X: ArrayLike,
    Y: ArrayLike | None = None,
    metric: str = "euclidean",
    *,
    n_jobs: int | None = None,
) -> ndarray:
    """`fastcls.pairwise_distances` in plain NumPy and float64, on one thread.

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
    >>> from fastcls.reference import pairwise_distances
    >>> pairwise_distances([[0.0, 0.0]], [[3.0, 4.0], [0.0, 0.0]]).tolist()
    [[5.0, 0.0]]
    """
    if metric not in _METRICS:
        raise ValueError(f"Unknown metric {metric!r}. Choose from {', '.join(_METRICS)}.")
    X = as_matrix(X)
    Y = X if Y is None else as_matrix(Y)
    return np.array([_METRICS[metric](x, Y) for x in X])


def nearest_neighbors(
    queries: ArrayLike,
    points: ArrayLike,
    k: int,
    metric: str = "euclidean",
    *,
    n_jobs: int | None = None,
) -> tuple[ndarray, ndarray]:
    """`fastcls.nearest_neighbors` in plain NumPy and float64, on one thread.

    Parameters
    ----------
    queries : array-like or sparse matrix of shape (n_queries, n_features)
        The rows whose neighbours are wanted.
    points : array-like or sparse matrix of shape (n_points, n_features)
        The rows to search.
    k : int
        How many to find, from 1 to n_points.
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
    distances : ndarray of shape (n_queries, k)
        As the formula gives them in float64, nearest first.
    indices : ndarray of shape (n_queries, k)
        The points' numbers. Equal distances are in order of index.

    Examples
    --------
    >>> from fastcls.reference import nearest_neighbors
    >>> distances, indices = nearest_neighbors([[2]], [[0], [9], [3]], k=2)
    >>> distances.tolist(), indices.tolist()
    ([[1.0, 2.0]], [[2, 0]])
    """
    distances = pairwise_distances(queries, points, metric)
    if not 1 <= k <= distances.shape[1]:
        raise ValueError(f"k = {k} must be from 1 to the number of points, {distances.shape[1]}.")
    indices = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, indices, axis=1), indices


def knn_vote(labels: ArrayLike, n_classes: int, weights: ArrayLike | None = None) -> ndarray:
    """`fastcls.knn_vote` in plain NumPy and float64, on one thread.

    Parameters
    ----------
    labels : array-like of shape (n_queries, k)
        The neighbours' class codes, from 0 to n_classes − 1.
    n_classes : int
        The columns of the result.
    weights : array-like of shape (n_queries, k), optional
        Each neighbour's vote. By default 1.

    Returns
    -------
    ndarray of shape (n_queries, n_classes)
        The total for each class, in float64.

    Examples
    --------
    >>> from fastcls.reference import knn_vote
    >>> knn_vote([[2, 0, 2]], n_classes=3).tolist()
    [[1.0, 0.0, 2.0]]
    """
    codes = np.asarray(labels)
    votes = np.ones(codes.shape) if weights is None else np.asarray(weights, np.float64)
    return np.array([np.bincount(row, vote, n_classes) for row, vote in zip(codes, votes)])
