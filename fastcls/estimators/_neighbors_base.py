"""What the estimators that search their training rows share."""

from numbers import Real
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy import ndarray
from scipy.sparse import csr_array, csr_matrix
from sklearn import get_config

from fastcls._input.checks import as_count, as_matrix, check_bits, check_finite
from fastcls._input.growth import joined, own_copy
from fastcls._input.sparse import Matrix, unwrapped
from fastcls._input.subsets import as_row_numbers
from fastcls._search.collectors.nearest import Neighbors, others_than_self
from fastcls._search.index import Index
from fastcls._search.kernels.metric import METRICS, as_metric
from fastcls.estimators._base import COUNT, Estimator
from fastcls.estimators._sklearn_private import StrOptions
from fastcls.estimators._state import on_a_snapshot

Graph: TypeAlias = csr_matrix | csr_array  # as scikit-learn's `sparse_interface` says


class NeighborsBase(Estimator):
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **Estimator._parameter_constraints,
        "n_neighbors": [COUNT],
        "metric": [StrOptions({"minkowski", *METRICS})],
        "p": [Real, None],
        "algorithm": [StrOptions({"auto", "brute", "kd_tree", "ball_tree"})],
        "leaf_size": [COUNT],
    }
    _IN_STATE = Estimator._IN_STATE | {"_index"}

    effective_metric_: str

    @on_a_snapshot
    def kneighbors(
        self,
        X: Any = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
        *,
        among: Any = None,
    ) -> Any:
        """Find each query's nearest training rows.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features) or None
            The queries. None stands for the training rows, each left out of its own search.
        n_neighbors : int, optional
            By default the estimator's.
        return_distance : bool, default True
            Whether to return the distances too.
        among : array-like of bool or int, optional
            Search only these training rows: a mask of them all, or their numbers. The results
            still number all of them.

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors)
            In float64, nearest first. Only with `return_distance`.
        indices : ndarray of shape (n_queries, n_neighbors)
            The training rows' numbers. Equal distances are in order of index.
        """
        found = self._search(X, n_neighbors, among)
        return found if return_distance else found[1]

    @on_a_snapshot
    def kneighbors_graph(
        self,
        X: Any = None,
        n_neighbors: int | None = None,
        mode: str = "connectivity",
        *,
        among: Any = None,
    ) -> Graph:
        """Link each query to its nearest training rows.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features) or None
            The queries. None stands for the training rows, each left out of its own search.
        n_neighbors : int, optional
            By default the estimator's.
        mode : {"connectivity", "distance"}, default "connectivity"
            Whether a link holds 1 or the distance, which is stored even if it is 0.
        among : array-like of bool or int, optional
            Search only these training rows: a mask of them all, or their numbers. The results
            still number all of them.

        Returns
        -------
        csr_matrix or csr_array of shape (n_queries, n_samples)
            Each row's links are stored nearest first.
        """
        check_mode(mode)
        distances, indices = self._search(X, n_neighbors, among)
        starts = np.arange(0, indices.size + 1, indices.shape[1], dtype=np.int64)
        return self._graph(distances.ravel(), indices.ravel(), starts, mode)

    def _graph(self, distances: ndarray, indices: ndarray, starts: ndarray, mode: str) -> Graph:
        values = distances if mode == "distance" else np.ones(len(indices))
        return as_graph((values, indices, starts), (len(starts) - 1, self.n_samples_fit_))

    def _metric_name(self) -> str:
        if self.metric in METRICS:
            return METRICS[self.metric].name
        if self.p not in (1, 2):
            raise ValueError(f"The minkowski metric needs p = 1 or 2, got p = {self.p}.")
        return METRICS[f"l{self.p:.0f}"].name

    def _index_rows(self, rows: Matrix) -> None:
        self._check_bits(rows)
        self.n_samples_fit_ = len(rows)
        self._index = Index(rows, self.effective_metric_, self.algorithm, self.leaf_size)

    def _index_anew(self, rows: Matrix) -> None:
        """By the parameters as they are now."""
        self.effective_metric_ = self._metric_name()
        self._index_rows(rows)

    def _add_rows(self, rows: Matrix, is_first: bool) -> None:
        if is_first:
            self._index_anew(own_copy(rows, like=rows))
        elif self._can_keep_the_index():
            self._index = self._index.plus(rows)
            self.n_samples_fit_ = len(self._index)
        else:
            earlier = self._rows
            self._index_anew(joined([earlier, own_copy(rows, like=earlier)]))

    def _can_keep_the_index(self) -> bool:
        asked = METRICS[self._metric_name()], self.algorithm, self.leaf_size
        return self._index.settings == asked

    def _warm_up(self) -> None:
        self._index.warm_up(self._k or 1, self._threads)

    def _check_bits(self, rows: Matrix) -> None:
        if METRICS[self.effective_metric_].counts_bits:
            check_bits(rows, "X", self.effective_metric_, self._threads)

    def _rows_to_predict(self, X: Any, name: str = "X") -> Matrix:
        rows = super()._rows_to_predict(X, name)
        self._check_bits(rows)
        return rows

    @property
    def _rows(self) -> Matrix:
        """The training rows, as they were given."""
        return self._index.points

    @property
    def _k(self) -> int:
        return self.n_neighbors

    def _checked_k(self, X: Any, n_neighbors: int | None, among: ndarray | None = None) -> int:
        self._check_fitted()
        k = as_count(self._k if n_neighbors is None else n_neighbors, "n_neighbors")
        n_rows = self.n_samples_fit_ if among is None else len(among)
        if k > (n_rows - 1 if X is None else n_rows):
            rows = "training rows, n_samples_fit =" if among is None else "rows in among,"
            raise ValueError(
                f"n_neighbors = {k} is more than the number of {rows} "
                f"{n_rows}{', less the one left out' if X is None else ''}."
            )
        return k

    def _subset(self, among: Any) -> ndarray | None:
        self._check_fitted()
        return None if among is None else as_row_numbers(among, self.n_samples_fit_)

    def _queries(self, X: Any) -> Matrix:
        if X is not None:
            return self._rows_to_predict(X)
        self._index.join(self._threads)
        return self._index.points

    def _search(self, X: Any, n_neighbors: int | None, among: Any) -> Neighbors:
        subset = self._subset(among)
        k = self._checked_k(X, n_neighbors, subset)
        queries = self._queries(X)
        with self._progress("Searching", len(queries)) as progress:
            wanted = k + 1 if X is None else k  # a training row finds itself
            found = self._index.nearest(queries, wanted, self._threads, progress, subset)
        if X is not None:
            return found
        others = others_than_self(found[1], np.arange(len(queries)))
        return found[0][others], found[1][others]

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"rows": unwrapped(self._rows)}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        rows = as_matrix(state["rows"], "rows")
        if rows.shape[1] != self.n_features_in_:
            raise ValueError("its rows do not match its number of features")
        check_finite(rows, "rows")
        self.effective_metric_ = as_metric(self.effective_metric_).name
        self._index_rows(rows)

    def _unversioned_state(self, attributes: dict[str, Any]) -> dict[str, Any]:
        return {"rows": attributes["_index"].points}


def as_graph(cells: Any, shape: tuple[int, int]) -> Graph:
    graph = csr_matrix(cells, shape)
    return csr_array(graph) if get_config().get("sparse_interface") == "sparray" else graph


def check_mode(mode: Any) -> None:
    if mode not in ("connectivity", "distance"):
        raise ValueError(f"mode must be 'connectivity' or 'distance', got {mode!r}.")
