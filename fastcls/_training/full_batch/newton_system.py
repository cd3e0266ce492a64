"""Solves (the loss's Hessian + the penalty's)·step = side.

The loss's Hessian is by v_c = w_c − w₀. The weights of least penalty with those differences sum to
0 over the classes, and their penalty is reg·(Σ|v_c|² − |Σ v_c|² / C).
"""

import numpy as np
from numpy import ndarray
from scipy.linalg import lapack

from fastcls._training.full_batch.objective import LinearObjective
from fastcls._training.kernels.cholesky import ROUNDING

MOST_WEIGHTS = 3000  # the matrix then takes 72 MB, and Ctrl-C waits half a second for its factor
_NUDGE_GROWTH = 100  # after each failure to factor, so that there are few


def can_factor(objective: LinearObjective) -> bool:
    return (objective.n_classes - 1) * objective.shape[1] <= MOST_WEIGHTS


class NewtonSystem:
    def __init__(self, hessian: ndarray, reg: float, damping: ndarray | None = None) -> None:
        """`damping` is a further ridge for each column. The Hessian is overwritten."""
        n_free, size = hessian.shape[:2]
        coupling = np.eye(n_free) - 1 / (n_free + 1)
        features = np.arange(size - 1)
        hessian[:, features, :, features] += 2 * reg * coupling
        if damping is not None:
            columns = np.arange(size)
            hessian[:, columns, :, columns] += damping[:, None, None] * coupling
        self.factor = cholesky(hessian.reshape(n_free * size, -1), ROUNDING)

    def condition(self) -> float:
        """About the matrix's condition number, once its diagonal is scaled to 1."""
        lower = np.tril(self.factor)
        lower /= np.linalg.norm(lower, axis=1, keepdims=True)
        reciprocal, _ = lapack.dpocon(lower, 1.0, uplo="L")
        return 1 / reciprocal if reciprocal > 0 else np.inf

    def solve(self, side: ndarray) -> ndarray:
        """Both have the shape of the weights."""
        if len(side) == 1:
            return solve_factored(self.factor, side[0])[None]
        step = np.zeros(side.shape)
        step[1:] = solve_factored(self.factor, side[1:].ravel()).reshape(len(side) - 1, -1)
        return step - step.sum(axis=0) / len(step)


def cholesky(matrix: ndarray, rounding: float) -> ndarray:
    """The factor, with the diagonal raised by what rounding may have taken from it."""
    diagonal = matrix.diagonal().copy()
    diagonal[~(diagonal > 0)] = 1  # a weight that nothing depends on
    while rounding < _NUDGE_GROWTH:
        np.fill_diagonal(matrix, diagonal * (1 + rounding))
        factor, failure = lapack.dpotrf(matrix.T, lower=True, clean=False)
        if not failure:
            return factor
        rounding *= _NUDGE_GROWTH
    return np.diag(np.sqrt(diagonal))


def solve_factored(factor: ndarray, sides: ndarray) -> ndarray:
    return lapack.dpotrs(factor, sides, lower=True)[0]
