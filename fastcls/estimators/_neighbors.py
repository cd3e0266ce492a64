"""The k-nearest-neighbours classifier."""

from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import frozen
from fastcls._input.checks import (
    as_codes,
    as_parameter,
    as_sample_weights,
    as_weights,
    check_finite,
)
from fastcls._input.labels import class_weights
from fastcls._input.maps import derive, take
from fastcls._input.sparse import Matrix, SparseRows
from fastcls._search.kernels.metric import METRICS
from fastcls._search.vote import Vote
from fastcls._training.features import mean_and_variance
from fastcls._training.shard import Shard
from fastcls.estimators._base import POSITIVE
from fastcls.estimators._classifier import Classifier, encoded, plain_labels
from fastcls.estimators._neighbors_base import NeighborsBase
from fastcls.estimators._sklearn_private import StrOptions
from fastcls.estimators._state import all_or_nothing

_VOTE_STATE = "codes", "vote_scale", "standard", "sample_weight"


class KNeighborsClassifier(NeighborsBase, Classifier):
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
    _IN_STATE = NeighborsBase._IN_STATE | {
        "_raw",
        "_codes",
        "_vote_scale",
        "_standard",
        "_sample_weight",
    }

    _sample_weight: ndarray | None = None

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
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Their labels.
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

    def predict(self, X: Any) -> ndarray:
        """Find the class that wins each row's vote.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features) or None
            The queries. None stands for the training rows, each left out of its own search.

        Returns
        -------
        ndarray of shape (n_queries,) or (n_queries, n_outputs)
            The labels.
        """
        labels = self._count_votes(X, Vote.winners)
        return _side_by_side(labels) if self._codes.ndim == 2 else labels[0]

    def predict_proba(self, X: Any) -> Any:
        """Find each class's share of the vote.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features) or None
            The queries. None stands for the training rows, each left out of its own search.

        Returns
        -------
        ndarray of shape (n_queries, n_classes)
            In the order of `classes_`. With several outputs, a list with an array for each.
        """
        shares = self._count_votes(X, Vote.shares)
        return shares if self._codes.ndim == 2 else shares[0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Measure the accuracy.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features)
            The rows to answer for.
        y : array-like of shape (n_queries,) or (n_queries, n_outputs)
            Their true labels.
        sample_weight : array-like of shape (n_queries,), optional
            Weighs the rows.

        Returns
        -------
        float
            The weighted share of the rows that are right, in all of their outputs.
        """
        if not isinstance(getattr(self, "classes_", None), list):
            return super().score(X, y, sample_weight)
        predicted = self.predict(X)
        y = y.to_numpy(object) if hasattr(y, "iloc") else np.asarray(y, object)
        if y.shape != predicted.shape:
            raise ValueError(f"y must have shape {predicted.shape}, got {y.shape}.")
        weights = as_sample_weights(sample_weight, len(y))
        return float(np.average((predicted == y).all(axis=1), weights=weights))

    def _count_votes(self, X: Any, count: Callable[..., ndarray]) -> list[ndarray]:
        """For each output, from one search."""
        distances, indices = self.kneighbors(X)
        self._warn_of_a_one_sided_vote(distances)
        weights = None
        if self._sample_weight is not None:
            weights = self._find_voters(X, distances, indices, self._sample_weight)
        results = []
        for vote, codes in zip(self._votes, self._codes.reshape(len(self._codes), -1).T):
            if vote.class_weights.all():
                results.append(count(vote, distances, codes[indices], weights))
                continue
            # The rows of a class of weight 0 have no vote, as if their own weights were 0.
            row_weights = as_sample_weights(self._sample_weight, len(codes))
            row_weights = row_weights * (vote.class_weights > 0)[codes]
            own_distances, own_indices = distances.copy(), indices.copy()
            own_weights = self._find_voters(X, own_distances, own_indices, row_weights)
            results.append(count(vote, own_distances, codes[own_indices], own_weights))
        return results

    def _find_voters(
        self, X: Any, distances: ndarray, indices: ndarray, weights: ndarray
    ) -> ndarray:
        """The neighbours' weights. If all of a row's are 0, the nearest with weight replace them.

        That is common in a bag of an ensemble, whose other rows get the weight 0.
        """
        unheard = np.flatnonzero(~weights[indices].any(axis=1))
        if len(unheard):
            queries = take(self._queries(X), unheard)
            own = self._left_out_rows(X)
            if own is not None:
                own = own[unheard]
            distances[unheard], indices[unheard] = self._index.nearest_of(
                weights > 0, queries, indices.shape[1], own, self._threads
            )
        return np.where(indices >= 0, weights[indices], 0)

    def _left_out_rows(self, X: Any) -> ndarray | None:
        """For each query, the training row that it must not find."""
        return np.arange(self.n_samples_fit_) if X is None else None

    def _warn_of_a_one_sided_vote(self, distances: ndarray) -> None:
        self._votes[0].warn_if_one_sided(distances)

    @property
    def _votes(self) -> list[Vote]:
        """One for each output."""
        self._check_weights_suit(self.effective_metric_)
        if isinstance(self._vote_scale, list):
            outputs = list(zip(self.classes_, self._vote_scale))
        else:
            outputs = [(self.classes_, self._vote_scale)]
        return [Vote(self.weights, self.temperature, *output) for output in outputs]

    def _metric_name(self) -> str:
        name = super()._metric_name()
        self._check_weights_suit(name)
        if self.standardize and METRICS[name].counts_bits:
            raise ValueError(f"metric={name!r} needs rows of 0 and 1: turn standardize off.")
        return name

    def _check_weights_suit(self, metric: str) -> None:
        if self.weights == "distance" and METRICS[metric].is_signed:
            raise ValueError(
                f"weights='distance' needs a true distance, and those of metric={metric!r} may be "
                "negative. Use weights='softmax' or 'uniform'."
            )

    def _encode(self, y: Any) -> tuple[Any, ndarray]:
        if hasattr(y, "toarray"):
            raise TypeError("y is sparse, but dense labels are required: pass y.toarray().")
        is_frame = hasattr(y, "iloc")
        table = y if is_frame else np.asarray(y)
        if table.ndim != 2 or table.shape[1] < 2:
            return super()._encode(y)
        columns = [plain_labels(column) for _, column in y.items()] if is_frame else table.T
        classes, codes = zip(*(encoded(_typed(column)) for column in columns))
        return list(classes), np.column_stack(codes)

    def _labels(self, codes: ndarray) -> ndarray:
        if codes.ndim == 1:
            return super()._labels(codes)
        return _side_by_side([classes[each] for classes, each in zip(self.classes_, codes.T)])

    def _vote_scales(self, codes: ndarray, weights: ndarray) -> Any:
        """Each class's weight: with several outputs, a list of them."""
        n_outputs = codes.size // len(codes)
        given = self.class_weight
        settings = given if isinstance(given, list) else [given] * n_outputs
        is_valid = all(isinstance(each, dict) or each in (None, "balanced") for each in settings)
        if len(settings) != n_outputs or not is_valid:
            raise ValueError(
                f"As a list, class_weight needs a dict for each of {n_outputs} outputs."
            )
        if codes.ndim == 1:
            return class_weights(settings[0], self.classes_, np.bincount(codes, weights))
        outputs = zip(settings, self.classes_, codes.T)
        return [class_weights(w, classes, np.bincount(c, weights)) for w, classes, c in outputs]

    def _balanced(self, codes: ndarray, weights: ndarray) -> ndarray:
        scales = self._vote_scales(codes, weights)
        if codes.ndim == 1:
            return weights * scales[codes]
        return weights * np.prod([scale[each] for scale, each in zip(scales, codes.T)], axis=0)

    def _remember(self, rows: Matrix, codes: ndarray, sample_weight: Any) -> Self:
        weights = as_sample_weights(sample_weight, len(rows))
        self._codes = codes
        self._vote_scale = self._vote_scales(codes, weights)
        self._sample_weight = None if sample_weight is None else weights.copy()
        self.effective_metric_ = self._metric_name()
        self._standard = _mean_and_deviation(rows, self._threads) if self.standardize else None
        self._index_rows(rows)
        return self

    def _index_rows(self, rows: Matrix) -> None:
        self._raw = None if self._standard is None else rows
        super()._index_rows(self._scaled(rows))

    @property
    def _rows(self) -> Matrix:
        return self._index.points if self._raw is None else self._raw

    def _queries(self, X: Any) -> Matrix:
        return self._index.points if X is None else self._scaled(self._rows_to_predict(X))

    def _scaled(self, rows: Matrix) -> Matrix:
        if self._standard is None:
            return rows
        standardized = partial(_standardized, self._standard[0], self._standard[1])
        if isinstance(rows, SparseRows):
            return SparseRows(rows.matrix, standardized)
        return frozen(derive(rows, len(rows), lambda span: standardized(rows[span])))

    def _state(self) -> dict[str, Any]:
        return super()._state() | {name: getattr(self, f"_{name}") for name in _VOTE_STATE}

    def _restore(self, state: dict[str, Any]) -> None:
        self._codes = state["codes"]
        self._vote_scale = state["vote_scale"]
        self._standard = state["standard"]
        self._sample_weight = state.get("sample_weight")
        if self._standard is not None:
            as_parameter(self._standard, "standard", (2, state["n_features_in_"]), "the rows")
        super()._restore(state)

    def _check_restored(self) -> None:
        super()._check_restored()
        votes = self._votes
        n_rows = self.n_samples_fit_
        if self._codes.shape != ((n_rows,) if len(votes) == 1 else (n_rows, len(votes))):
            raise ValueError("its rows do not match its labels")
        for vote, codes in zip(votes, self._codes.reshape(n_rows, -1).T):
            as_codes(codes, len(vote.classes), "codes")
            as_weights(vote.class_weights, vote.classes.shape, "vote_scale")
        as_sample_weights(self._sample_weight, n_rows)

    def _unversioned_state(self, attributes: dict[str, Any]) -> dict[str, Any]:
        state = {name: attributes.get(f"_{name}") for name in _VOTE_STATE}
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


def _typed(column: ndarray) -> ndarray:
    """A table of several types holds objects. A column of numbers gets its own type back."""
    if column.dtype == object and all(isinstance(label, Real | np.bool_) for label in column):
        return np.array(column.tolist())
    return column


def _side_by_side(columns: list[ndarray]) -> ndarray:
    """As objects, if a common type would change some of the labels."""
    if len({column.dtype.kind for column in columns}) > 1:
        columns = [column.astype(object) for column in columns]
    return np.column_stack(columns)
