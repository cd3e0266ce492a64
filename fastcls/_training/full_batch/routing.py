"""The way in for solver="auto": chooses a path from the shape of the training set.

    classes without rows are set aside  →  the rows' span  →  a compiled loop  →  `GeneralPath`

Each step is taken only where it applies, and the middle two hand on what they cannot prove.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._runtime.progress import Progress
from fastcls._training.fits import Fit, Goal, OnOneBlasThread, Path
from fastcls._training.full_batch import costs
from fastcls._training.full_batch.path import GeneralPath
from fastcls._training.full_batch.small.path import SmallPath
from fastcls._training.full_batch.small.span import SpanPath
from fastcls._training.full_batch.solver import Solver
from fastcls._training.losses import Loss
from fastcls._training.shard import Shard, Shards, Summary

_LEAST_SHARE = 1e-100  # of the weight. A class with less is absent, as its odds would underflow
_ABSENT_SCORE = -100  # of such a class, in margins. Its best bias would be −∞
_WEIGHT_ARRAYS = 20  # float64 arrays of the weights' size, at the peak of a fit

# The general solvers take some tens of passes, which threads can share. A shortcut must cost less.
_MOST_SMALL_PASSES = 80
_MOST_SMALL_WORK = 2**28  # some 12 ms
_MOST_SPAN_PASSES = 15  # for the rows' products, which still leave a fit to do
_LEAST_SHORTENING = 4  # that pays for a general solver, which loses the features' own scales
_MOST_SPAN_VALUES = 2**22  # of the rows, which are copied: 32 MB


def working_bytes(n_classes: int, width: int) -> int:
    """About the most that a fit holds for its weights."""
    return 8 * _WEIGHT_ARRAYS * n_classes * (width + 1)


def full_batch_path(
    kind: type[Solver], shards: Shards, loss: Loss, has_bias: bool, start: ndarray
) -> Path:
    """`start` has a row for each class."""
    router = _Router(kind, loss, has_bias)
    if not has_bias:  # a class with no rows then still has a best place
        return router.path(shards, start)
    is_present = shards.total(_class_weights, len(start)) > _LEAST_SHARE * shards.summary.weight
    if np.count_nonzero(is_present) == len(start):
        return router.path(shards, start)
    return _PresentClasses(router, shards, is_present, start)


def _class_weights(shard: Shard, n_classes: int) -> ndarray:
    return np.bincount(shard.data.labels, shard.data.weights, n_classes)


class _Router(NamedTuple):
    kind: type[Solver]
    loss: Loss
    has_bias: bool

    def path(self, shards: Shards, start: ndarray) -> Path:
        if isinstance(shards, Shard) and self._suits_the_span(shards.summary, len(start)):
            long_way = partial(self.path_by_features, shards)
            problem = shards, self.loss, self.has_bias, start
            return OnOneBlasThread(SpanPath, self.path_by_features, *problem, long_way)
        return self.path_by_features(shards, start)

    def path_by_features(self, shards: Shards, start: ndarray) -> Path:
        general = partial(OnOneBlasThread, GeneralPath, self.kind, shards, self.loss, self.has_bias)
        if isinstance(shards, Shard) and self._is_small(shards.summary, len(start)):
            method = self.kind.small_method
            return SmallPath(method, shards, self.loss, self.has_bias, start, general)
        return general(start)

    def _suits_the_span(self, summary: Summary, n_classes: int) -> bool:
        n_rows, width = summary.n_rows, summary.width
        if n_rows >= width or n_rows * width > _MOST_SPAN_VALUES:
            return False
        if costs.span(n_rows, width) > _MOST_SPAN_PASSES * costs.any_pass(summary, n_classes):
            return False
        short = summary._replace(width=n_rows, row_cells=0)
        return width >= _LEAST_SHORTENING * n_rows or self._is_small(short, n_classes)

    def _is_small(self, summary: Summary, n_classes: int) -> bool:
        most = min(_MOST_SMALL_WORK, _MOST_SMALL_PASSES * costs.any_pass(summary, n_classes))
        return self.kind.small_method.work(summary.n_rows, summary.width + 1, n_classes) <= most


class _PresentClasses:
    """Fits the classes that have rows. If there is just one, a bias alone takes the loss to 0."""

    def __init__(
        self, router: _Router, shards: Shards, is_present: ndarray, start: ndarray
    ) -> None:
        self.is_present = is_present
        self.blank = np.zeros_like(start)
        self.blank[~is_present, -1] = _ABSENT_SCORE * router.loss.unit
        self.path = None
        if np.count_nonzero(is_present) > 1:
            codes = np.maximum(np.cumsum(is_present) - 1, 0)
            self.path = router.path(shards.recoded(codes), start[is_present])

    def fit(self, goal: Goal, progress: Progress) -> Fit:
        if self.path is None:
            return Fit(self.blank, [0.0], 0.0, "")
        fit = self.path.fit(goal, progress)
        weights = self.blank.copy()
        weights[self.is_present] = fit.weights
        return fit._replace(weights=weights)
