"""Weights as `LinearObjective` holds them, but with each row padded to whole vectors."""

from numpy import ndarray

from fastcls._runtime.jit import inline
from fastcls._training.kernels.vectors import dot


@inline
def copy_coef(weights: ndarray, width: int, coef: ndarray) -> float:
    """Write the weights with 0 for each bias, which has no penalty. Returns their squares' sum."""
    for output in range(len(weights)):
        for j in range(width):
            coef[output, j] = weights[output, j]
    return dot(coef, coef)


@inline
def remove_shift(weights: ndarray) -> None:
    """No loss sees a shift of all classes alike, and the penalty is least without one."""
    if len(weights) > 1:
        for j in range(weights.shape[1]):
            total = 0.0
            for output in range(len(weights)):
                total += weights[output, j]
            for output in range(len(weights)):
                weights[output, j] -= total / len(weights)
