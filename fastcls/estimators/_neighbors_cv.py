"""Chooses k in one pass: the neighbours for the largest k begin with those for every other."""

from collections.abc import Callable, Iterator
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy import ndarray

from fastcls._input.checks import as_count, as_sample_weights
from fastcls._input.maps import take
from fastcls._input.sparse import Matrix, is_sparse
from fastcls._search.collectors.nearest import others_than_self
from fastcls.estimators._base import COUNT
from fastcls.estimators._neighbors import KNeighborsClassifier
from fastcls.estimators._sklearn_private import StrOptions
from fastcls.estimators._state import all_or_nothing
from fastcls.estimators._validation import CrossValidated, Fold, Labelled

_DEFAULT_KS = (1, 3, 5, 8, 10, 12, 15, 20, 50, 100)
_LEAVE_ONE_OUT = "leave-one-out"


class KNeighborsClassifierCV(KNeighborsClassifier, CrossValidated):
    """`KNeighborsClassifier` that chooses k by cross-validation, with one search for each fold.

    Parameters
    ----------
    n_neighbors : sequence of int, default (1, 3, 5, 8, 10, 12, 15, 20, 50, 100)
        The values of k to try. Those of the default that exceed a training fold are dropped.
    cv : int, splitter, iterable of (train, validation) indices or "leave-one-out", default 5
        A number gives stratified, unshuffled folds. "leave-one-out" predicts each row from all the
        others in one search, and scores them as one split. Scaling and class weights then come
        from all rows, and a scorer must predict the rows as it is given them.
    n_left_out : int or None, default None
        With "leave-one-out", score only so many rows, spread evenly over each class. None is all.
    scoring : str, callable or None, default None
        One scikit-learn scorer. None is accuracy, weighted by `class_weight`.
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
    cv_results_ : dict
        As in `GridSearchCV`, without times or training scores.
    best_params_ : dict
        The value that was chosen. The first of equal scores wins.
    best_score_ : float
        Its mean over the folds.
    best_index_ : int
        Its place in `cv_results_`.
    n_splits_ : int
        The folds.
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

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastcls import KNeighborsClassifierCV
    >>> X, y = load_iris(return_X_y=True)
    >>> model = KNeighborsClassifierCV([1, 15, 75]).fit(X, y)
    >>> model.best_params_
    {'n_neighbors': 15}
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **KNeighborsClassifier._parameter_constraints,
        **CrossValidated._parameter_constraints,
        "n_neighbors": ["array-like", Integral],
        "cv": ["cv_object", StrOptions({_LEAVE_ONE_OUT})],
        "n_left_out": [COUNT, None],
    }

    def __init__(
        self,
        n_neighbors: Any = _DEFAULT_KS,
        *,
        cv: Any = 5,
        n_left_out: int | None = None,
        scoring: str | Callable[..., float] | None = None,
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
        super().__init__(
            n_neighbors,
            weights=weights,
            metric=metric,
            p=p,
            temperature=temperature,
            class_weight=class_weight,
            standardize=standardize,
            algorithm=algorithm,
            leaf_size=leaf_size,
            n_jobs=n_jobs,
            verbose=verbose,
        )
        self.cv = cv
        self.n_left_out = n_left_out
        self.scoring = scoring

    @all_or_nothing
    def fit(  # type: ignore[override]
        self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None
    ) -> Self:
        """Score every k on every fold, then remember all of the rows and use the best k.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training rows. Images of shape (n_samples, H, W) or (n_samples, H, W, C) count as
            rows.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Their labels.
        groups : array-like of shape (n_samples,), optional
            For a splitter that keeps groups together.
        sample_weight : array-like of shape (n_samples,), optional
            Weighs the rows in the votes and in the scores.

        Returns
        -------
        self
            The fitted estimator.
        """
        rows, codes = self._training_data(X, y)
        self._choose_k(rows, codes, groups, sample_weight)
        return self._remember(rows, codes, sample_weight)

    def _add_labels(
        self, rows: Matrix, y: Any, classes: Any, sample_weight: Any, is_first: bool
    ) -> None:
        """The first batch chooses k, unless `fit` has."""
        super()._add_labels(rows, y, classes, sample_weight, is_first)
        if is_first:
            self._choose_k(rows, self._codes, None, sample_weight)

    def _choose_k(self, rows: Matrix, codes: ndarray, groups: Any, sample_weight: Any) -> None:
        if is_sparse(codes):
            raise TypeError("y is sparse, but choosing k needs dense labels: pass y.toarray().")
        data = Labelled(rows, codes, as_sample_weights(sample_weight, len(rows)))
        leaves_one_out = isinstance(self.cv, str)
        if leaves_one_out:
            folds = self._weighted_folds(data, [self._left_out(data, groups)])
            ks = self._candidates(len(rows) - 1)
        else:
            folds = self._folds(data, groups)
            ks = self._candidates(min(len(train) for train, _ in folds if len(train)))

        def models(fold: int, queries: ndarray) -> Iterator[Any]:
            train, held_out = folds[fold]
            class_weight = self._fold_class_weight(codes, data.weights_in(train))
            model = self._plain(_Searched, n_neighbors=max(ks), class_weight=class_weight)
            weights = None if sample_weight is None else data.weights[train]
            training_rows = rows if leaves_one_out else take(rows, train)
            model.fit(training_rows, self._labels(codes[train]), weights)
            model.search(queries, held_out if leaves_one_out else None)
            progress.advance(len(ks))
            return (model.set_params(n_neighbors=k) for k in ks)

        with self._progress("Choosing n_neighbors", len(folds) * len(ks)) as progress:
            scores = self._score_folds(len(ks), models, data, folds)
        self._record("n_neighbors", ks, scores)

    def _fold_class_weight(self, codes: ndarray, weights: ndarray) -> Any:
        """With every class named, since a fold may lack one that `class_weight` names."""
        if self.class_weight is None:
            return None
        scales = self._vote_scales(codes, weights)
        if codes.ndim == 1:
            return dict(zip(self.classes_.tolist(), scales))
        return [dict(zip(labels.tolist(), each)) for labels, each in zip(self.classes_, scales)]

    def _left_out(self, data: Labelled, groups: Any) -> Fold:
        """One fold, whose validation rows are among its training rows."""
        if groups is not None:
            raise ValueError(f"cv={_LEAVE_ONE_OUT!r} cannot keep groups together: use GroupKFold.")
        if len(data.rows) < 2:
            raise ValueError(f"cv={_LEAVE_ONE_OUT!r} needs two rows, but n_samples = 1.")
        everyone = np.arange(len(data.rows))
        scored = np.flatnonzero(self._score_weights(data))
        if self.n_left_out is None or self.n_left_out >= len(scored):
            return everyone, scored
        shuffled = np.random.RandomState(0).permutation(scored)  # whose stream never changes
        first_output = data.labels.reshape(len(everyone), -1)[shuffled, 0]
        by_class = shuffled[np.argsort(first_output, kind="stable")]
        middles = (np.arange(self.n_left_out) + 0.5) * len(scored) / self.n_left_out
        return everyone, np.sort(by_class[middles.astype(int)])

    def _candidates(self, fold_size: int) -> list[int]:
        ks = [as_count(k, "Each of n_neighbors") for k in np.ravel(self.n_neighbors).tolist()]
        if not ks:
            raise ValueError("n_neighbors is empty: give the values of k to try.")
        if tuple(ks) != _DEFAULT_KS and max(ks) > fold_size:
            raise ValueError(
                f"n_neighbors = {max(ks)} is more than the {fold_size} training rows of a fold."
            )
        return [k for k in ks if k <= fold_size]

    @property
    def _k(self) -> int:
        return self.best_params_["n_neighbors"]


class _Searched(KNeighborsClassifier):
    """What a scorer is handed: a model that has already searched for the validation rows."""

    asked: ndarray | None = None
    own: ndarray | None = None
    found: tuple[ndarray, ndarray]

    def search(self, queries: ndarray, own: ndarray | None) -> None:
        """If the queries are the training rows numbered `own`, each is left out of its search."""
        if own is None:
            self.found = self.kneighbors(queries)
        else:
            distances, indices = self.kneighbors(queries, self.n_neighbors + 1)
            others = others_than_self(indices, own)
            self.found = distances[others], indices[others]
        self.asked = queries
        self.own = own

    def _left_out_rows(self, X: Any) -> ndarray | None:
        return super()._left_out_rows(X) if X is None else self.own

    def _warn_of_a_one_sided_vote(self, distances: ndarray) -> None:
        """The final model will, if its k does."""

    def kneighbors(
        self,
        X: Any = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
        *,
        among: Any = None,
    ) -> Any:
        k = n_neighbors or self.n_neighbors
        if X is not None and X is self.asked and among is None and k <= self.found[0].shape[1]:
            distances, indices = (part[:, :k].copy() for part in self.found)
            return (distances, indices) if return_distance else indices
        if X is not None and self.own is not None:  # each row would find itself
            raise ValueError(f"With cv={_LEAVE_ONE_OUT!r}, scoring must predict X as it is given.")
        return super().kneighbors(X, n_neighbors, return_distance, among=among)
