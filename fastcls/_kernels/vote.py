"""The neighbours' vote."""

from numpy import ndarray

from fastcls._runtime.jit import jit


@jit
def add_votes(labels: ndarray, weights: ndarray, totals: ndarray) -> None:
    for i in range(labels.shape[0]):
        for j in range(labels.shape[1]):
            totals[i, labels[i, j]] += weights[i, j]
