"""Chooses k in one pass: the neighbours for the largest k begin with those for every other."""

from collections.abc import Callable, Iterator
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy import ndarray

from fastcls._kernels.examples import Examples
from fastcls._ops.checks import as_count
from fastcls._ops.maps import take
from fastcls.estimators._neighbors import KNeighborsClassifier
from fastcls.estimators._state import all_or_nothing
from fastcls.estimators._validation import CrossValidated

_DEFAULT_KS = (1, 3, 5, 8, 10, 12, 15, 20, 50, 100)


class KNeighborsClassifierCV(KNeighborsClassifier, CrossValidated):
    """`KNeighborsClassifier` that chooses k by cross-validation, with one search for each fold.

    Parameters
    ----------
    n_neighbors : sequence of int
        The values of k to try. The default list stops at the size of the smallest training fold.
    cv : int, splitter or iterable of (train, validation) indices
    scoring : str, callable or None
        Any scikit-learn scorer. None is accuracy, weighted by `class_weight`.

    The other parameters are those of `KNeighborsClassifier`. `cv_results_`, `best_params_`,
    `best_index_` and `best_score_` are as in `GridSearchCV`.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **KNeighborsClassifier._parameter_constraints,
        **CrossValidated._parameter_constraints,
        "n_neighbors": ["array-like", Integral],
    }

    def __init__(
        self,
        n_neighbors: Any = _DEFAULT_KS,
        *,
        cv: Any = 5,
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
            n_neighbors, weights=weights, metric=metric, p=p, temperature=temperature,
            class_weight=class_weight, standardize=standardize, algorithm=algorithm,
            leaf_size=leaf_size, n_jobs=n_jobs, verbose=verbose,
        )  # fmt: skip
        self.cv = cv
        self.scoring = scoring

    @all_or_nothing
    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Score every k on every fold, then remember all of the rows and use the best k."""
        rows, codes = self._training_data(X, y)
        folds = self._folds(rows, codes, groups)
        ks = self._candidates(min(len(train) for train, _ in folds))

        def models(fold: int, held_out: ndarray) -> Iterator[Any]:
            train, model = folds[fold][0], self._plain(_Searched, n_neighbors=max(ks))
            model.fit(take(rows, train), self.classes_[codes[train]])
            model.found, model.asked = model.kneighbors(held_out), held_out
            progress.advance(len(ks))
            return (model.set_params(n_neighbors=k) for k in ks)

        data = Examples(rows, codes, np.ones(len(rows)))
        with self._progress("Choosing n_neighbors", len(folds) * len(ks)) as progress:
            scores = self._score_folds(len(ks), models, data, folds)
        self._record("n_neighbors", ks, scores)
        return self._remember(rows, codes)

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
    found: tuple[ndarray, ndarray]

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        if X is None or X is not self.asked or n_neighbors is not None or not return_distance:
            return super().kneighbors(X, n_neighbors, return_distance)
        return tuple(part[:, : self.n_neighbors].copy() for part in self.found)
