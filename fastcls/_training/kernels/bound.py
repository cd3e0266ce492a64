"""A proven lower bound on the least objective. docs/solvers.md has the derivation.

Take any plane under the mean loss: loss(W, b) ≥ offset + G·W + g·b. If g = 0, then

    objective ≥ min over W of offset + G·W + reg·ΣW²  =  offset − ΣG² / (4·reg).

The bias has no penalty, so any g ≠ 0 must be cancelled first. For that the plane is mixed with
others that are known beforehand: a row's loss is at least each of its margins, and the mean margin
of class y over class j depends only on the mean row μ of y. With a class's share π and its *rate*
r = g / π, that margin gets the weight π_y·π_j·max(0, r_y − r_j): a *flow* from y down to j.
"""

from typing import NamedTuple

from numpy import ndarray

from fastcls._runtime.jit import inline, jit, part
from fastcls._training.kernels.losses import LossParameters, margin_ceiling


class Classes(NamedTuple):
    shares: ndarray  # of the weight
    means: ndarray  # (classes, features), of the rows as the solver sees them
    order: ndarray  # room for the kernel to sort their numbers in


@part
def bound_under(
    offset: float, gradient: ndarray, loss: LossParameters, classes: Classes, reg: float
) -> float:
    """From a plane whose gradient has the shape of the weights, or is padded."""
    shares, means, order = classes
    width = means.shape[1]
    _sort_by_rate(gradient, classes)
    all_shares = 0.0
    for share in shares:
        all_shares += share

    # Going down the classes, running sums over those above give what flows in and out of each.
    squares = flows = 0.0
    for j in range(width):
        share_below = all_shares
        excess_above = shares_by_means = excesses_by_means = flows = 0.0
        for c in order:
            rate = _rate(gradient, classes, c)
            share = shares[c] / all_shares
            outflow = share * (rate * share_below + excess_above)
            inflow_by_means = share * (excesses_by_means - rate * shares_by_means)
            squares += (_of_class(gradient, c, j) + inflow_by_means - outflow * means[c, j]) ** 2
            flows += outflow
            share_below -= shares[c]
            excess_above += rate * shares[c]
            shares_by_means += shares[c] * means[c, j]
            excesses_by_means += rate * shares[c] * means[c, j]

    top_rate = max(_rate(gradient, classes, order[0]), 0.0)
    largest = 0.0  # of the top class's flows, over its share
    for c in order:
        largest = max(largest, (top_rate - _rate(gradient, classes, c)) * shares[c] / all_shares)
    offset += loss.delta * flows
    quadratic = squares / (4 * reg)
    # No loss is negative, so the plane may also be scaled towards 0, by the factor that does best.
    scale = 1 / (1 + margin_ceiling(loss, top_rate, largest))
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
def _sort_by_rate(gradient: ndarray, classes: Classes) -> None:
    """By insertion, from the highest down."""
    order = classes.order
    for c in range(len(order)):
        rate = _rate(gradient, classes, c)
        at = c
        while at > 0 and _rate(gradient, classes, order[at - 1]) < rate:
            order[at] = order[at - 1]
            at -= 1
        order[at] = c


@inline
def _rate(gradient: ndarray, classes: Classes, c: int) -> float:
    """Without a bias it is 0, even for a class that has no share."""
    excess = _of_class(gradient, c, classes.means.shape[1])
    return excess / classes.shares[c] if excess else 0.0


@inline
def _of_class(gradient: ndarray, c: int, j: int) -> float:
    """Two classes share one row, which is the second's."""
    if len(gradient) > 1:
        return gradient[c, j]
    return gradient[0, j] if c else -gradient[0, j]
