"""From a solver's weights to those on the user's features, and what rounding them costs.

An offset of 1e15 needs a bias of that size, whose last bit is worth an eighth of a score. The gap
is promised for the weights that the user gets, so that loss is part of it.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._training.basis import Basis, accurate_product
from fastcls._training.full_batch.objective import LinearObjective
from fastcls._training.full_batch.stopping import StoppingRule
from fastcls._training.outputs import without_shift
from fastcls._training.standardizing import to_raw

SCORE_ROUNDING = 4 * float(np.finfo(np.float64).eps)  # of the sum of its terms' sizes
_LONG_DOUBLE = 2.0**-12  # of that. The gap allows for it, so that a check in long double agrees


class Rounded(NamedTuple):
    weights: ndarray  # (outputs, features + 1), on the raw features
    value: float  # their objective
    uncertainty: float  # by how much it may be higher

    @property
    def most(self) -> float:
        return self.value + self.uncertainty


def rounded(
    objective: LinearObjective, basis: Basis, rule: StoppingRule, negligible: float
) -> Rounded:
    """The rule's best weights. Their objective is taken again, unless little is lost."""
    weights = without_shift(rule.weights)
    if not len(basis.changed):
        error = score_error(weights, abs(objective.centre) + np.sqrt(objective.variances))
        uncertainty = 2 * error * objective.loss.sensitivity(rule.value, objective.n_classes)
        if uncertainty <= negligible:
            return Rounded(to_raw(weights, objective.exact_standardizer), rule.value, uncertainty)
    found = _measured(objective, basis, weights, rule.reg)
    if found.most > rule.value + negligible:
        # If no row is wrong, a kink's least violation outweighs the penalty. A stretch clears it.
        longer = weights * (1 + rule.reachable_tol / 8)
        stretched = _measured(objective, basis, longer, rule.reg)
        return min(found, stretched, key=lambda each: each.most)
    return found


def _measured(objective: LinearObjective, basis: Basis, weights: ndarray, reg: float) -> Rounded:
    """Round the weights, bring the result back without further error, and evaluate that."""
    coef = weights[:, :-1]
    raw_coef = basis.to_raw(coef)
    raw_bias = _moved_bias(objective, basis, weights[:, -1], -coef, -raw_coef)
    raw = np.column_stack([raw_coef, raw_bias])
    weights = from_raw(objective, basis, raw)
    spreads = np.sqrt(objective.variances)
    offsets = abs(objective.centre)
    error = score_error(weights, spreads + offsets if objective.is_sparse else spreads)
    raw_sizes = abs(basis.shift) + basis.raw_sizes(spreads + offsets)
    error += _LONG_DOUBLE * score_error(raw, raw_sizes)
    value = objective.value(weights, reg)
    uncertainty = objective.loss.rise(2 * error, value, partial(objective.value, weights, reg))
    return Rounded(raw, value, uncertainty)


def from_raw(objective: LinearObjective, basis: Basis, raw: ndarray) -> ndarray:
    """The solver's weights that give the very scores that these give on the raw features."""
    if not raw.any():
        return np.zeros_like(raw)
    raw_coef = raw[:, :-1]
    coef = basis.from_raw(raw_coef)
    bias = _moved_bias(objective, basis, raw[:, -1], coef, raw_coef)
    return np.column_stack([coef, bias * objective.has_bias])


def _moved_bias(
    objective: LinearObjective, basis: Basis, bias: ndarray, coef: ndarray, raw_coef: ndarray
) -> ndarray:
    """bias + coef·centre + raw_coef·shift."""
    terms = np.column_stack([bias, coef, raw_coef])
    factors = np.concatenate([[1.0], objective.centre, basis.shift])
    return accurate_product(terms, factors[:, None])[:, 0]


def score_error(weights: ndarray, sizes: ndarray) -> float:
    """The rounding error of a typical score, if the cells have these sizes."""
    magnitudes = abs(weights)
    return SCORE_ROUNDING * float((products(magnitudes, sizes) + magnitudes[:, -1]).max())


def products(weights: ndarray, row: ndarray) -> ndarray:
    """Less the bias. Without BLAS, since limiting its threads would outlast a small fit."""
    return np.einsum("ij,j->i", weights[:, :-1], row)
