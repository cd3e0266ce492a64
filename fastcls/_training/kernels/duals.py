"""The SVM's dual variables: a slope from 0 to 1 for each pair of a row and a wrong class.

At the optimum a pair's slope is 1 if its margin is positive and 0 if it is negative. A pair that
keeps that rule with room to spare is settled. The others are active, and only they need work.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from numpy import ndarray

from fastcls._runtime.jit import inline, jit
from fastcls._training.kernels.examples import Examples, Standardizer, addresses, stage
from fastcls._training.kernels.gradient import Scratch, passes


class Duals(NamedTuple):
    slopes: ndarray  # (rows, classes); 0 for a row's own class
    active: ndarray  # (rows, classes): each row's active classes come first
    n_active: ndarray  # for each row


@inline
def is_settled(slope: float, margin: float, room: float) -> bool:
    return ((slope == 0) & (margin < -room)) | ((slope == 1) & (margin > room))


@jit
def review_scores(
    duals: Duals, delta: float, room: float, data: Examples, scores: ndarray, row_ids: ndarray
) -> tuple[float, float]:
    """Find the active pairs of the given rows, and replace their scores by weight × slope.

    Returns the weighted sums of the hinge losses and of the slopes.
    """
    losses = slopes = 0.0
    for i, row in enumerate(row_ids):
        label = data.labels[row]
        weight = data.weights[row]
        own = scores[label, i]
        n_active = 0
        row_loss = 0.0
        row_slope = 0.0
        for wrong in range(len(scores)):
            if wrong != label:
                margin = scores[wrong, i] - own + delta
                slope = duals.slopes[row, wrong]
                row_loss += max(margin, 0.0)
                row_slope += slope
                scores[wrong, i] = weight * slope
                # The write stands outside the `if`, which then compiles to no branch.
                duals.active[row, n_active] = wrong
                if not is_settled(slope, margin, room):
                    n_active += 1
        scores[label, i] = -weight * row_slope
        duals.n_active[row] = n_active
        losses += weight * row_loss
        slopes += weight * row_slope
    return losses, slopes


@cache
def review_kernel(dtype: str, form: str) -> Callable[..., tuple[float, float]]:
    forward, backward = passes(dtype, form)

    @jit
    def review(
        duals: Duals,
        delta: float,
        room: float,
        weights: ndarray,
        data: Examples,
        row_ids: ndarray,
        standardizer: Standardizer,
        scratch: Scratch,
        gradient: ndarray,
    ) -> tuple[float, float]:
        """`review_scores` on dense rows. The gradient that the slopes give is written."""
        staged, scores, _ = scratch
        size = len(staged)
        losses = 0.0
        slopes = 0.0
        for start in range(0, len(row_ids), size):
            block = row_ids[start : start + size]
            ahead = addresses(data.rows, row_ids[start + size : start + 2 * size])
            stage(data.rows, block, standardizer, staged)
            ahead = forward(weights, staged[: len(block)], scratch, ahead)
            block_losses, block_slopes = review_scores(duals, delta, room, data, scores, block)
            losses += block_losses
            slopes += block_slopes
            backward(scratch, staged[: len(block)], gradient, start > 0, ahead)
        return losses, slopes

    return review
