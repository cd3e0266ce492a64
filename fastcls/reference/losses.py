"""The three losses and their gradients. docs/gradients.md derives them."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

from fastcls.reference.neighbors import as_matrix


def _hinge(scores: ndarray, is_right: ndarray, delta: float) -> tuple[ndarray, ndarray]:
    """Each row's loss, and its derivatives by the scores."""
    right_scores = scores[is_right][:, None]
    margins = np.maximum(0, scores - right_scores + delta)
    margins[is_right] = 0
    derivatives = np.where(margins > 0, 1.0, 0.0)
    derivatives[is_right] = -derivatives.sum(axis=1)
    return margins.sum(axis=1), derivatives


def _softmax(scores: ndarray, is_right: ndarray) -> tuple[ndarray, ndarray]:
    """The same for softmax."""
    shifted = scores - scores.max(axis=1, keepdims=True)  # so that exp cannot overflow
    log_p = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    derivatives = np.exp(log_p)
    derivatives[is_right] -= 1
    return -log_p[is_right], derivatives


def _mean(
    row_loss: Callable, scores: ndarray, y: ArrayLike, sample_weight: ArrayLike | None
) -> tuple[float, ndarray]:
    """The weighted mean of the rows' losses, and its derivative by the scores."""
    weights = np.ones(len(scores)) if sample_weight is None else np.asarray(sample_weight, float)
    shares = weights / weights.sum()
    is_right = np.asarray(y)[:, None] == np.arange(scores.shape[1])
    losses, derivatives = row_loss(scores, is_right)
    return float(shares @ losses), shares[:, None] * derivatives


def _linear(
    row_loss: Callable,
    W: ArrayLike,
    X: ArrayLike,
    y: ArrayLike,
    reg: float,
    intercept: bool,
    sample_weight: ArrayLike | None,
) -> tuple[float, ndarray]:
    X = as_matrix(X)
    W = np.asarray(W, float)
    penalised = W.copy()
    if intercept:  # the last row of W is the bias, which has no penalty
        penalised[-1] = 0
        X = np.column_stack([X, np.ones(len(X))])
    loss, d_scores = _mean(row_loss, X @ W, y, sample_weight)
    return loss + reg * np.sum(penalised**2), X.T @ d_scores + 2 * reg * penalised


def hinge_loss(
    W: ArrayLike,
    X: ArrayLike,
    y: ArrayLike,
    reg: float = 0.0,
    *,
    delta: float = 1.0,
    intercept: bool = False,
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> tuple[float, ndarray]:
    """`fastcls.hinge_loss` in plain NumPy and float64, on one thread.

    For scores s = X @ W, it is the mean of Σ_{j ≠ y} max(0, s_j − s_y + delta), plus reg × ΣW².

    Parameters
    ----------
    W : array-like of shape (D, C) or (D + 1, C)
        The weights. The kernels work in their float type.
    X : array-like or sparse matrix of shape (N, D)
        The rows, which are read in place. `fastcls.reference` takes dense ones only.
    y : array-like of shape (N,)
        Their class codes, from 0 to C − 1.
    reg : float, default 0.0
        The penalty's factor.
    delta : float, default 1.0
        By how much the right class's score should exceed each other's.
    intercept : bool, default False
        Whether `W` has a last row of biases, which is not penalised.
    sample_weight : array-like of shape (N,), optional
        Makes the mean over the rows a weighted one.
    n_jobs : int or None, default None
        Threads. None is every core that the affinity and a container's quota allow, at most
        `NUMBA_NUM_THREADS` or, if that is unset, `OMP_NUM_THREADS`. −1 is all such cores, and −2
        all but one. On Dask it is the threads of one task: 1 by default, and at most those of its
        worker.

    Returns
    -------
    loss : float
        The mean loss plus the penalty.
    dW : ndarray
        Its gradient, in the shape of `W`.

    Examples
    --------
    >>> from fastcls.reference import hinge_loss
    >>> loss, dW = hinge_loss([[0.0, 0.0]], [[2.0]], [0])
    >>> float(loss), dW.tolist()
    (1.0, [[-2.0, 2.0]])
    """
    return _linear(partial(_hinge, delta=delta), W, X, y, reg, intercept, sample_weight)


def softmax_loss(
    W: ArrayLike,
    X: ArrayLike,
    y: ArrayLike,
    reg: float = 0.0,
    *,
    intercept: bool = False,
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> tuple[float, ndarray]:
    """`fastcls.softmax_loss` in plain NumPy and float64, on one thread.

    For scores s = X @ W, it is the mean of −log(exp(s_y) / Σ exp(s_j)), plus reg × ΣW².

    Parameters
    ----------
    W : array-like of shape (D, C) or (D + 1, C)
        The weights. The kernels work in their float type.
    X : array-like or sparse matrix of shape (N, D)
        The rows, which are read in place. `fastcls.reference` takes dense ones only.
    y : array-like of shape (N,)
        Their class codes, from 0 to C − 1.
    reg : float, default 0.0
        The penalty's factor.
    intercept : bool, default False
        Whether `W` has a last row of biases, which is not penalised.
    sample_weight : array-like of shape (N,), optional
        Makes the mean over the rows a weighted one.
    n_jobs : int or None, default None
        Threads. None is every core that the affinity and a container's quota allow, at most
        `NUMBA_NUM_THREADS` or, if that is unset, `OMP_NUM_THREADS`. −1 is all such cores, and −2
        all but one. On Dask it is the threads of one task: 1 by default, and at most those of its
        worker.

    Returns
    -------
    loss : float
        The mean loss plus the penalty.
    dW : ndarray
        Its gradient, in the shape of `W`.

    Examples
    --------
    >>> from fastcls.reference import softmax_loss
    >>> loss, dW = softmax_loss([[0.0, 0.0]], [[2.0]], [0])
    >>> print(f"{loss:.3f}", dW.round(3).tolist())
    0.693 [[-1.0, 1.0]]
    """
    return _linear(_softmax, W, X, y, reg, intercept, sample_weight)


def two_layer_loss(
    params: Mapping[str, ArrayLike],
    X: ArrayLike,
    y: ArrayLike,
    reg: float = 0.0,
    *,
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> tuple[float, dict[str, ndarray]]:
    """`fastcls.two_layer_loss` in plain NumPy and float64, on one thread.

    It is the softmax loss of relu(X @ W1 + b1) @ W2 + b2, plus reg × (ΣW1² + ΣW2²).

    Parameters
    ----------
    params : dict of array-like
        W1 is (D, H), b1 is (H,), W2 is (H, C) and b2 is (C,). The kernels work in W1's float type.
    X : array-like or sparse matrix of shape (N, D)
        The rows, which are read in place. `fastcls.reference` takes dense ones only.
    y : array-like of shape (N,)
        Their class codes, from 0 to C − 1.
    reg : float, default 0.0
        The penalty's factor.
    sample_weight : array-like of shape (N,), optional
        Makes the mean over the rows a weighted one.
    n_jobs : int or None, default None
        Threads. None is every core that the affinity and a container's quota allow, at most
        `NUMBA_NUM_THREADS` or, if that is unset, `OMP_NUM_THREADS`. −1 is all such cores, and −2
        all but one. On Dask it is the threads of one task: 1 by default, and at most those of its
        worker.

    Returns
    -------
    loss : float
        The mean loss plus the penalty.
    gradients : dict of ndarray
        Under the same four keys.

    Examples
    --------
    >>> from fastcls.reference import two_layer_loss
    >>> params = {"W1": [[1.0]], "b1": [0.0], "W2": [[0.0, 0.0]], "b2": [0.0, 0.0]}
    >>> loss, gradients = two_layer_loss(params, [[2.0]], [0])
    >>> gradients["W2"].round(3).tolist()
    [[-1.0, 1.0]]
    """
    X = as_matrix(X)
    W1, b1, W2, b2 = (np.asarray(params[name], float) for name in ("W1", "b1", "W2", "b2"))
    hidden = np.maximum(0, X @ W1 + b1)
    loss, d_scores = _mean(_softmax, hidden @ W2 + b2, y, sample_weight)
    d_hidden = d_scores @ W2.T
    d_hidden[hidden == 0] = 0  # where the ReLU is flat
    penalty = reg * (np.sum(W1**2) + np.sum(W2**2))
    return loss + penalty, {
        "W1": X.T @ d_hidden + 2 * reg * W1,
        "b1": d_hidden.sum(axis=0),
        "W2": hidden.T @ d_scores + 2 * reg * W2,
        "b2": d_scores.sum(axis=0),
    }
