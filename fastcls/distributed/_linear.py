"""The linear models on Dask arrays: the same solver, on an objective that sums over the chunks."""

from collections.abc import Callable
from copy import copy, deepcopy
from functools import partial
from typing import Any, Self

import dask
import numpy as np
from dask.delayed import delayed
from numpy import ndarray

from fastcls._runtime import blas
from fastcls._runtime.pool import thread_count
from fastcls._training.basis import Basis
from fastcls._training.prediction import Answer
from fastcls._training.shard import Shard, Summary
from fastcls.distributed._base import Distributed, Part, Parts
from fastcls.distributed._chunks import chunks, joined
from fastcls.distributed._tasks import at_home, combined, compute, task_threads
from fastcls.estimators import _linear
from fastcls.estimators._linear_base import Linear
from fastcls.estimators._state import all_or_nothing


class _Examples:
    """A part with its class codes and final weights, on its worker."""

    def __init__(self, part: Part, classes: ndarray, class_weights: ndarray) -> None:
        self.rows = part.rows
        self.codes = np.searchsorted(classes, part.labels)
        self.weights = part.weights * class_weights[self.codes]
        self.own_bytes = part.own_bytes

    def __sizeof__(self) -> int:
        return self.own_bytes


def _rebased(part: _Examples, basis: Basis) -> _Examples:
    new = copy(part)
    new.rows = basis.rows(part.rows)
    new.own_bytes = new.rows.nbytes
    return new


class _Sum:
    """A sum that the solver has asked for. Each worker gets one copy of its arguments."""

    def __init__(
        self, function: Callable[..., Any], args: tuple, n_jobs: int | None, codes: ndarray | None
    ) -> None:
        self.function = function
        self.args = args
        self.n_jobs = n_jobs
        self.codes = codes

    def term(self, part: _Examples) -> Any:
        threads = task_threads(self.n_jobs)
        shard = Shard(part.rows, part.codes, part.weights, threads, skips_zeros=True)
        if self.codes is not None:
            shard = shard.recoded(self.codes)
        with blas.single_threaded():
            return self.function(shard, *self.args) if shard.summary.n_rows else 0


class _Shards:
    def __init__(self, parts: Parts, summary: Summary, n_jobs: int | None) -> None:
        self.parts = parts
        self.summary = summary
        self.n_jobs = n_jobs
        self.threads = thread_count(n_jobs)
        self.codes: ndarray | None = None

    def recoded(self, codes: ndarray) -> "_Shards":
        shards = copy(self)
        shards.codes = codes
        return shards

    def rebased(self, basis: Basis) -> "_Shards":
        shards = copy(self)
        shards.parts = self.parts.converted(partial(_rebased, basis=basis))
        shards.summary = self.summary._replace(dtype=np.dtype(np.float64))
        return shards

    def total(self, function: Callable[..., Any], *args: Any) -> Any:
        wanted = delayed(_Sum(function, args, self.n_jobs, self.codes))
        (result,) = compute(combined(sum, at_home(self.parts.values, wanted.term)))
        return np.require(result, requirements="W")


class _Linear(Distributed, Linear):
    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Minimise the weighted mean loss plus reg × ΣW². The rows stay on their workers.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training rows. Images of shape (n_samples, H, W) or (n_samples, H, W, C) count as
            rows.
        y : array-like of shape (n_samples,)
            Their labels.
        sample_weight : array-like of shape (n_samples,), optional
            Multiplies each row's loss. None may be negative.

        Returns
        -------
        self
            The fitted estimator.
        """
        if self.solver == "sgd":
            raise ValueError('solver="sgd" takes one step after another: on Dask, use "auto".')
        parts, tally = self._training_parts(X, y, sample_weight)
        class_weights = self._class_weights(tally.weights)
        self._check_classes(class_weights * tally.weights)
        weight = class_weights @ tally.weights
        n_rows = int(tally.counts[class_weights > 0].sum())
        class_weights = class_weights * (n_rows / weight)  # so that the rows' weights have mean 1
        parts = parts.converted(_Examples, self.classes_, class_weights)
        summary = Summary(n_rows, self.n_features_in_, float(n_rows), tally.dtype, tally.row_cells)
        return self._fit_shards(_Shards(parts, summary, self.n_jobs), self._reg(weight))

    def _answer(self, X: Any, answer: Answer) -> Any:
        if not dask.is_dask_collection(X):
            return super()._answer(X, answer)
        rows = self._chunked_queries(X)
        model = delayed(deepcopy(self))  # a later fit changes self
        task = delayed(_answer_chunk)
        pieces = ((x, task(model, answer, x.rows())) for x in chunks(rows))
        return joined(pieces, self._answer_rows(np.zeros((1, self.n_features_in_)), answer, 1))


def _answer_chunk(model: _Linear, answer: Answer, rows: ndarray) -> ndarray:
    return model._answer_rows(rows, answer, task_threads(model.n_jobs))


class LinearSVMClassifier(_Linear, _linear.LinearSVMClassifier):
    """`fastcls.LinearSVMClassifier` on Dask arrays.

    Once fitted, it needs no cluster. It refuses `solver="sgd"`.

    Parameters
    ----------
    reg : float, default 0.0001
        The penalty's factor.
    C : float or None, default None
        Sets reg as in `SoftmaxClassifier`, so that two classes get the fit of scikit-learn's
        `SVC(kernel="linear")`. `reg` must then be left at its default.
    delta : float, default 1.0
        By how much the right class's score should exceed each other's.
    fit_intercept : bool, default True
        Whether to learn a bias, which is never penalised.
    solver : {"auto", "sgd"}, default "auto"
        "auto" chooses among full-batch methods, which need no scaling of the features.
    max_iter : int, default 1000
        Iterations or, for "sgd", epochs.
    tol : float, default 0.001
        "auto" ends once the optimality gap is within it, and "sgd" once relative gains stay below
        it.
    class_weight : dict, "balanced" or None, default None
        By label, where 1 and "1" name the same class unless both exist. It multiplies the sample
        weights or, in kNN, the votes. "balanced" gives every class the same total. A class of
        weight 0 counts as if each of its rows had the sample weight 0.
    warm_start : bool, default False
        Begin at the last fit's weights.
    learning_rate : float or "auto", default "auto"
        For "sgd". A number gives plain SGD on the raw features. "auto" adds momentum, and
        standardises.
    learning_rate_schedule : {"adaptive", "constant"}, default "adaptive"
        "adaptive" halves the rate whenever progress pauses. "constant" never does.
    batch_size : int, default 200
        The rows in a minibatch.
    random_state : int, RandomState or None, default None
        Seeds the order of the minibatches, and the net's first weights and held-out rows.
    n_jobs : int or None, default None
        Threads. None is every core that the affinity and a container's quota allow, at most
        `NUMBA_NUM_THREADS` or, if that is unset, `OMP_NUM_THREADS`. −1 is all such cores, and −2
        all but one. On Dask it is the threads of one task: 1 by default, and at most those of its
        worker.
    verbose : bool, default False
        Show a progress bar on standard error.

    Attributes
    ----------
    coef_ : ndarray of shape (n_classes, n_features) or (1, n_features)
        The weights of the raw features. Two classes have one row, w₁ − w₀, which speaks for the
        second.
    intercept_ : ndarray of shape (n_classes,) or (1,)
        The biases, likewise.
    optimality_gap_ : float
        A proven upper bound on (objective − optimum) / objective. It holds for `coef_` and
        `intercept_` as they are, and is within `tol` unless the fit warned. It is `inf` with reg =
        0 or "sgd".
    n_iter_ : int
        The solver's steps, whose cost depends on its method.
    loss_curve_ : list of float
        After each step, the objective of the best weights so far. For "sgd", each epoch's.
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    n_features_in_ : int
        The values in a row.
    feature_names_in_ : ndarray of shape (n_features,)
        Only after a fit to a DataFrame.

    Examples
    --------
    >>> import dask.array as da
    >>> from fastcls.distributed import LinearSVMClassifier
    >>> X = da.arange(-50.0, 50.0, chunks=25)[:, None]
    >>> model = LinearSVMClassifier().fit(X, X[:, 0] > 0)
    >>> model.predict([[-30], [30]]).tolist()
    [False, True]
    """


class SoftmaxClassifier(_Linear, _linear.SoftmaxClassifier):
    """`fastcls.SoftmaxClassifier` on Dask arrays.

    Once fitted, it needs no cluster. It refuses `solver="sgd"`.

    Parameters
    ----------
    reg : float or None, default None
        The penalty's factor. None takes it from `C`.
    C : float or None, default None
        As in scikit-learn. It sets reg to 1 / (2 × C × the sum of the weights) or, with two
        classes, to twice that. None is 1. Giving both is an error.
    fit_intercept : bool, default True
        Whether to learn a bias, which is never penalised.
    solver : {"auto", "sgd"}, default "auto"
        "auto" chooses among full-batch methods, which need no scaling of the features.
    max_iter : int, default 1000
        Iterations or, for "sgd", epochs.
    tol : float, default 0.001
        "auto" ends once the optimality gap is within it, and "sgd" once relative gains stay below
        it.
    class_weight : dict, "balanced" or None, default None
        By label, where 1 and "1" name the same class unless both exist. It multiplies the sample
        weights or, in kNN, the votes. "balanced" gives every class the same total. A class of
        weight 0 counts as if each of its rows had the sample weight 0.
    warm_start : bool, default False
        Begin at the last fit's weights.
    learning_rate : float or "auto", default "auto"
        For "sgd". A number gives plain SGD on the raw features. "auto" adds momentum, and
        standardises.
    learning_rate_schedule : {"adaptive", "constant"}, default "adaptive"
        "adaptive" halves the rate whenever progress pauses. "constant" never does.
    batch_size : int, default 200
        The rows in a minibatch.
    random_state : int, RandomState or None, default None
        Seeds the order of the minibatches, and the net's first weights and held-out rows.
    n_jobs : int or None, default None
        Threads. None is every core that the affinity and a container's quota allow, at most
        `NUMBA_NUM_THREADS` or, if that is unset, `OMP_NUM_THREADS`. −1 is all such cores, and −2
        all but one. On Dask it is the threads of one task: 1 by default, and at most those of its
        worker.
    verbose : bool, default False
        Show a progress bar on standard error.

    Attributes
    ----------
    coef_ : ndarray of shape (n_classes, n_features) or (1, n_features)
        The weights of the raw features. Two classes have one row, w₁ − w₀, which speaks for the
        second.
    intercept_ : ndarray of shape (n_classes,) or (1,)
        The biases, likewise.
    optimality_gap_ : float
        A proven upper bound on (objective − optimum) / objective. It holds for `coef_` and
        `intercept_` as they are, and is within `tol` unless the fit warned. It is `inf` with reg =
        0 or "sgd".
    n_iter_ : int
        The solver's steps, whose cost depends on its method.
    loss_curve_ : list of float
        After each step, the objective of the best weights so far. For "sgd", each epoch's.
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    n_features_in_ : int
        The values in a row.
    feature_names_in_ : ndarray of shape (n_features,)
        Only after a fit to a DataFrame.

    Examples
    --------
    >>> import dask.array as da
    >>> from fastcls.distributed import SoftmaxClassifier
    >>> X = da.arange(-50.0, 50.0, chunks=25)[:, None]
    >>> model = SoftmaxClassifier().fit(X, X[:, 0] > 0)
    >>> model.predict([[-30], [30]]).tolist()
    [False, True]
    """
