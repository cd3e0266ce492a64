"""Two classes share one output, as in scikit-learn: the second's score less the first's."""

import numpy as np
from numpy import ndarray

_HALVES = np.array([[-0.5], [0.5]])


def as_outputs(weights: ndarray) -> ndarray:
    """From weights that have a row for each class."""
    return weights[1:] - weights[:1] if len(weights) == 2 else weights


def as_classes(weights: ndarray) -> ndarray:
    """The inverse, in which each of two classes gets half."""
    return weights * _HALVES if len(weights) == 1 else weights


def without_shift(outputs: ndarray) -> ndarray:
    """No loss sees a shift of all classes alike, and the penalty is least without one."""
    return outputs if len(outputs) == 1 else outputs - outputs.mean(axis=0)
