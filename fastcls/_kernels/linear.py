"""The fused gradient of a linear model: each block of rows is read once, and stays in cache."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from numpy import ndarray

from fastcls._kernels.examples import Examples, Frame, addresses, stage
from fastcls._kernels.losses import Loss, differentiate
from fastcls._kernels.optimizer import Layer, Rule, descend
from fastcls._kernels.products import Addresses, products
from fastcls._kernels.vectors import add_scaled_rows, dot_rows
from fastcls._runtime.jit import inline, jit


class Scratch(NamedTuple):
    staged: ndarray  # (rows of a block, features)
    scores: ndarray  # (classes, rows of a block)


@cache
def passes(dtype: str) -> tuple[Callable[..., Addresses], Callable[..., None]]:
    """Two classes may share one row of weights: the first class's score is then 0.

    One row is too few for a tile, and takes plain dot products.
    """
    multiply, multiply_rows = products(dtype)

    @inline
    def forward(weights: ndarray, rows: ndarray, scores: ndarray, ahead: Addresses) -> Addresses:
        """scores = weights @ rows.T."""
        if len(weights) > 1:
            return multiply_rows(weights, rows, scores, False, ahead)
        scores[0] = 0
        dot_rows(weights[0], rows, scores[1])
        return ahead

    @inline
    def backward(
        slopes: ndarray, rows: ndarray, gradient: ndarray, add: bool, ahead: Addresses
    ) -> None:
        """gradient = slopes @ rows, or `+=` if `add`."""
        if len(gradient) > 1:
            multiply(slopes, rows, gradient, add, ahead)
            return
        if not add:
            gradient[0] = 0
        add_scaled_rows(gradient[0], slopes[1], rows)

    return forward, backward


@cache
def gradient_kernel(dtype: str) -> Callable[..., float]:
    forward, backward = passes(dtype)

    @jit
    def loss_and_gradient(
        loss: Loss, weights: ndarray, data: Examples, numbers: ndarray,
        frame: Frame, scratch: Scratch, gradient: ndarray,
    ) -> float:  # fmt: skip
        """The summed loss of the numbered rows. Its gradient, shaped as the weights, is written."""
        (staged, scores), size, result = scratch, len(scratch.staged), 0.0
        for start in range(0, len(numbers), size):
            block = numbers[start : start + size]
            ahead = addresses(data.rows, numbers[start + size : start + 2 * size])
            stage(data.rows, block, frame, staged)
            ahead = forward(weights, staged[: len(block)], scores, ahead)
            result += differentiate(loss, scores, data, block)
            backward(scores, staged[: len(block)], gradient, start > 0, ahead)
        return result

    return loss_and_gradient


@cache
def descent_kernel(dtype: str) -> Callable[..., float]:
    loss_and_gradient = gradient_kernel(dtype)

    @jit
    def descend_batches(
        loss: Loss, layer: Layer, data: Examples, numbers: ndarray, frame: Frame,
        scratch: Scratch, rule: Rule, steps_before: int, batch_size: int,
    ) -> float:  # fmt: skip
        """Take a step for each batch of the numbered rows. Returns their summed loss."""
        result, weights = 0.0, layer.weights
        for step, start in enumerate(range(0, len(numbers), batch_size), steps_before + 1):
            batch = numbers[start : start + batch_size]
            result += loss_and_gradient(loss, weights, data, batch, frame, scratch, layer.gradient)
            descend(layer, rule, step, batch_size)
        return result

    return descend_batches
