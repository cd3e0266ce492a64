"""Neighbours without labels: as arrays, within a radius, and as a graph for other estimators."""

import math
from itertools import pairwise
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy import ndarray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from fastcls._input.checks import as_numbers
from fastcls._search.collectors.radius import Ragged, WithinRadius
from fastcls._search.kernels.metric import METRICS
from fastcls.estimators._base import COUNT
from fastcls.estimators._neighbors_base import Graph, NeighborsBase, check_mode
from fastcls.estimators._sklearn_private import Interval, StrOptions, check_parameters
from fastcls.estimators._state import all_or_nothing, on_a_snapshot, one_at_a_time


class _Unlabelled(NeighborsBase):
    @all_or_nothing
    def fit(self, X: Any, y: Any = None) -> Self:
        """Remember the rows.

        An array in C order is not copied, so fit again after changing it.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training rows. Images of shape (n_samples, H, W) or (n_samples, H, W, C) count as
            rows.
        y : None
            Ignored. A pipeline passes it.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_parameters(self)
        self._index_anew(self._training_rows(X))
        return self

    @one_at_a_time
    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add a copy of some rows after the earlier ones. The answers are those of one fit on all.

        An array that was given to `fit` is still not copied, so do not reuse that one.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training rows. Images of shape (n_samples, H, W) or (n_samples, H, W, C) count as
            rows.
        y : None
            Ignored. A pipeline passes it.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_parameters(self)
        is_first = not self._is_fitted
        self._add_rows(self._batch_rows(X), is_first)
        return self


class NearestNeighbors(_Unlabelled):
    """Find the exact nearest training rows, or all that lie within a radius.

    Parameters
    ----------
    n_neighbors : int, default 5
        The default of `kneighbors`.
    radius : float, default 1.0
        The default of `radius_neighbors`, in the units of the metric. With "inner_product",
        −0.8 asks for the rows whose product is 0.8 or more.
    metric : str, default "minkowski"
        Or "euclidean", "sqeuclidean", "manhattan", "cosine", "inner_product", "hamming",
        "jaccard", or another name that `nearest_neighbors` takes.
    p : {1, 2}, default 2
        The power of the minkowski metric.
    algorithm : {"auto", "brute", "kd_tree", "ball_tree"}, default "auto"
        May change the speed, never the answer. Both tree names ask for a k-d tree, which only
        euclidean and manhattan have. A large map or sparse matrix gets one only where it pays.
    leaf_size : int, default 30
        The most points in a leaf of the tree. Less than 8 counts as 8.
    n_jobs : int or None, default None
        Threads. None is every core that the affinity and a container's quota allow, at most
        `NUMBA_NUM_THREADS` or, if that is unset, `OMP_NUM_THREADS`. −1 is all such cores, and −2
        all but one. On Dask it is the threads of one task: 1 by default, and at most those of its
        worker.
    verbose : bool, default False
        Show a progress bar on standard error.

    Attributes
    ----------
    effective_metric_ : str
        The metric's usual name.
    n_samples_fit_ : int
        The training rows.
    n_features_in_ : int
        The values in a row.
    feature_names_in_ : ndarray of shape (n_features,)
        Only after a fit to a DataFrame.

    Examples
    --------
    >>> from fastcls import NearestNeighbors
    >>> search = NearestNeighbors(radius=5).fit([[0, 0], [3, 4], [9, 9]])
    >>> distances, indices = search.radius_neighbors([[0, 0]])
    >>> distances[0].tolist(), indices[0].tolist()
    ([0.0, 5.0], [0, 1])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **NeighborsBase._parameter_constraints,
        "n_neighbors": [COUNT, None],
        "radius": [Interval(Real, -math.inf, math.inf, closed="both"), None],
    }

    def __init__(
        self,
        *,
        n_neighbors: int = 5,
        radius: float = 1.0,
        metric: str = "minkowski",
        p: float = 2,
        algorithm: str = "auto",
        leaf_size: int = 30,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.metric = metric
        self.p = p
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.n_jobs = n_jobs
        self.verbose = verbose

    @on_a_snapshot
    def radius_neighbors(
        self,
        X: Any = None,
        radius: Any = None,
        return_distance: bool = True,
        sort_results: bool = False,
        *,
        among: Any = None,
    ) -> Any:
        """Find every training row whose exact distance is at most the radius.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features) or None
            The queries. None stands for the training rows, each left out of its own search.
        radius : float or array-like of shape (n_queries,), optional
            One for all queries, or one for each. By default the estimator's.
        return_distance : bool, default True
            Whether to return the distances too.
        sort_results : bool, default False
            Order each query's results by distance and then index, and not by index alone.
        among : array-like of bool or int, optional
            Search only these training rows: a mask of them all, or their numbers. The results
            still number all of them.

        Returns
        -------
        distances : ndarray of shape (n_queries,)
            An array for each query. Only with `return_distance`.
        indices : ndarray of shape (n_queries,)
            For each query, an array of training rows' numbers.

        Raises
        ------
        MemoryError
            Once the results, at 16 bytes each, take a fifth of the free memory.
        """
        found = self._within(X, radius, sort_results, among)
        indices = _split(found.indices, found.starts)
        return (_split(found.distances, found.starts), indices) if return_distance else indices

    @on_a_snapshot
    def radius_neighbors_graph(
        self,
        X: Any = None,
        radius: Any = None,
        mode: str = "connectivity",
        sort_results: bool = False,
        *,
        among: Any = None,
    ) -> Graph:
        """Link each query to the training rows within the radius.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features) or None
            The queries. None stands for the training rows, each left out of its own search.
        radius : float or array-like of shape (n_queries,), optional
            One for all queries, or one for each. By default the estimator's.
        mode : {"connectivity", "distance"}, default "connectivity"
            Whether a link holds 1 or the distance, which is stored even if it is 0.
        sort_results : bool, default False
            Order each query's results by distance and then index, and not by index alone.
        among : array-like of bool or int, optional
            Search only these training rows: a mask of them all, or their numbers. The results
            still number all of them.

        Returns
        -------
        csr_matrix or csr_array of shape (n_queries, n_samples)
            A row of links for each query.
        """
        check_mode(mode)
        return self._graph(*self._within(X, radius, sort_results, among), mode)

    def _metric_name(self) -> str:
        name = super()._metric_name()
        if self.radius is not None:
            _check_radius(self.radius, name)
        return name

    def _within(self, X: Any, radius: Any, by_distance: bool, among: Any) -> Ragged:
        subset = self._subset(among)
        queries = self._queries(X)
        radius = self.radius if radius is None else radius
        radii = _as_radii(radius, len(queries), self.effective_metric_)
        own = _own_places(len(queries), subset) if X is None else None
        collector = WithinRadius(len(queries), radii, own)
        try:
            with self._progress("Searching", len(queries)) as progress:
                self._index.search(queries, collector, self._threads, progress, subset)
            found = collector.result(by_distance)
            return found if subset is None else found._replace(indices=subset[found.indices])
        except MemoryError:
            error = collector.too_large()
        del collector  # or the traceback would keep what was found
        raise error


def _own_places(n_rows: int, subset: ndarray | None) -> ndarray:
    """Of each training row, among those that are searched. −1 if it is not."""
    if subset is None:
        return np.arange(n_rows)
    places = np.full(n_rows, -1)
    places[subset] = np.arange(len(subset))
    return places


def _as_radii(radius: Any, n_queries: int, metric: str) -> ndarray:
    if np.ndim(radius) == 0 and not isinstance(radius, Real | ndarray):
        raise ValueError(f"radius must be a number, got {radius!r}.")
    radii = as_numbers(radius, "radius").astype(np.float64)
    if radii.shape not in ((), (n_queries,)):
        raise ValueError(
            f"radius must be a number, or have one for each of {n_queries} queries, "
            f"got shape {radii.shape}."
        )
    _check_radius(float(radii.min()), metric)
    return radii


def _check_radius(radius: float, metric: str) -> None:
    if math.isnan(radius):
        raise ValueError("radius must be a number, got nan.")
    if radius < 0 and not METRICS[metric].is_signed:
        raise ValueError(f"radius must not be negative under metric={metric!r}, got {radius:g}.")


def _split(values: ndarray, starts: ndarray) -> ndarray:
    parts = (values[start:stop] for start, stop in pairwise(starts.tolist()))
    return np.fromiter(parts, object, len(starts) - 1)


class KNeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _Unlabelled):
    """Turn rows into a graph of their exact nearest training rows.

    scikit-learn's estimators take that graph with `metric="precomputed"`.

    Parameters
    ----------
    mode : {"distance", "connectivity"}, default "distance"
        Whether a link holds the distance or 1.
    n_neighbors : int, default 5
        The links of a row. With distances it gets one more, since a training row finds itself.
    metric : str, default "minkowski"
        Or "euclidean", "sqeuclidean", "manhattan", "cosine", "inner_product", "hamming",
        "jaccard", or another name that `nearest_neighbors` takes.
    p : {1, 2}, default 2
        The power of the minkowski metric.
    algorithm : {"auto", "brute", "kd_tree", "ball_tree"}, default "auto"
        May change the speed, never the answer. Both tree names ask for a k-d tree, which only
        euclidean and manhattan have. A large map or sparse matrix gets one only where it pays.
    leaf_size : int, default 30
        The most points in a leaf of the tree. Less than 8 counts as 8.
    n_jobs : int or None, default None
        Threads. None is every core that the affinity and a container's quota allow, at most
        `NUMBA_NUM_THREADS` or, if that is unset, `OMP_NUM_THREADS`. −1 is all such cores, and −2
        all but one. On Dask it is the threads of one task: 1 by default, and at most those of its
        worker.
    verbose : bool, default False
        Show a progress bar on standard error.

    Attributes
    ----------
    effective_metric_ : str
        The metric's usual name.
    n_samples_fit_ : int
        The training rows.
    n_features_in_ : int
        The values in a row.
    feature_names_in_ : ndarray of shape (n_features,)
        Only after a fit to a DataFrame.

    Examples
    --------
    >>> from fastcls import KNeighborsTransformer
    >>> KNeighborsTransformer(n_neighbors=1).fit_transform([[0], [2], [7]]).toarray().tolist()
    [[0.0, 2.0, 0.0], [2.0, 0.0, 0.0], [0.0, 5.0, 0.0]]
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **NeighborsBase._parameter_constraints,
        "mode": [StrOptions({"distance", "connectivity"})],
    }

    def __init__(
        self,
        *,
        mode: str = "distance",
        n_neighbors: int = 5,
        metric: str = "minkowski",
        p: float = 2,
        algorithm: str = "auto",
        leaf_size: int = 30,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.mode = mode
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.p = p
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.n_jobs = n_jobs
        self.verbose = verbose

    def transform(self, X: Any) -> Graph:
        """Link each row to its nearest training rows.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features)
            The rows to answer for.

        Returns
        -------
        csr_matrix or csr_array of shape (n_queries, n_samples)
            Each row's links are stored nearest first.
        """
        n_links = self.n_neighbors + 1 if self.mode == "distance" else self.n_neighbors
        return self.kneighbors_graph(X, n_links, self.mode)

    @property
    def _n_features_out(self) -> int:
        return self.n_samples_fit_
