"""A proven lower bound on the least objective. docs/solvers.md has the derivation.

Take any plane under the mean loss: loss(W, b) ≥ offset + G·W + g·b. If g = 0, then

    objective ≥ min over W of offset + G·W + reg·ΣW²  =  offset − ΣG² / (4·reg).

The bias has no penalty, so any g ≠ 0 must be cancelled first. For that the plane is mixed with
others that are known beforehand: a row's loss is at least each of its margins, and the mean margin
of class y over class j depends only on the mean row of y. Each class with g > 0 *sends* that much
to those with g < 0, which receive in proportion.
"""

from typing import NamedTuple

from numpy import ndarray

from fastcls._runtime.jit import inline, jit, part
from fastcls._training.kernels.losses import LossParameters, margin_ceiling


class Classes(NamedTuple):
    shares: ndarray  # of the weight
    means: ndarray  # (classes, features), of the rows as the solver sees them


@part
def bound_under(
    offset: float, gradient: ndarray, loss: LossParameters, classes: Classes, reg: float
) -> float:
    """From a plane whose gradient has the shape of the weights, or is padded."""
    n_classes, width = classes.means.shape
    sent = received = 0.0
    steepest = 0.0  # the most that a class sends, over its share
    deepest = 0.0  # the most that one receives
    for c in range(n_classes):
        excess = _of_class(gradient, c, width)
        if excess > 0:
            sent += excess
            steepest = max(steepest, excess / classes.shares[c])
        else:
            received -= excess
            deepest = max(deepest, -excess)
    per_received = 1 / received if received > 0 else 0.0

    squares = 0.0
    for j in range(width):
        carried = 0.0
        for c in range(n_classes):
            carried += max(_of_class(gradient, c, width), 0.0) * classes.means[c, j]
        for c in range(n_classes):
            excess = _of_class(gradient, c, width)
            mean = classes.means[c, j] if excess > 0 else carried * per_received
            squares += (_of_class(gradient, c, j) - excess * mean) ** 2

    offset += loss.delta * sent
    quadratic = squares / (4 * reg)
    # No loss is negative, so the plane may also be scaled towards 0, by the factor that does best.
    scale = 1 / (1 + margin_ceiling(loss, steepest, deepest * per_received))
    if 2 * quadratic * scale > offset:
        scale = offset / (2 * quadratic)
    bound = scale * (offset - scale * quadratic)
    return bound if scale > 0 and bound > 0 else 0.0


@jit
def bound_of_plane(
    offset: float, gradient: ndarray, loss: LossParameters, classes: Classes, reg: float
) -> float:
    """The same, for Python to call."""
    return bound_under(offset, gradient, loss, classes, reg)


@inline
def _of_class(gradient: ndarray, c: int, j: int) -> float:
    """Two classes share one row, which is the second's."""
    if len(gradient) > 1:
        return gradient[c, j]
    return gradient[0, j] if c else -gradient[0, j]
