"""A proven lower bound on the least objective. docs/solvers.md has the derivation.

Take any plane under the mean loss: loss(W, b) ≥ offset + G·W + g·b. If g = 0, then

    objective ≥ min over W of offset + G·W + reg·ΣW²  =  offset − ΣG² / (4·reg).

The bias has no penalty, so any g ≠ 0 must be cancelled first. For that the plane is mixed with
others that are known beforehand: a row's loss is at least each of its margins, and the mean margin
of class y over class j depends only on the mean row of y.
"""

import numpy as np
from numpy import ndarray

from fastcls._training.full_batch.objective import LinearObjective
from fastcls._training.linear_sums import Plane


def tangent(weights: ndarray, loss: float, gradient: ndarray) -> Plane:
    return Plane(loss - float(np.vdot(gradient, weights)), gradient)


def lower_bound(objective: LinearObjective, plane: Plane, reg: float) -> float:
    offset, gradient = plane
    if len(gradient) == 1:
        gradient = np.vstack([-gradient, gradient])
    coef_gradient = gradient[:, :-1]
    bias_gradient = gradient[:, -1]
    shares = objective.features.class_shares
    largest_scale = 1.0
    if bias_gradient.any():
        if not shares.all():
            return 0.0
        # flows[y, j] weighs the margin of y over j. What leaves y, less what enters, is g_y.
        rates = bias_gradient / shares
        factors = np.maximum(rates[:, None] - rates, 0) * (shares / shares.sum())
        flows = shares[:, None] * factors
        changes = (flows.T - np.diag(flows.sum(axis=1))) @ objective.class_means
        coef_gradient = np.add(changes, coef_gradient, out=changes)
        offset += objective.delta * flows.sum()
        largest_scale = 1 / (1 + objective.loss.margin_ceiling(factors))
    if reg == 0 or not offset > 0:
        return 0.0
    # No loss is negative, so the plane may also be scaled towards 0, by the factor that does best.
    quadratic = float(np.vdot(coef_gradient, coef_gradient)) / (4 * reg)
    scale = largest_scale if 2 * quadratic * largest_scale <= offset else offset / (2 * quadratic)
    return float(scale * offset - scale**2 * quadratic) if scale > 0 else 0.0
