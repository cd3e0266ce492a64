"""The k-nearest-neighbours classifier."""

from collections.abc import Callable
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy import ndarray
from scipy.sparse import csr_matrix
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import check_is_fitted

from fastcls._ops.arrays import frozen
from fastcls._ops.checks import (
    METRICS,
    as_codes,
    as_count,
    as_metric,
    as_parameter,
    as_rows,
    as_weights,
    check_finite,
)
from fastcls._ops.maps import derive
from fastcls._ops.search.driver import Neighbors, others_than_self
from fastcls._ops.search.index import Index
from fastcls._ops.training.features import mean_and_variance
from fastcls._ops.training.shard import Shard
from fastcls._ops.vote import Vote
from fastcls.estimators._base import COUNT, POSITIVE, Classifier
from fastcls.estimators._state import all_or_nothing


class KNeighborsClassifier(Classifier):
    """Classify each row by a vote of its exact nearest neighbours.

    Parameters
    ----------
    n_neighbors : int
        How many neighbours vote. A tied vote goes to the first class in `classes_`.
    weights : "uniform", "distance", "softmax" or callable
        A neighbour's vote: 1, 1 / distance, exp(−distance / temperature), or a function of the
        (n, k) distances.
    metric : "minkowski", "euclidean", "sqeuclidean", "manhattan" or "cosine"
    p : 1 or 2
        The power of the minkowski metric.
    temperature : float
        The scale of `weights="softmax"`.
    class_weight : dict, "balanced" or None
        Multiplies the votes for each class.
    standardize : bool
        Centre each feature and scale it to variance 1 first. This makes a float copy of the rows.
    algorithm : "auto", "brute", "kd_tree" or "ball_tree"
        May change the speed, never the answer. Both tree names ask for a k-d tree.
    leaf_size : int
        The points in a leaf of the tree.
    n_jobs : int or None
        Threads. None uses every core that the process may use.
    verbose : bool
        Show a progress bar.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **Classifier._parameter_constraints,
        "n_neighbors": [COUNT],
        "weights": [StrOptions({"uniform", "distance", "softmax"}), callable, None],
        "metric": [StrOptions({"minkowski", *METRICS})],
        "p": [Real, None],
        "temperature": [POSITIVE],
        "standardize": ["boolean"],
        "algorithm": [StrOptions({"auto", "brute", "kd_tree", "ball_tree"})],
        "leaf_size": [COUNT],
    }
    _IN_STATE = Classifier._IN_STATE | {"_index", "_raw", "_codes", "_vote_scale", "_standard"}

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: str | Callable[[ndarray], Any] | None = "uniform",
        metric: str = "minkowski",
        p: float = 2,
        temperature: float = 0.07,
        class_weight: dict | str | None = None,
        standardize: bool = False,
        algorithm: str = "auto",
        leaf_size: int = 30,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.metric = metric
        self.p = p
        self.temperature = temperature
        self.class_weight = class_weight
        self.standardize = standardize
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.n_jobs = n_jobs
        self.verbose = verbose

    @all_or_nothing
    def fit(self, X: Any, y: Any) -> Self:
        """Remember the rows, which are not copied if they are in C order, and their labels."""
        return self._remember(*self._training_data(X, y))

    def _metric(self) -> str:
        if self.metric == "minkowski" and self.p not in (1, 2):
            raise ValueError(f"The minkowski metric needs p = 1 or 2, got p = {self.p}.")
        return METRICS.get(self.metric) or METRICS[f"l{self.p:.0f}"]

    def _remember(self, rows: ndarray, codes: ndarray) -> Self:
        self.effective_metric_ = self._metric()
        self._vote_scale, self._standard = self._class_weights(np.bincount(codes)), None
        if self.standardize:
            shard = Shard(rows, codes, np.ones(len(rows)), self._threads)
            mean, variances = mean_and_variance(shard)
            self._standard = np.array([mean, np.sqrt(np.where(variances > 0, variances, 1))])
        return self._index_rows(rows, codes)

    def _index_rows(self, rows: ndarray, codes: ndarray) -> Self:
        self._codes, self.n_samples_fit_ = codes, len(rows)
        self._raw = None if self._standard is None else rows
        points = self._scaled(rows)
        self._index = Index(points, self.effective_metric_, self.algorithm, self.leaf_size)
        return self

    @property
    def _rows(self) -> ndarray:
        return self._index.points if self._raw is None else self._raw

    def _scaled(self, rows: ndarray) -> ndarray:
        if self._standard is None:
            return rows
        mean, deviation = self._standard
        scaled = derive(rows, len(rows), lambda span: (rows[span] - mean) / deviation)
        check_finite(scaled, "X, once standardised,")
        return frozen(scaled)

    def _state(self) -> dict[str, Any]:
        arrays = self._rows, self._codes, self._vote_scale, self._standard
        return super()._state() | dict(zip(("rows", "codes", "vote_scale", "standard"), arrays))

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        rows, width = as_rows(state["rows"], "rows"), self.n_features_in_
        codes = as_codes(state["codes"], len(self.classes_), "codes")
        if codes.shape != (len(rows),) or rows.shape[1] != width:
            raise ValueError("its rows do not match its labels or its number of features")
        check_finite(rows, "rows")
        self.effective_metric_ = as_metric(self.effective_metric_)
        self._standard = state["standard"]
        self._vote_scale = as_weights(state["vote_scale"], np.shape(self.classes_), "vote_scale")
        if self._standard is not None:
            as_parameter(self._standard, "standard", (2, width), "the rows")
        self._index_rows(rows, codes)

    def _unversioned_state(self, attributes: dict[str, Any]) -> dict[str, Any]:
        state = {name: attributes[f"_{name}"] for name in ("codes", "vote_scale", "standard")}
        is_scaled = attributes["_raw"] is not None
        return state | {"rows": attributes["_raw"] if is_scaled else attributes["_index"].points}

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """The distances and indices of each row's neighbours, or the indices alone.

        With `X=None`, each training row gets its neighbours among the other rows.
        """
        found = self._search(X, self._checked_k(X, n_neighbors))
        return found if return_distance else found[1]

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> csr_matrix:
        """A sparse (rows, training rows) matrix of ones or, with `mode="distance"`, distances."""
        if mode not in ("connectivity", "distance"):
            raise ValueError(f"mode must be 'connectivity' or 'distance', got {mode!r}.")
        distances, indices = self._search(X, self._checked_k(X, n_neighbors))
        values = distances.ravel() if mode == "distance" else np.ones(indices.size)
        starts = np.arange(0, indices.size + 1, indices.shape[1])
        return csr_matrix((values, indices.ravel(), starts), (len(indices), self.n_samples_fit_))

    def predict(self, X: Any) -> ndarray:
        """The class of each row. `X=None` predicts each training row from the others."""
        distances, indices = self.kneighbors(X)
        return self._vote.winners(distances, self._codes[indices])

    def predict_proba(self, X: Any) -> ndarray:
        """Each class's share of the vote. `X=None` predicts each training row from the others."""
        distances, indices = self.kneighbors(X)
        return self._vote.shares(distances, self._codes[indices])

    @property
    def _k(self) -> int:
        return self.n_neighbors

    @property
    def _vote(self) -> Vote:
        return Vote(self.weights, self.temperature, self.classes_, self._vote_scale)

    def _checked_k(self, X: Any, n_neighbors: int | None) -> int:
        check_is_fitted(self)
        k = as_count(self._k if n_neighbors is None else n_neighbors, "n_neighbors")
        if k > self.n_samples_fit_ - (X is None):
            raise ValueError(
                f"n_neighbors = {k} is more than the number of training rows, n_samples_fit = "
                f"{self.n_samples_fit_}{', less the one left out' if X is None else ''}."
            )
        return k

    def _search(self, X: Any, k: int) -> Neighbors:
        queries = self._index.points if X is None else self._scaled(self._rows_to_predict(X))
        wanted = k + (X is None)
        with self._progress("Searching", len(queries)) as progress:
            distances, indices = self._index.search(queries, wanted, self._threads, progress)
        kept = others_than_self(indices, np.arange(len(indices))) if X is None else ...
        return distances[kept], indices[kept]
