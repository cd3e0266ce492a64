"""The public loss functions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

from fastcls._input import checks
from fastcls._input.sparse import Matrix
from fastcls._runtime.pool import thread_count
from fastcls._training.linear_sums import loss_and_gradient
from fastcls._training.losses import Hinge, Loss, Softmax
from fastcls._training.minibatch import net_learner
from fastcls._training.shard import Shard
from fastcls._training.standardizing import make_standardizer

# Times this, a value beyond `checks.LARGEST` overflows. That saves a pass to look for one.
_TRIPWIRE = 2.0**526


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
    """Find the multiclass SVM's loss and its gradient.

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
    >>> from fastcls import hinge_loss
    >>> loss, dW = hinge_loss([[0.0, 0.0]], [[2.0]], [0])
    >>> float(loss), dW.tolist()
    (1.0, [[-2.0, 2.0]])
    """
    loss = Hinge(checks.as_non_negative(delta, "delta"))
    return _linear_loss(loss, W, X, y, reg, bool(intercept), sample_weight, n_jobs)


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
    """Find the softmax loss and its gradient.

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
    >>> from fastcls import softmax_loss
    >>> loss, dW = softmax_loss([[0.0, 0.0]], [[2.0]], [0])
    >>> print(f"{loss:.3f}", dW.round(3).tolist())
    0.693 [[-1.0, 1.0]]
    """
    return _linear_loss(Softmax(), W, X, y, reg, bool(intercept), sample_weight, n_jobs)


def two_layer_loss(
    params: Mapping[str, ArrayLike],
    X: ArrayLike,
    y: ArrayLike,
    reg: float = 0.0,
    *,
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> tuple[float, dict[str, ndarray]]:
    """Find the two-layer net's loss and its gradients.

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
    >>> from fastcls import two_layer_loss
    >>> params = {"W1": [[1.0]], "b1": [0.0], "W2": [[0.0, 0.0]], "b2": [0.0, 0.0]}
    >>> loss, gradients = two_layer_loss(params, [[2.0]], [0])
    >>> gradients["W2"].round(3).tolist()
    [[-1.0, 1.0]]
    """
    rows = checks.as_matrix(X, "X")
    reg = checks.as_non_negative(reg, "reg")
    W1, b1, W2, b2 = as_net(params, rows.shape[1])
    shard = Shard(rows, *_checked(rows, y, len(b2), sample_weight, n_jobs))
    if rows.dtype == np.float64:
        checks.check_finite(rows, "X", shard.threads)
    first = np.vstack([W1, b1]).T
    second = np.vstack([W2, b2]).T
    with np.errstate(all="ignore"):
        standardizer = make_standardizer(shard.summary, 0, 1, True, W1.dtype)
        means = net_learner.loss_and_gradients(shard, standardizer, first, second) / len(rows)
    check_result(means, rows, shard)
    loss = means[0]
    gradients = {}
    for n, W, flat in zip("12", (W1, W2), np.split(means[1:], [first.size])):
        gradient = flat.reshape(W.shape[1], -1).T
        loss += reg * np.sum(np.square(W, dtype=np.float64))
        gradients[f"W{n}"] = (gradient[:-1] + 2 * reg * W).astype(W1.dtype, "C")
        gradients[f"b{n}"] = gradient[-1].astype(W1.dtype)
    return float(loss), gradients


def _linear_loss(
    loss: Loss, W: Any, X: Any, y: Any, reg: float, intercept: bool, sample_weight: Any, n_jobs: Any
) -> tuple[float, ndarray]:
    rows = checks.as_matrix(X, "X")
    reg = checks.as_non_negative(reg, "reg")
    width = rows.shape[1]
    if intercept:
        W = checks.as_parameter(W, "W", (width + 1, None), f"X's {width} features and a bias")
    else:
        W = checks.as_parameter(W, "W", (width, None), f"X's {width} features")
    shard = Shard(rows, *_checked(rows, y, W.shape[1], sample_weight, n_jobs), skips_zeros=True)
    weights = np.zeros((W.shape[1], width + 1), W.dtype)
    weights[:, : len(W)] = W.T
    if shard.summary.is_sparse:  # whose cells are never staged, and so pass no tripwire
        checks.check_finite(rows, "X", shard.threads)
    is_double = rows.dtype == W.dtype == np.float64 and not shard.summary.is_sparse
    means = _scaled_means(shard, loss, weights, intercept, _TRIPWIRE if is_double else 1)
    if is_double and not np.isfinite(means).all():
        checks.check_finite(rows, "X", shard.threads)
        means = _scaled_means(shard, loss, weights, intercept, 1)
    check_result(means, rows, shard)
    gradient = means[1:].reshape(weights.shape)
    if reg:
        coef = weights[:, :width].astype(np.float64)
        gradient[:, :width] += 2 * reg * coef
        means[0] += reg * np.sum(coef * coef)  # BLAS's threads would spin against ours
    return float(means[0]), gradient.T[: len(W)].astype(W.dtype, "C")


def _scaled_means(
    shard: Shard, loss: Loss, weights: ndarray, intercept: bool, scale: float
) -> ndarray:
    """The mean loss and gradient, by way of rows times a power of two, which changes no bit."""
    scales = np.append(np.full(shard.width, scale, float), 1)
    standardizer = make_standardizer(shard.summary, 0, scale, intercept, weights.dtype)
    with np.errstate(all="ignore"):
        scaled_weights = weights if scale == 1 else weights / scales
        means = loss_and_gradient(shard, standardizer, loss.parameters, scaled_weights)
    means[0] /= len(shard.rows)
    gradient = means[1:].reshape(weights.shape)
    gradient /= scales * len(shard.rows)
    return means


def as_net(params: Any, width: int) -> tuple[ndarray, ...]:
    if not isinstance(params, Mapping):
        raise TypeError(f"params must be a dict of W1, b1, W2 and b2, got {type(params).__name__}.")
    if missing := [name for name in ("W1", "b1", "W2", "b2") if name not in params]:
        raise ValueError(f"params has no {', '.join(missing)}: it needs W1, b1, W2 and b2.")
    W1 = checks.as_parameter(params["W1"], "W1", (width, None), "the features of X")
    b1 = checks.as_parameter(params["b1"], "b1", W1.shape[1:], "the columns of W1")
    W2 = checks.as_parameter(params["W2"], "W2", (len(b1), None), "the columns of W1")
    b2 = checks.as_parameter(params["b2"], "b2", W2.shape[1:], "the columns of W2")
    return W1, b1, W2, b2


def _checked(
    rows: Matrix, y: Any, n_classes: int, sample_weight: Any, n_jobs: Any
) -> tuple[ndarray, ndarray, int]:
    """The labels, weights whose mean is 1, and the number of threads."""
    labels = checks.as_codes(y, n_classes, "y")
    if labels.shape != (len(rows),):
        raise ValueError(f"y must have shape ({len(rows)},) to match X, got {labels.shape}.")
    if n_classes < 2:
        raise ValueError("The weights have a single class, but a classifier needs at least two.")
    weights = checks.as_sample_weights(sample_weight, len(rows))
    return labels, weights / weights.mean(), thread_count(n_jobs)


def check_result(result: ndarray, rows: Matrix, shard: Shard) -> None:
    """NaN or infinity in a row always reaches the gradient, which saves a pass to look for them."""
    is_finite = np.isfinite(result).all()
    if not is_finite or len(shard.row_ids) < len(rows) or rows.dtype == np.float16:
        checks.check_finite(rows, "X", shard.threads)
    if not is_finite:
        raise ValueError(
            "The scores overflow: scale X or the weights down, or use float64 weights."
        )
