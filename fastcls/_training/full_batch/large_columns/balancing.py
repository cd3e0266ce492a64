"""The bound, where some columns are so large that their penalty counts for nothing.

`bound.py` pays G² / (4·reg) for a plane's gradient G. On timestamps that is more than the
objective, even once G is as near 0 as float64 can bring it. So G is cancelled there.

Each pair's alpha becomes α·(1 + m), where m is its margin under some weights D on those columns
and the bias. G there then changes by H·D, with H the Hessian of Σ α·m² / 2, so one linear system
gives the D that is wanted. docs/solvers.md has the rest.
"""

import math

import numpy as np
from numpy import ndarray

from fastcls._runtime.log import log
from fastcls._training.full_batch import costs
from fastcls._training.full_batch.bound import lower_bound
from fastcls._training.full_batch.large_columns import column_sums
from fastcls._training.full_batch.large_columns.column_sums import Alphas
from fastcls._training.full_batch.newton_system import MOST_WEIGHTS, NewtonSystem
from fastcls._training.full_batch.objective import LinearObjective
from fastcls._training.linear_sums import Plane

_LARGE = 1e8  # variance over reg. Below it, the plain bound asks few enough digits of a gradient
HUGE = 1e13  # and above this, it asks for more digits than a solver is likely to reach
_WORST_CONDITION = 1e11  # of the system. Beyond it, rounding could hide a gradient that is left
_GRADIENT_COST = 4  # to the bound, of a gradient per deviation: about the most that m can be
_PATIENCE = 3  # attempts' worth of steps before the first, since the plain bound is often near
_LEFT_SHARE = 0.25  # of the gap that is allowed: what the columns that stay uncancelled may cost


class Balancer:
    """For one reg. An attempt takes several passes, so it waits until it is worth them."""

    def __init__(self, objective: LinearObjective, reg: float) -> None:
        self.objective = objective
        self.reg = reg
        variances = objective.variances
        large = np.flatnonzero(variances > _LARGE * reg) if reg > 0 else np.zeros(0, np.int64)
        most = max(MOST_WEIGHTS // (objective.n_classes - 1) - 1, 0)
        self.columns = large[np.argsort(-variances[large], kind="stable")][:most]  # widest first
        self.is_the_only_way = reg > 0 and variances.max() > HUGE * reg
        self.n_steps = 0  # since the last attempt
        self.patience = 0 if self.is_the_only_way else _PATIENCE

    def is_due(self, is_last: bool) -> bool:
        """Asked at each step: whether `bound` is worth a look."""
        self.n_steps += 1
        return len(self.columns) > 0 and (is_last or self._has_waited(n_columns=1))

    def estimate(self, plane: Plane, weights: ndarray, allowed: float) -> float:
        """About what an attempt would prove, if the gap may be so large. It proves nothing."""
        if not len(self.columns):
            return 0.0
        columns = self._needed(plane, weights, allowed)
        if not len(columns):
            return 0.0
        objective = self.objective
        gradient = plane.gradient.copy()
        gradient[:, columns] = -objective.ridge(self.reg) * weights[:, columns]
        gradient[:, -1] = 0
        columns = np.append(columns, objective.width)
        cancelled = plane.gradient[:, columns] - gradient[:, columns]
        # The plane turns about the weights, where it touches the loss.
        offset = plane.offset + float(np.vdot(cancelled, weights[:, columns]))
        steepness = math.sqrt(np.sum(cancelled**2 / np.append(objective.variances, 1)[columns]))
        price = _GRADIENT_COST * objective.loss.unit * steepness
        bound = lower_bound(objective, Plane(offset, gradient), self.reg)
        return bound / (1 + price / bound) if bound > 0 else 0.0

    def bound(
        self, plane: Plane, alphas: Alphas, wanted: float, allowed: float, is_last: bool
    ) -> float:
        """A lower bound from the alphas that made this plane, or 0 if it is too soon to try."""
        columns = self._needed(plane, alphas.weights, allowed)
        if not (is_last or self._has_waited(len(columns))):
            return 0.0
        if not self.estimate(plane, alphas.weights, allowed) > max(wanted, 0):
            return 0.0
        self.n_steps = 0
        self.patience = max(2 * self.patience, 1)
        bound = self._attempt(alphas, columns)
        log.debug("bound: balancing %d large columns proves %.6g", len(columns), bound)
        return bound

    def _has_waited(self, n_columns: int) -> bool:
        price = self.patience * costs.balancing(self.objective, n_columns)
        return self.n_steps * costs.gradient(self.objective) >= price

    def _needed(self, plane: Plane, weights: ndarray, allowed: float) -> ndarray:
        """The fewest of the widest columns that must be cancelled."""
        ridge = self.objective.ridge(self.reg)
        gradient = plane.gradient[:, self.columns] + ridge * weights[:, self.columns]
        shortfalls = np.sum(gradient**2, axis=0) / (2 * ridge)  # what each costs the plain bound
        from_here_on = np.cumsum(shortfalls[::-1])[::-1]
        return self.columns[from_here_on > _LEFT_SHARE * allowed]

    def _attempt(self, alphas: Alphas, columns: ndarray) -> float:
        objective = self.objective
        change = self._change(alphas, columns)
        if change is None:
            return 0.0
        by_class = np.vstack([np.zeros_like(change), change]) if len(change) == 1 else change
        sums = objective.shards.total(
            column_sums.corrected_plane, objective.exact_standardizer, alphas, columns, by_class
        )
        n_negative, excess_powers = sums[:2]
        if n_negative:
            return 0.0
        excess = excess_powers ** (1 / column_sums.POWER)
        means = sums[2:] / objective.shards.summary.weight
        gradient = means[1:].reshape(objective.shape)
        # What the system makes them. As summed, these entries would be the sum's rounding.
        gradient[:, -1] = 0
        gradient[:, columns] = alphas.weights[:, columns] + change[:, :-1]
        gradient[:, columns] *= -objective.ridge(self.reg)
        plane = Plane(means[0] / (1 + excess), gradient / (1 + excess))
        return lower_bound(objective, plane, self.reg)

    def _change(self, alphas: Alphas, columns: ndarray) -> ndarray | None:
        """D, from (H + ridge)·D = −(G + ridge·W). None if the system cannot be trusted."""
        objective = self.objective
        sums = objective.shards.total(
            column_sums.imbalance, objective.exact_standardizer, alphas, columns
        )
        means = sums / objective.shards.summary.weight
        shape = objective.n_classes - 1, len(columns) + 1
        gradient = means[: math.prod(shape)].reshape(shape)
        if objective.n_classes > 2:
            gradient = np.vstack([-gradient.sum(axis=0), gradient])
        weights = alphas.weights[:, columns]
        if objective.n_classes > 2:
            weights -= weights.mean(axis=0)
        gradient[:, :-1] += objective.ridge(self.reg) * weights
        system = NewtonSystem(means[math.prod(shape) :].reshape(shape * 2), self.reg)
        if not system.condition() < _WORST_CONDITION:
            return None
        return system.solve(-gradient)
