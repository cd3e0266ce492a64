"""The fused gradient of a linear model: each block of rows is read once, and stays in cache."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from numpy import ndarray

from fastcls._kernels.examples import Examples, Frame, addresses, stage
from fastcls._kernels.losses import Loss, differentiate
from fastcls._kernels.optimizer import Layer, Rule, descend
from fastcls._kernels.products import products
from fastcls._runtime.jit import jit


class Scratch(NamedTuple):
    staged: ndarray  # (rows of a block, features)
    scores: ndarray  # (classes, rows of a block)


@cache
def gradient_kernel(dtype: str) -> Callable[..., float]:
    multiply, multiply_rows = products(dtype)

    @jit
    def loss_and_gradient(
        loss: Loss, weights: ndarray, data: Examples, numbers: ndarray,
        frame: Frame, scratch: Scratch, gradient: ndarray,
    ) -> float:  # fmt: skip
        """The summed loss of the numbered rows. Its gradient, (classes, features), is written."""
        (staged, scores), size, result = scratch, len(scratch.staged), 0.0
        for start in range(0, len(numbers), size):
            block = numbers[start : start + size]
            ahead = addresses(data.rows, numbers[start + size : start + 2 * size])
            stage(data.rows, block, frame, staged)
            ahead = multiply_rows(weights, staged[: len(block)], scores, False, ahead)
            result += differentiate(loss, scores, data, block)
            multiply(scores, staged[: len(block)], gradient, start > 0, ahead)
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
