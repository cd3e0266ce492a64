"""The loss of a row and its derivative by the scores, for a vector of rows at a time.

Scores are (classes, rows). A loss sees the right class's score as `own`, and −∞ in its place. It
overwrites each wrong class's score with the derivative, and returns the losses and the derivatives'
sum: both losses ignore a shift of all scores, so the right class's derivative is minus that sum.
"""

import math
from typing import Any, NamedTuple

from numpy import ndarray

from fastcls._runtime.jit import inline, jit, part
from fastcls._simd.cpu import LANES
from fastcls._simd.memory import load, stack_array, store
from fastcls._simd.vector import lane, where, zeros
from fastcls._training.kernels.examples import Examples


class LossParameters(NamedTuple):
    """A `Loss` as a kernel takes it. One compiled kernel serves both."""

    is_hinge: bool  # or else softmax
    delta: float = 1.0
    smoothing: float = 0.0  # the width over which the hinge's derivative rises from 0 to 1


SOFTMAX = LossParameters(is_hinge=False, delta=0.0)


@inline
def margin_ceiling(loss: LossParameters, total: float, largest: float) -> float:
    """A κ such that Σ factor × margin ≤ κ × loss, from the sum and the largest of a row's factors.

    The hinge is at least the sum of the margins. Softmax is at least each, but not their sum.
    """
    return largest if loss.is_hinge else total


@inline
def _hinge(scores: ndarray, at: int, own: Any, weight: Any, loss: LossParameters) -> Any:
    losses = alphas = zeros(LANES, scores.dtype)
    steepness = 1 / loss.smoothing if loss.smoothing else 0.0
    for row in scores:
        margin = max(0.0, load(row, at, LANES, scores.dtype) - own + loss.delta)
        alpha = where(margin <= loss.smoothing, margin * steepness, 1.0)
        losses += alpha * (margin - alpha * (loss.smoothing / 2))
        alphas += alpha
        store(row, at, weight * alpha)
    return losses, weight * alphas


@inline
def _softmax(scores: ndarray, at: int, own: Any, weight: Any) -> Any:
    top = own
    wrong = zeros(LANES, scores.dtype)
    for row in scores:
        top = max(top, load(row, at, LANES, scores.dtype))
    for row in scores:
        odds = math.exp(load(row, at, LANES, scores.dtype) - top)
        wrong += odds
        store(row, at, odds)
    right = math.exp(own - top)
    share = weight / (right + wrong)
    for row in scores:
        store(row, at, share * load(row, at, LANES, scores.dtype))
    return math.log1p(right - 1 + wrong) + (top - own), share * wrong  # accurate for a tiny loss


@part
def differentiate(loss: LossParameters, scores: ndarray, data: Examples, row_ids: ndarray) -> float:
    """Replace the scores of the given rows by weight × derivative. Returns Σ weight × loss."""
    owns = stack_array(LANES, scores.dtype)
    weights = stack_array(LANES, scores.dtype)
    result = 0.0
    for at in range(0, len(row_ids), LANES):
        some = row_ids[at : at + LANES]
        for i in range(LANES):
            owns[i] = weights[i] = 0
        for i, row_id in enumerate(some):
            owns[i] = scores[data.labels[row_id], at + i]
            weights[i] = data.weights[row_id]
            scores[data.labels[row_id], at + i] = -math.inf
        own = load(owns, 0, LANES, scores.dtype)
        weight = load(weights, 0, LANES, scores.dtype)
        if loss.is_hinge:
            losses, sums = _hinge(scores, at, own, weight, loss)
        else:
            losses, sums = _softmax(scores, at, own, weight)
        for i, row_id in enumerate(some):
            scores[data.labels[row_id], at + i] = -lane(sums, i)
            result += data.weights[row_id] * lane(losses, i)
    return result


@jit
def differentiate_block(
    loss: LossParameters, data: Examples, scores: ndarray, row_ids: ndarray
) -> float:
    """The same, for Python to call."""
    return differentiate(loss, scores, data, row_ids)
