"""A proven lower bound on the least objective. docs/solvers.md has the derivation.

Take any plane under the mean loss: loss(W, b) ≥ offset + G·W + g·b. If g = 0, then

    objective ≥ min over W of offset + G·W + reg·ΣW²  =  offset − ΣG² / (4·reg).

The bias has no penalty, so a slope g ≠ 0 must be cancelled first. For that the plane is mixed with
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
    offset, slopes = plane
    if len(slopes) == 1:
        slopes = np.vstack([-slopes, slopes])
    coef_slopes = slopes[:, :-1]
    bias_slopes = slopes[:, -1]
    shares = objective.features.class_shares
    most_trust = 1.0
    if bias_slopes.any():
        if not shares.all():
            return 0.0
        # flows[y, j] weighs the margin of y over j. What leaves y, less what enters, is g_y.
        rates = bias_slopes / shares
        odds = np.maximum(rates[:, None] - rates, 0) * (shares / shares.sum())
        flows = shares[:, None] * odds
        changes = (flows.T - np.diag(flows.sum(axis=1))) @ objective.class_means
        coef_slopes = np.add(changes, coef_slopes, out=changes)
        offset += objective.delta * flows.sum()
        # A hinge is at least the sum of its margins; softmax is only at least their mean.
        extra_losses = odds.max() if objective.loss.is_hinge else odds.sum(axis=1).max()
        most_trust = 1 / (1 + extra_losses)
    if reg == 0 or not offset > 0:
        return 0.0
    # No loss is negative, so the plane may also be scaled towards 0, by the factor that does best.
    deficit = float(np.vdot(coef_slopes, coef_slopes)) / (4 * reg)
    trust = most_trust if 2 * deficit * most_trust <= offset else offset / (2 * deficit)
    return float(trust * offset - trust**2 * deficit) if trust > 0 else 0.0
