"""A path that tries a quick way first, and leaves whatever that cannot prove to another."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from numpy import ndarray

from fastcls._runtime.log import log
from fastcls._runtime.progress import Progress
from fastcls._training.fits import Fit, Goal, Path
from fastcls._training.full_batch.raw_weights import SCORE_ROUNDING, products, score_error
from fastcls._training.full_batch.small.method import Result
from fastcls._training.full_batch.stopping import falling, progress_note, proven_gap
from fastcls._training.losses import Loss
from fastcls._training.outputs import as_classes, as_outputs, without_shift


class Shortcut(ABC):
    """A subclass works on centred rows. It has no answer to huge columns, nor to reg = 0."""

    centre: ndarray
    sizes: ndarray  # of each feature's typical cell

    def __init__(self, loss: Loss, start: ndarray, long_way: Callable[[ndarray], Path]) -> None:
        self.loss = loss
        self.weights = start  # the last that were proven
        self.make_long_way = long_way
        self.long_way: Path | None = None

    @abstractmethod
    def attempt(self, goal: Goal, progress: Progress) -> Result | None:
        """None if there is no hope."""

    def fit(self, goal: Goal, progress: Progress) -> Fit:
        if self.long_way is None:
            with np.errstate(all="ignore"):  # what overflows proves nothing
                fit = self._proven_fit(goal, progress)
            if fit is not None:
                self.weights = fit.weights
                progress.advance(0, note=progress_note(fit.curve[-1], fit.gap))
                return fit
            self.long_way = self.make_long_way(self.weights)
        return self.long_way.fit(goal, progress)

    def centred_start(self) -> ndarray | None:
        """As `LinearObjective` holds weights. None stands for zeros."""
        if not np.count_nonzero(self.weights):
            return None
        weights = without_shift(as_outputs(self.weights))
        weights[:, -1] += products(weights, self.centre)
        return weights

    def _proven_fit(self, goal: Goal, progress: Progress) -> Fit | None:
        if goal.reg == 0:
            return None
        # What the rounding of a gradient could hide from the bound, for alphas that sum to 1.
        hidden = SCORE_ROUNDING**2 * float((self.sizes * self.sizes).sum()) / goal.reg
        result = self.attempt(goal, progress) if hidden < goal.tol else None
        if result is None:
            return None
        weights, curve, value, uncertainty, bound = result
        sensitivity = self.loss.sensitivity(value, len(self.weights))
        uncertainty += 2 * score_error(weights, self.sizes) * sensitivity + hidden * sensitivity**2
        gap = proven_gap(value + uncertainty, bound)
        log.debug("shortcut: gap %.1e on the raw features, after %d iterations", gap, len(curve))
        if not gap <= goal.tol:
            return None
        weights[:, -1] -= products(weights, self.centre)
        return Fit(as_classes(weights), falling(curve, value), gap, "")
