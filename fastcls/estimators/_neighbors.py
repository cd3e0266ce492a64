"""The k-nearest-neighbours classifier."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import frozen
from fastcls._input.checks import as_parameter, check_finite
from fastcls._input.maps import derive
from fastcls._input.sparse import Matrix, SparseRows
from fastcls._search.kernels.metric import METRICS
from fastcls._training.features import mean_and_variance
from fastcls._training.shard import Shard
from fastcls.estimators._base import POSITIVE, if_it_takes_batches
from fastcls.estimators._neighbors_base import NeighborsBase
from fastcls.estimators._sklearn_private import StrOptions
from fastcls.estimators._state import all_or_nothing, one_at_a_time
from fastcls.estimators._voting import Voting


class KNeighborsClassifier(Voting):
    """Classify each row by a vote of its exact nearest neighbours.

    Parameters
    ----------
    n_neighbors : int, default 5
        How many neighbours vote. A tied vote goes to the first class in `classes_`.
    weights : {"uniform", "distance", "softmax"} or callable, default "uniform"
        A neighbour's vote: 1; 1 / distance, where those at 0 take all of it;
        exp(−distance / temperature); or a function of the (n_queries, k) distances. An inner
        product may be negative, so it refuses "distance".
    metric : str, default "minkowski"
        Or "euclidean", "sqeuclidean", "manhattan", "cosine", "inner_product", "hamming",
        "jaccard", or another name that `nearest_neighbors` takes.
    p : {1, 2}, default 2
        The power of the minkowski metric.
    temperature : float, default 0.07
        The scale of `weights="softmax"`. Predicting warns if it gives the nearest neighbour over
        99% of the vote for over 90% of the queries.
    class_weight : dict, "balanced" or None, default None
        By label, where 1 and "1" name the same class unless both exist. It multiplies the sample
        weights or, in kNN, the votes. "balanced" gives every class the same total. A class of
        weight 0 counts as if each of its rows had the sample weight 0.
    standardize : bool, default False
        Give each feature mean 0 and variance 1 first, in a float64 copy of the rows.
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
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    effective_metric_ : str
        The metric's usual name.
    n_samples_fit_ : int
        The training rows.
    n_features_in_ : int
        The values in a row.
    feature_names_in_ : ndarray of shape (n_features,)
        Only after a fit to a DataFrame.

    Notes
    -----
    One search serves several outputs. `classes_` is then a list, and `class_weight` may be one.

    After a fit on a sparse matrix of labels, `classes_` numbers its columns. `predict` and
    `predict_proba` then give sparse matrices of as many columns.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastcls import KNeighborsClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = KNeighborsClassifier().fit(X, y)
    >>> model.predict(X[[0, 50, 100]]).tolist()
    [0, 1, 2]
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **NeighborsBase._parameter_constraints,
        "class_weight": [dict, list, StrOptions({"balanced"}), None],
        "weights": [StrOptions({"uniform", "distance", "softmax"}), callable, None],
        "temperature": [POSITIVE],
        "standardize": ["boolean"],
    }
    _IN_STATE = Voting._IN_STATE | {"_raw", "_standard"}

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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = tags.classifier_tags.multi_label = True
        return tags

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Remember the rows and their labels.

        An array in C order is not copied, so fit again after changing it.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training rows. Images of shape (n_samples, H, W) or (n_samples, H, W, C) count as
            rows.
        y : array-like or sparse matrix of shape (n_samples,) or (n_samples, n_outputs)
            Their labels. A sparse matrix has a column for each label, with 1 where a row bears it.
        sample_weight : array-like of shape (n_samples,), optional
            Multiplies each row's vote. It does not change who the neighbours are, unless all of
            a query's have weight 0: then the nearest rows with weight vote instead. So in a
            `BaggingClassifier`, no row outside the bag has a vote.

        Returns
        -------
        self
            The fitted estimator.
        """
        return self._remember(*self._training_data(X, y), sample_weight)

    @if_it_takes_batches
    @one_at_a_time
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add a copy of some rows after the earlier ones. The answers are those of one fit on all.

        A new class takes its place in the sorted `classes_`. With `standardize` every row moves,
        so each call takes as long as that fit. An array that was given to `fit` is still not
        copied, so do not reuse that one.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training rows. Images of shape (n_samples, H, W) or (n_samples, H, W, C) count as
            rows.
        y : array-like or sparse matrix of shape (n_samples,) or (n_samples, n_outputs)
            Their labels. A sparse matrix has a column for each label, with 1 where a row bears it.
        classes : array-like, optional
            Classes to list before any row has them. With several outputs, a list for each.
        sample_weight : array-like of shape (n_samples,), optional
            Multiplies each row's vote. Rows that were given none have 1.

        Returns
        -------
        self
            The fitted estimator.
        """
        self._check_call(y)
        is_first = not self._is_fitted
        rows = self._batch_rows(X)
        self._add_labels(rows, y, classes, sample_weight, is_first)
        self._add_rows(rows, is_first)
        return self

    def _metric_name(self) -> str:
        name = super()._metric_name()
        self._check_weights_suit(name)
        if self.standardize and METRICS[name].counts_bits:
            raise ValueError(f"metric={name!r} needs rows of 0 and 1: turn standardize off.")
        return name

    def _remember(self, rows: Matrix, codes: Any, sample_weight: Any) -> Self:
        self._keep_labels(codes, sample_weight)
        self._index_anew(rows)
        return self

    def _index_anew(self, rows: Matrix) -> None:
        self._standard = _mean_and_deviation(rows, self._threads) if self.standardize else None
        super()._index_anew(rows)

    def _can_keep_the_index(self) -> bool:
        is_scaled = self.standardize or self._standard is not None
        return not is_scaled and super()._can_keep_the_index()

    def _warm_up(self) -> None:
        super()._warm_up()
        if self._standard is not None:  # for `partial_fit`
            for rows in self._rows[:1], frozen(np.zeros((1, self.n_features_in_))):
                _mean_and_deviation(rows, self._threads)

    def _index_rows(self, rows: Matrix) -> None:
        self._raw = None if self._standard is None else rows
        super()._index_rows(self._scaled(rows))

    @property
    def _rows(self) -> Matrix:
        return self._index.points if self._raw is None else self._raw

    def _queries(self, X: Any) -> Matrix:
        return super()._queries(X) if X is None else self._scaled(self._rows_to_predict(X))

    def _scaled(self, rows: Matrix) -> Matrix:
        if self._standard is None:
            return rows
        standardized = partial(_standardized, self._standard[0], self._standard[1])
        if isinstance(rows, SparseRows):
            return SparseRows(rows.matrix, standardized)
        return frozen(derive(rows, len(rows), lambda span: standardized(rows[span])))

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"standard": self._standard}

    def _restore(self, state: dict[str, Any]) -> None:
        self._standard = state["standard"]
        if self._standard is not None:
            as_parameter(self._standard, "standard", (2, state["n_features_in_"]), "the rows")
        super()._restore(state)

    def _unversioned_state(self, attributes: dict[str, Any]) -> dict[str, Any]:
        names = "codes", "vote_scale", "standard", "sample_weight"
        state = {name: attributes.get(f"_{name}") for name in names}
        if attributes["_raw"] is None:
            return state | super()._unversioned_state(attributes)
        return state | {"rows": attributes["_raw"]}


def _mean_and_deviation(rows: Matrix, threads: int) -> ndarray:
    unlabelled = Shard(rows, np.zeros(len(rows), int), np.ones(len(rows)), threads)
    mean, variances = mean_and_variance(unlabelled)
    return np.array([mean, np.sqrt(np.where(variances > 0, variances, 1))])


def _standardized(mean: ndarray, deviation: ndarray, rows: ndarray) -> ndarray:
    scaled = (rows - mean) / deviation
    check_finite(scaled, "X, once standardised,")
    return scaled
