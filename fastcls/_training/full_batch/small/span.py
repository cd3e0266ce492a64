"""Fits fewer rows than features in the rows' span, where the optimum lies.

A fit sees the rows Z only through their products Z Zᵀ. So the rows of its Cholesky factor L serve
as well, and they are shorter. Their weights w stand for W = Zᵀ L⁻ᵀ w.

The diagonal of Z Zᵀ is first raised by more than rounding could take. That is like giving each row
a tiny feature of its own, which can only lower the optimum: a bound for L also holds for Z.
"""

from collections.abc import Callable

import numpy as np
from numpy import ndarray
from scipy.linalg import lapack

from fastcls._runtime.log import log
from fastcls._runtime.progress import Progress
from fastcls._training.fits import Goal, Path
from fastcls._training.full_batch.small.method import Result
from fastcls._training.full_batch.small.problem import held_rows
from fastcls._training.full_batch.small.shortcut import Shortcut
from fastcls._training.losses import Loss
from fastcls._training.outputs import as_classes, as_outputs
from fastcls._training.shard import Shard

_EPSILON = float(np.finfo(np.float64).eps)
_MOST_BLUR = 1e-3  # of a score by its row's own feature, which is up to raise × share / reg
_LONGEST_ROW = 100  # squared, over the median. A wild cell would spread to all of L's columns
_TINY = 1e-200  # the least square of a row, far enough from underflow that its sum is accurate


class SpanPath(Shortcut):
    def __init__(
        self,
        path_for: Callable[[Shard, ndarray], Path],
        shard: Shard,
        loss: Loss,
        has_bias: bool,
        start: ndarray,
        long_way: Callable[[ndarray], Path],
    ) -> None:
        """`path_for` makes the path of the shorter rows, from a start."""
        super().__init__(loss, start, long_way)
        self.path_for = path_for
        self.shard = shard
        rows, self.labels, shares = held_rows(shard, shard.row_ids)
        self.centre = shares @ rows if has_bias else np.zeros(shard.width)
        self.rows = rows - self.centre
        self.sizes = abs(self.centre) + shares @ abs(self.rows)
        self.products = self.rows @ self.rows.T
        n_rows, width = rows.shape
        self.raises = n_rows * (n_rows + width) * _EPSILON * self.products.diagonal() + _TINY
        self.short_path: Path | None = None

    def attempt(self, goal: Goal, progress: Progress) -> Result | None:
        raises = np.sort(self.raises)
        is_blurred = not raises[-1] < _MOST_BLUR * goal.reg * len(raises)
        if is_blurred or raises[-1] > _LONGEST_ROW * raises[len(raises) // 2]:
            return None
        log.debug("shortcut: %d × %d, in the span of the rows", *self.rows.shape)
        self.short_path = self.short_path or self._shortened()
        fit = self.short_path.fit(goal, progress)
        short = as_outputs(fit.weights)
        short_coef = short[:, :-1]
        coef = lapack.dtrtrs(self.factor, short_coef.T, lower=True, trans=1)[0].T @ self.rows

        # The long rows' objective is that of the short ones, but for these two differences.
        score_error = float(abs(self.rows @ coef.T - self.factor @ short_coef.T).max())
        more_squares = float(np.vdot(coef, coef) - np.vdot(short_coef, short_coef))
        value = fit.curve[-1]
        uncertainty = 2 * score_error * self.loss.sensitivity(value, len(self.weights))
        uncertainty += goal.reg * max(more_squares, 0)
        weights = np.concatenate([coef, short[:, -1:]], axis=1)
        return Result(weights, fit.curve, value, uncertainty, value * (1 - fit.gap))

    def _shortened(self) -> Path:
        self.products.flat[:: len(self.rows) + 1] += self.raises
        self.factor, failure = lapack.dpotrf(self.products, lower=True)
        assert not failure  # which the raises rule out
        start = np.zeros((len(self.weights), len(self.rows) + 1))
        long = self.centred_start()
        if long is not None:
            coef = lapack.dtrtrs(self.factor, self.rows @ long[:, :-1].T, lower=True)[0].T
            start = as_classes(np.hstack([coef, long[:, -1:]]))
        weights = self.shard.data.weights[self.shard.row_ids]
        return self.path_for(Shard(self.factor, self.labels, weights, self.shard.threads), start)
