"""Solves the SVM's dual by coordinate ascent, inside a proximal-point method.

Hsieh and others (2008), "A dual coordinate descent method for large-scale linear SVM"; and
Rockafellar (1976), "Monotone operators and the proximal point algorithm".

Each pair of a row x and a wrong class j has an alpha, from 0 to 1. With

    G = mean of α·(e_j − e_y) xᵀ          weights = (ρ·anchor − G) / (ridge + ρ)

the weights minimise Σ α·margin + the penalty + the proximal term ρ × |weights − anchor|² / 2. Each
alpha in turn rises until its margin is 0, or it is 1. After every epoch the anchor moves to the
weights, so the term is gone at the end. It is what leaves the bias free, and it tames large
features: each has just the ρ that keeps its effect on a step within one limit, the `step_size`.

A round is some epochs over the active pairs, and then a full pass over all rows. That pass gives
the true objective, the lower bound of the alphas, and the next active pairs.
"""

import math

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import aligned_zeros
from fastcls._runtime.pool import checkpoint
from fastcls._training import linear_sums
from fastcls._training.features import is_wild
from fastcls._training.full_batch import costs
from fastcls._training.full_batch.bound import lower_bound
from fastcls._training.full_batch.large_columns.column_sums import Alphas
from fastcls._training.full_batch.method import Method
from fastcls._training.full_batch.objective import LinearObjective
from fastcls._training.full_batch.stopping import StoppingRule
from fastcls._training.full_batch.svm.visits import Layout
from fastcls._training.kernels.ascent import CURSOR, ROW_PRODUCTS, Iterate, Problem, ascend
from fastcls._training.kernels.duals import Duals
from fastcls._training.kernels.examples import Standardizer
from fastcls._training.linear_sums import Plane
from fastcls._training.shard import Shard
from fastcls._training.standardizing import make_standardizer

# These were tuned together on random workloads. Half or twice of any one changes little.
_FIRST_STEP = 2.0  # by how many margins a whole alpha moves its own row's score, at first
_TALL = 10  # rows for each feature beyond which shorter steps are better
_MOST_STEP_CHANGE = 2  # in a round
_MOST_IDLE = 8  # rounds. If so many longer steps did not help, ρ was not too large
_SWING = 0.5  # margins. If they move so far after a round in vain, the next drops no pair
_FINISHING_GROWTH = 4  # of the step, once only the proximal term keeps the gap open
_PASSES_PER_ROUND = 3  # the epochs' work, in passes over all rows
_THRESHOLD_GROWTH = 1.4  # of the shrinking threshold: a dropped pair stays out for a whole round
_DRIFT_SHARE = 0.5  # of how far the margins moved in the last round: the least threshold
_BIAS_FEATURES = 16  # the bias moves as fast as the fastest feature, or as 1/16 of them all
_SPARSE_BIAS_FEATURES = 4  # the same where each feature is rare, and so the fastest is slow
_CENTRED_MEAN = 0.5  # in standard deviations. A column beyond it is stored in a fifth of the rows

_MOST_NOISE = 1e-6  # that the error of a float32 gradient may add to the gap
_PAUSE = 2e9  # work between two chances for Ctrl-C
_SAMPLED_PAIRS = 2**15  # that show how far the alphas moved
_TINY = 1e-300  # which keeps a quotient finite
_ADAPTATION = 0.25  # an exponent, so that one odd round moves the step size but little


class CoordinateAscent(Method):
    name = "coordinate ascent"

    def __init__(self, objective: LinearObjective, shard: Shard, start: ndarray) -> None:
        self.objective = objective
        self.shard = shard
        shape = len(shard.rows), objective.n_classes
        self.duals = Duals(np.zeros(shape), np.zeros(shape, np.int16), np.zeros(shape[0], np.int16))
        features = objective.features
        has_wild_cell = is_wild(shard.rows, shard.row_ids, features.centre, features.reach)
        self.wild = shard.row_ids[has_wild_cell]
        self.centre = objective.centre  # of the rows as they are visited
        if shard.summary.is_sparse:
            is_centred = abs(objective.centre) > _CENTRED_MEAN * np.sqrt(objective.variances)
            self.centre = np.where(is_centred, objective.centre, 0)
        self.uncentred = objective.centre - self.centre
        self.variances = np.append(objective.variances + self.uncentred**2, 1)
        n_varying = max(int(np.count_nonzero(objective.variances)), 1)
        shortening = math.sqrt(min(1, _TALL * n_varying / objective.n_rows))
        self.step_size = _FIRST_STEP * objective.delta * shortening / n_varying
        self.weights = self.average = start
        self.n_rounds = 0
        self.work = 0.0

    def needs_float64(self, reg: float) -> str:
        objective = self.objective
        noise = objective.rounding**2 * objective.n_classes * objective.variances.sum() / (4 * reg)
        return "its rounding would keep the gap open" if noise > _MOST_NOISE else ""

    def begin(self, rule: StoppingRule) -> None:
        self.threshold = math.inf
        self.work = 0.0
        self.estimated_bound = 0.0  # the best that balancing might have proven
        self.n_idle = 0  # rounds since the gap last fell
        self.is_swinging = False
        self._report(rule)

    def gap(self, rule: StoppingRule) -> float:
        """The measure of progress. Huge columns keep the proven gap at 1 until the very end."""
        if not self.estimated_bound:
            return rule.gap
        return min(rule.gap, 1 - self.estimated_bound / rule.value)

    def step(self, rule: StoppingRule) -> bool:
        """One round."""
        last_weights = self.weights
        last_average = self.average
        last_gap = self.gap(rule)
        order = self._active_rows()
        stride = 1 + len(order) * self.objective.n_classes // _SAMPLED_PAIRS
        sample = order[::stride].copy()
        last_alphas = self.duals.alphas[sample]
        scale = self._ascend(order, rule.reg)

        self.average = rule.stretched(self.average)
        drift = math.sqrt(2 * np.mean((self.average - last_average) ** 2 @ self.variances))
        self.threshold = max(_THRESHOLD_GROWTH * self.threshold, _DRIFT_SHARE * drift)
        # The pairs that would hold a bias back may be those that were dropped.
        self.is_swinging = self.n_idle > 0 and drift > _SWING * self.objective.delta
        if self.is_swinging:
            self.threshold = math.inf
        self._report(rule)

        self.n_idle = self.n_idle + 1 if self.gap(rule) >= last_gap else 0
        if 0 < self.n_idle <= _MOST_IDLE:  # too large a ρ makes the weights circle the optimum
            self.step_size *= _MOST_STEP_CHANGE
            return True
        weights_moved = float(np.sum(((self.weights - last_weights) / scale) ** 2))
        alphas_moved = stride * float(np.sum((self.duals.alphas[sample] - last_alphas) ** 2))
        self._adapt_step(weights_moved, alphas_moved * float(self.variances @ scale**2))
        return True

    def confirm(self, rule: StoppingRule) -> None:
        """Take the best weights' objective and the alphas' bound again, in float64."""
        loss, plane = self._full_pass(rule.weights, self.objective.exact_standardizer)
        rule.replace(rule.weights, loss + self.objective.penalty(rule.weights, rule.reg), True)
        rule.prove(lower_bound(self.objective, plane, rule.reg))

    def _report(self, rule: StoppingRule) -> None:
        objective = self.objective
        weights = self.average
        loss, self.plane = self._full_pass(weights, objective.standardizer)
        value = loss + objective.penalty(weights, rule.reg)
        bound = lower_bound(objective, self.plane, rule.reg)
        rule.offer(weights, value, objective.is_float64)
        rule.prove(bound)
        rule.prove_by_balancing(self.plane, Alphas(objective.loss, rule.weights, self.duals.alphas))
        estimate = 0.0
        if rule.balancer.is_the_only_way:
            estimate = rule.balancer.estimate(self.plane, rule.weights, rule.tol * rule.value)
        was_false = self.estimated_bound > rule.value
        if was_false or estimate > self.estimated_bound:
            self.estimated_bound = estimate
        # The gap has two parts: alphas that disagree with their margins, and the proximal term.
        slack = loss - self.plane.offset - float(np.vdot(self.plane.gradient, weights))
        whole_gap = value - max(bound, estimate)
        self.is_finishing = slack < rule.tol / 2 * value and whole_gap > 2 * slack

    def _full_pass(self, weights: ndarray, standardizer: Standardizer) -> tuple[float, Plane]:
        objective = self.objective
        means = linear_sums.full_pass(
            self.shard, standardizer, self.duals, objective.delta, self.threshold, weights
        )
        means /= self.shard.summary.weight
        self.work += costs.full_pass(objective)
        loss = means[0]
        mean_alpha = means[1]
        gradient = means[2:].reshape(objective.shape)
        return loss, Plane(objective.delta * mean_alpha, gradient)

    def _active_rows(self) -> ndarray:
        """Less the wild ones, which are visited apart and with all of their pairs."""
        is_active = self.duals.n_active > 0
        if len(self.wild):
            n_classes = self.objective.n_classes
            labels = self.shard.data.labels[self.wild]
            self.duals.active[self.wild] = (labels[:, None] + 1 + np.arange(n_classes)) % n_classes
            self.duals.n_active[self.wild] = n_classes - 1
            is_active[self.wild] = False
        return np.flatnonzero(is_active)

    def _ascend(self, order: ndarray, reg: float) -> ndarray:
        """Run a round's epochs. Returns the factors by which the features were scaled for them."""
        objective = self.objective
        total_weight = self.shard.summary.weight
        standardizer, scale, anchor_share = self._scaled_standardizer(objective.ridge(reg))
        layout = Layout(objective.shape, objective.is_sparse, standardizer.scale.dtype)
        weights = self.weights / scale
        gradient = self.plane.gradient.copy()
        if self.uncentred.any():  # the same scores and gradient, on the rows as they are visited
            weights[:, -1] -= self.weights[:, :-1] @ self.uncentred / scale[-1]
            for output in gradient:
                output[:-1] += output[-1] * self.uncentred
        anchor_part = np.multiply(gradient, total_weight * scale, out=gradient)
        anchor_part += weights
        first = layout.pack(weights)
        iterate = Iterate(
            weights=first,
            anchor_part=layout.pack(anchor_part),
            average=aligned_zeros(first.shape, first.dtype),
            anchor_share=layout.pack(np.broadcast_to(anchor_share, weights.shape)),
        )
        problem = Problem(
            self.shard.data,
            standardizer,
            objective.delta,
            self.duals,
            layout.scratch(standardizer),
            costs.epoch_products(objective),
        )
        cursors = np.zeros(1, CURSOR)
        cursors["n_rows"] = len(order)
        cursors["random"] = self.n_rounds
        cursors["threshold"] = self.threshold
        cursors["keeps_all"] = self.is_swinging
        product = costs.coordinate(objective)
        budget = int((_PASSES_PER_ROUND * costs.gradient(objective) + 2 * costs.PYTHON) / product)
        stint = max(int(_PAUSE / product), ROW_PRODUCTS)
        pause = stint
        while not ascend(problem, iterate, order, self.wild, cursors, budget, pause):
            checkpoint()
            pause += stint
        self.n_rounds += 1
        self.work += product * int(cursors["products"][0])
        self.threshold = float(cursors["threshold"][0])
        self.weights = np.multiply(layout.unpack(iterate.weights), scale, order="C")
        self.average = np.multiply(layout.unpack(iterate.average), scale, order="C")
        if self.uncentred.any():
            for each in self.weights, self.average:
                each[:, -1] += each[:, :-1] @ self.uncentred
        return scale

    def _scaled_standardizer(self, ridge: float) -> tuple[Standardizer, ndarray, ndarray]:
        """What makes z = x × scale; that scale; and each weight's ρ / (ridge + ρ)."""
        objective = self.objective
        total_weight = self.shard.summary.weight
        variances = self.variances[:-1]
        # Beyond this size every ρ is 0, and there is nothing more to gain.
        self.step_size = min(self.step_size, max(variances.max(), _TINY) / (total_weight * ridge))
        stiffness = np.maximum(ridge, variances / (total_weight * self.step_size))
        effects = variances / (total_weight * stiffness)
        n_features = _SPARSE_BIAS_FEATURES if objective.is_sparse else _BIAS_FEATURES
        bias_effect = max(effects.max(), effects.sum() / n_features) or objective.delta
        scale = np.append(1 / np.sqrt(total_weight * stiffness), math.sqrt(bias_effect))
        dtype = objective.standardizer.scale.dtype
        scale = scale.astype(dtype).astype(np.float64)
        standardizer = make_standardizer(self.shard.summary, self.centre, scale[:-1], False, dtype)
        if objective.has_bias:
            standardizer.centre[objective.width] = -scale[-1]  # it is staged as the bias's feature
        return standardizer, scale, np.append(1 - ridge / stiffness, 1)

    def _adapt_step(self, weights_moved: float, alphas_moved: float) -> None:
        """Long steps move the weights fast and short ones the alphas: help whichever lags."""
        if self.is_finishing:
            self.step_size *= _FINISHING_GROWTH
        else:
            change = (weights_moved / (alphas_moved + _TINY)) ** _ADAPTATION
            self.step_size *= min(max(change, 1 / _MOST_STEP_CHANGE), _MOST_STEP_CHANGE)
