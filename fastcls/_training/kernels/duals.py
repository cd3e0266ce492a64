"""The SVM's dual variables: an alpha from 0 to 1 for each pair of a row and a wrong class.

A pair's margin is the wrong class's score, less the right one's, plus delta: positive is violated.
At the optimum a pair's alpha is 1 if its margin is positive and 0 if it is negative. A pair that
keeps that rule by more than a threshold is settled, and is dropped: LIBLINEAR calls that shrinking.
The others are active, and only they need work.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from numpy import ndarray

from fastcls._runtime.jit import inline, jit
from fastcls._training.kernels.examples import Examples, Standardizer, addresses, stage
from fastcls._training.kernels.gradient import Scratch, passes


class Duals(NamedTuple):
    alphas: ndarray  # (rows, classes); 0 for a row's own class
    active: ndarray  # (rows, classes): each row's active classes come first
    n_active: ndarray  # for each row


@inline
def is_settled(alpha: float, margin: float, threshold: float) -> bool:
    return ((alpha == 0) & (margin < -threshold)) | ((alpha == 1) & (margin > threshold))


@jit
def full_pass_scores(
    duals: Duals, delta: float, threshold: float, data: Examples, scores: ndarray, row_ids: ndarray
) -> tuple[float, float]:
    """Find the active pairs of the given rows, and replace their scores by weight × alpha.

    Returns the weighted sums of the hinge losses and of the alphas.
    """
    losses = alphas = 0.0
    for i, row in enumerate(row_ids):
        label = data.labels[row]
        weight = data.weights[row]
        own = scores[label, i]
        n_active = 0
        row_loss = 0.0
        row_alpha = 0.0
        for wrong in range(len(scores)):
            if wrong != label:
                margin = scores[wrong, i] - own + delta
                alpha = duals.alphas[row, wrong]
                row_loss += max(margin, 0.0)
                row_alpha += alpha
                scores[wrong, i] = weight * alpha
                # The write stands outside the `if`, which then compiles to no branch.
                duals.active[row, n_active] = wrong
                if not is_settled(alpha, margin, threshold):
                    n_active += 1
        scores[label, i] = -weight * row_alpha
        duals.n_active[row] = n_active
        losses += weight * row_loss
        alphas += weight * row_alpha
    return losses, alphas


@cache
def full_pass_kernel(dtype: str, form: str) -> Callable[..., tuple[float, float]]:
    forward, backward = passes(dtype, form)

    @jit
    def full_pass(
        duals: Duals,
        delta: float,
        threshold: float,
        weights: ndarray,
        data: Examples,
        row_ids: ndarray,
        standardizer: Standardizer,
        scratch: Scratch,
        gradient: ndarray,
    ) -> tuple[float, float]:
        """`full_pass_scores` on dense rows. The gradient that the alphas give is written."""
        staged, scores, _ = scratch
        size = len(staged)
        losses = 0.0
        alphas = 0.0
        for start in range(0, len(row_ids), size):
            block = row_ids[start : start + size]
            ahead = addresses(data.rows, row_ids[start + size : start + 2 * size])
            stage(data.rows, block, standardizer, staged)
            ahead = forward(weights, staged[: len(block)], scratch, ahead)
            block_losses, block_alphas = full_pass_scores(
                duals, delta, threshold, data, scores, block
            )
            losses += block_losses
            alphas += block_alphas
            backward(scratch, staged[: len(block)], gradient, start > 0, ahead)
        return losses, alphas

    return full_pass
