"""Finds the columns that no solver could work on as they are, and a basis in which it can.

A start and an end time differ by a ten-millionth of their spread. The Hessian squares that ratio,
and float64 has no digits left for it. Rotated to their sum and their difference, they are ordinary.
"""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy import ndarray
from scipy import linalg
from scipy.linalg import lapack

from fastcls._runtime.log import log
from fastcls._training.basis import Basis
from fastcls._training.features import Features, describe
from fastcls._training.full_batch import costs
from fastcls._training.full_batch.large_columns import column_sums
from fastcls._training.full_batch.large_columns.balancing import HUGE
from fastcls._training.full_batch.newton_system import cholesky
from fastcls._training.shard import Shards

_EPSILON = float(np.finfo(np.float64).eps)
_FAR = 1e6  # a sparse column's mean, in its deviations. Uncentred, its scores lose so much of it
_TOL_SHARE = 1e-3  # or less far, if that loss would be more than this share of tol
_ALIKE = 1e5  # a column's variance, over what the others leave of it. Photos' pixels stay below
_UNUSUAL = 100  # times the typical column's, since a rotation helps only if a few stand out
_MOST_CLASSES = 8  # the largest, within each of which huge columns are compared too
_ROWS_PER_COLUMN = 4  # with fewer, any columns look alike
_MOST_COLUMNS = 2048  # that are compared at once: a few matrices of 32 MB
_ROTATION_BUDGET = 16  # times that for comparing, as columns that were found alike are worth more
_MOST_ROUNDS = 3  # each resolves eight more digits of the columns' differences
_TRACE = 1e-13  # of the columns that were rotated: so little may be the rotation's own error
_EXPLAINED = 1e-10  # and is, if the other columns explain all but this share of its variance


class View(NamedTuple):
    """The training set in some basis."""

    basis: Basis
    shards: Shards
    features: Features


class Rebaser:
    """Keeps the best view so far. Each but the first holds a copy of the rows."""

    def __init__(
        self, shards: Shards, features: Features, has_bias: bool, most_inflation: float
    ) -> None:
        self.raw = self.view = View(Basis.identity(shards.summary.width), shards, features)
        self.has_bias = has_bias
        self.least_alike = min(most_inflation, _ALIKE)
        self.has_prepared = False
        self.has_tried_classes = False
        self.n_cleared = 0  # so many of the widest columns were compared, and none were alike

    def prepare(self, reg: float, tol: float, budget: float) -> None:
        """Before a fit, deal with what is sure to stop it."""
        if not self.has_prepared and self._variances().max() > self._huge_variance(reg):
            self.has_prepared = True
            self.improve(reg, budget)
        if self.has_bias and self.view.shards.summary.is_sparse:  # dense rows are centred as read
            centre = self.view.features.centre
            farthest = min(_FAR, max(_TOL_SHARE * tol / _EPSILON, 1))
            is_far = abs(centre) > farthest * np.sqrt(self._variances() + reg)
            if is_far.any():
                with suppress(MemoryError):  # the gap will show it, if it matters
                    self._adopt(self.view.basis.shifted(np.where(is_far, centre, 0)))
                    log.debug("basis: centred the sparse columns %s", np.flatnonzero(is_far))

    def improve(self, reg: float, budget: float) -> bool:
        """Rotate the columns that are large and alike, if there are any and the budget allows."""
        before = self.view
        columns = self._widest(self.least_alike * reg, reg, budget)
        if len(columns) <= self.n_cleared and budget < math.inf:
            return False
        with suppress(MemoryError):  # the fit goes on as it can, and warns if it falls short
            for _ in range(_MOST_ROUNDS):
                if not self._rotate(columns, None, reg, budget):
                    break
            if self.view is before and not self.has_tried_classes:
                self._rotate_for_a_class(reg, budget)
        return self.view is not before

    def _rotate(self, columns: ndarray, label: int | None, reg: float, budget: float) -> bool:
        """Those of the columns that are alike over all rows, or over one class's."""
        if len(columns) < 2:
            return False
        centre = self._centre(label)
        covariance = self._covariance(columns, centre, label)
        is_alike = self._are_alike(_inflation(covariance, reg), reg)
        alike = columns[is_alike]
        if len(alike) < 2 and label is None:
            self.n_cleared = len(columns)
        if len(alike) < 2:
            return False
        is_needed = self._variances()[alike].max() > self._huge_variance(reg)
        is_cheap = costs.rotation(self.view.shards.summary, len(alike)) <= _ROTATION_BUDGET * budget
        if not (is_needed or is_cheap):
            return False
        shift = np.zeros(len(centre))
        shift[alike] = centre[alike]
        rotation = _decorrelation(covariance[np.ix_(is_alike, is_alike)])
        self._adopt(self.view.basis.shifted(shift).turned(alike, rotation))
        self._drop_traces(reg)
        log.debug("basis: rotated the large and alike columns %s", alike)
        return True

    def _are_alike(self, inflation: ndarray, reg: float) -> ndarray:
        are_most_large = np.median(self._variances()) > self.least_alike * reg
        typical = np.median(inflation) if are_most_large else 1
        return inflation > np.clip(_UNUSUAL * typical, self.least_alike, _ALIKE)

    def _rotate_for_a_class(self, reg: float, budget: float) -> None:
        """An end time of 0, in rows of one class that never ended, hides how alike the rest are."""
        columns = self._widest(self._huge_variance(reg), reg, budget)
        if len(columns) < 2:
            return
        self.has_tried_classes = True
        class_rows = self.view.features.class_shares * self.view.shards.summary.n_rows
        for label in np.argsort(-class_rows, kind="stable")[:_MOST_CLASSES]:
            has_rows = class_rows[label] >= _ROWS_PER_COLUMN * len(columns)
            if has_rows and self._rotate(columns, int(label), reg, budget):
                return

    def _drop_traces(self, reg: float) -> None:
        """Where one column is exactly the sum of others, a rotation leaves a trace of them.

        A solver would put a huge weight on it, which the user's columns could not carry.
        """
        shift, rotated, rotation = self.view.basis
        variances = self._variances()[rotated]
        sources = self._variances(self.raw)[rotated] @ rotation**2
        is_small = variances <= _TRACE**2 * sources
        is_trace = is_small & rotation.any(axis=0)
        if is_trace.any() and reg > 0:  # the bound needs to be sure
            is_trace[is_trace] = self._are_redundant(is_trace, ~is_small)
        if is_trace.any():
            self._adopt(Basis(shift, rotated, rotation * ~is_trace))

    def _are_redundant(self, is_suspect: ndarray, is_other: ndarray) -> ndarray:
        """For some of the rotated columns, whether each is a tiny multiple of others."""
        rotated = self.view.basis.rotated
        covariance = self._covariance(rotated, self._centre(None), None)
        correlations = _correlations(covariance)
        sides = correlations[np.ix_(is_other, is_suspect)]
        shares = linalg.lstsq(correlations[np.ix_(is_other, is_other)], sides)[0]
        spreads = np.sqrt(covariance.diagonal())
        factors = shares * spreads[is_suspect] / spreads[is_other, None]
        is_explained = np.sum(shares * sides, axis=0) > 1 - _EXPLAINED
        # Without it, the others need larger weights: the penalty grows by their factors squared.
        return is_explained & (np.sum(factors**2, axis=0) < _EPSILON)

    def _adopt(self, basis: Basis) -> None:
        shards = self.raw.shards.rebased(basis)
        self.view = View(basis, shards, describe(shards, len(self.raw.features.class_shares)))

    def _huge_variance(self, reg: float) -> float:
        """Without a penalty, C = 1 sets the scale."""
        return HUGE * (reg or 1 / self.raw.shards.summary.n_rows)

    def _centre(self, label: int | None) -> ndarray:
        """Of all rows or of one class's, as far as a bias can take it up."""
        features = self.view.features
        if not self.has_bias:
            return np.zeros_like(features.centre)
        return features.centre if label is None else features.centre + features.class_means[label]

    def _variances(self, view: View | None = None) -> ndarray:
        features = (view or self.view).features
        return features.variances if self.has_bias else features.variances + features.centre**2

    def _covariance(self, columns: ndarray, centre: ndarray, label: int | None) -> ndarray:
        shards = self.view.shards
        sums = shards.total(column_sums.covariance, columns, centre[columns], label)
        return sums / shards.summary.weight

    def _widest(self, least_variance: float, reg: float, budget: float) -> ndarray:
        """Of the columns above a variance, the huge ones and as many as the budget can compare."""
        variances = self._variances()
        large = np.flatnonzero(variances > least_variance)
        count = min(len(large), _MOST_COLUMNS)
        if budget < math.inf:
            count = min(count, self.view.shards.summary.n_rows // _ROWS_PER_COLUMN)
        while count and costs.comparison(self.view.shards.summary, count) > budget:
            count //= 2
        n_huge = np.count_nonzero(variances > self._huge_variance(reg))
        count = max(count, min(int(n_huge), _MOST_COLUMNS))
        return np.sort(large[np.argsort(-variances[large], kind="stable")[:count]])


def _correlations(covariance: ndarray) -> ndarray:
    variances = covariance.diagonal()
    scale = 1 / np.sqrt(np.where(variances > 0, variances, 1))
    return covariance * scale * scale[:, None]


def _inflation(covariance: ndarray, reg: float) -> ndarray:
    """Each column's variance inflation factor: the diagonal of the inverse of the correlations.

    A difference whose variance is below reg is lost in the penalty, so reg is added to each.
    """
    matrix = _correlations(covariance + reg * np.eye(len(covariance)))
    factor = cholesky(matrix, len(matrix) * _EPSILON)
    return lapack.dpotri(factor, lower=True)[0].diagonal()


def _decorrelation(covariance: ndarray) -> ndarray:
    """A rotation after which the columns are far from alike.

    It is Q from L = QR, for the pivoted Cholesky factor L. Unlike eigenvectors, that keeps small
    columns apart beside huge ones.
    """
    factor, pivots, rank, _ = lapack.dpstrf(covariance, tol=0, lower=True)
    rotation = np.empty_like(covariance)
    rotation[pivots - 1] = linalg.qr(np.tril(factor)[:, :rank])[0]
    return rotation
