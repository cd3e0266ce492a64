"""The linear models on Dask arrays: the same solver, on an objective that sums over the chunks."""

from collections.abc import Callable
from copy import copy, deepcopy
from typing import Any, Self

import dask
import numpy as np
from dask.delayed import delayed
from numpy import ndarray

from fastcls._runtime import blas
from fastcls._runtime.pool import thread_count
from fastcls._training.shard import Census, Shard
from fastcls.distributed._base import Distributed, Part, Parts
from fastcls.distributed._chunks import chunks, joined
from fastcls.distributed._tasks import at_home, combined, compute, task_threads
from fastcls.estimators import _linear
from fastcls.estimators._state import all_or_nothing


class _Examples:
    """A part with its class codes and final weights, on its worker."""

    def __init__(self, part: Part, classes: ndarray, class_weights: ndarray) -> None:
        self.rows, self.codes = part.rows, np.searchsorted(classes, part.labels)
        self.weights = part.weights * class_weights[self.codes]
        self.own_bytes = part.own_bytes

    def __sizeof__(self) -> int:
        return self.own_bytes


class _Sum:
    """A sum that the solver has asked for. Each worker gets one copy of its arguments."""

    def __init__(
        self, function: Callable[..., Any], args: tuple, n_jobs: int | None, codes: ndarray | None
    ) -> None:
        self.function, self.args, self.n_jobs, self.codes = function, args, n_jobs, codes

    def term(self, part: _Examples) -> Any:
        threads = task_threads(self.n_jobs)
        shard = Shard(part.rows, part.codes, part.weights, threads, skips_zeros=True)
        if self.codes is not None:
            shard = shard.recoded(self.codes)
        with blas.single_threaded():
            return self.function(shard, *self.args) if shard.census.n_rows else 0


class _Shards:
    def __init__(self, parts: Parts, census: Census, n_jobs: int | None) -> None:
        self.parts, self.census, self.n_jobs = parts, census, n_jobs
        self.threads = thread_count(n_jobs)
        self.codes: ndarray | None = None

    def recoded(self, codes: ndarray) -> "_Shards":
        shards = copy(self)
        shards.codes = codes
        return shards

    def total(self, function: Callable[..., Any], *args: Any) -> Any:
        wanted = delayed(_Sum(function, args, self.n_jobs, self.codes))
        (result,) = compute(combined(sum, at_home(self.parts.values, wanted.term)))
        return np.require(result, requirements="W")


class _Linear(Distributed, _linear.FixedReg):
    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Minimise the weighted mean loss plus reg × ΣW². The rows stay on their workers."""
        if self.solver == "sgd":
            raise ValueError('solver="sgd" takes one step after another: on Dask, use "auto".')
        parts, tally = self._training_parts(X, y, sample_weight)
        class_weights = self._class_weights(tally.weights)
        self._check_classes(class_weights * tally.weights)
        weight, n_rows = class_weights @ tally.weights, int(tally.counts[class_weights > 0].sum())
        class_weights = class_weights * (n_rows / weight)  # so that the rows' weights have mean 1
        parts = parts.converted(_Examples, self.classes_, class_weights)
        census = Census(n_rows, self.n_features_in_, float(n_rows), tally.dtype, tally.row_cells)
        return self._fit_shards(_Shards(parts, census, self.n_jobs), self._reg(weight))

    def _from_scores(self, X: Any, finish: Callable[..., ndarray]) -> Any:
        if not dask.is_dask_collection(X):
            return super()._from_scores(X, finish)
        rows, model = self._chunked_queries(X), delayed(deepcopy(self))  # a later fit changes self
        task = delayed(_finish_chunk)
        pieces = ((x, task(model, finish, x.rows())) for x in chunks(rows))
        return joined(pieces, finish(np.zeros((1, len(self.classes_)))))


def _finish_chunk(model: _Linear, finish: Callable[..., ndarray], rows: ndarray) -> ndarray:
    with blas.single_threaded():
        return model._finish_rows(rows, finish)


class LinearSVMClassifier(_Linear, _linear.LinearSVMClassifier):
    """`fastcls.LinearSVMClassifier` on Dask arrays. Once fitted, it needs no cluster.

    `n_jobs` is the threads of one task: 1 by default, and at most those of its worker.
    """


class SoftmaxClassifier(_Linear, _linear.SoftmaxClassifier):
    """`fastcls.SoftmaxClassifier` on Dask arrays. Once fitted, it needs no cluster.

    `n_jobs` is the threads of one task: 1 by default, and at most those of its worker.
    """
