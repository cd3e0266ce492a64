"""Planes under the mean loss, and the lower bounds that they give. `kernels/bound.py` says how."""

import numpy as np
from numpy import ndarray

from fastcls._training.full_batch.objective import LinearObjective
from fastcls._training.kernels.bound import bound_of_plane
from fastcls._training.linear_sums import Plane


def tangent(weights: ndarray, loss: float, gradient: ndarray) -> Plane:
    return Plane(loss - float(np.vdot(gradient, weights)), gradient)


def lower_bound(objective: LinearObjective, plane: Plane, reg: float) -> float:
    if reg == 0:
        return 0.0
    offset, gradient = plane
    return bound_of_plane(offset, gradient, objective.loss.parameters, objective.classes, reg)
