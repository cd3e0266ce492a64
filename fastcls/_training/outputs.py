"""Two classes share one output, as in scikit-learn: the second's score less the first's."""

import numpy as np
from numpy import ndarray


def as_outputs(weights: ndarray) -> ndarray:
    """From weights that have a row for each class."""
    return weights[1:] - weights[:1] if len(weights) == 2 else weights


def as_classes(weights: ndarray) -> ndarray:
    """The inverse, in which each of two classes gets half."""
    return np.vstack([-weights, weights]) / 2 if len(weights) == 1 else weights
