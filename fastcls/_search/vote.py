"""From the neighbours' labels and distances to class totals."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

from fastcls._input.checks import as_codes, as_count, as_weights
from fastcls._runtime.pool import blocks
from fastcls._search import sizes

_NEARLY_ALL = 0.99  # of the vote, that the nearest neighbour takes if the vote is one-sided
_MOST_QUERIES = 0.9  # the share of the queries for which it must do so
_MANY_CLASSES = 10  # for each neighbour: sorting its label then costs less than their totals
_LEAST_DISTANCE = 1e-149  # whose inverse is still an allowed weight

Cells = tuple[ndarray, tuple[ndarray, ndarray]]  # of a sparse matrix: values, rows and columns


def knn_vote(labels: ArrayLike, n_classes: int, weights: ArrayLike | None = None) -> ndarray:
    """Add up each query's neighbours' votes, by class.

    Parameters
    ----------
    labels : array-like of shape (n_queries, k)
        The neighbours' class codes, from 0 to n_classes − 1.
    n_classes : int
        The columns of the result.
    weights : array-like of shape (n_queries, k), optional
        Each neighbour's vote. By default 1.

    Returns
    -------
    ndarray of shape (n_queries, n_classes)
        The total for each class, in float64.

    Examples
    --------
    >>> from fastcls import knn_vote
    >>> knn_vote([[2, 0, 2]], n_classes=3).tolist()
    [[1.0, 0.0, 2.0]]
    """
    codes = as_codes(labels, as_count(n_classes, "n_classes"), "labels")
    if codes.ndim != 2:
        raise ValueError(f"labels must have shape (n, k), got {codes.shape}.")
    votes = None if weights is None else as_weights(weights, codes.shape, "weights")
    return _count(codes, int(n_classes), votes)


def _count(codes: ndarray, n_classes: int, votes: ndarray | None) -> ndarray:
    size = len(codes) * n_classes
    cells = codes + np.arange(0, size, n_classes, dtype=np.int64)[:, None]
    totals = np.bincount(cells.ravel(), None if votes is None else votes.ravel(), size)
    return totals.reshape(len(codes), n_classes).astype(np.float64, copy=False)


@dataclass(frozen=True)
class Vote:
    """A classifier's vote. It takes the neighbours' sorted distances, class codes and weights."""

    rule: str | Callable[[ndarray], Any] | None
    temperature: float
    classes: ndarray
    class_weights: ndarray  # for a sparse matrix of labels, each one's for 0 and for 1

    def winners(
        self, distances: ndarray, codes: ndarray, weights: ndarray | None = None
    ) -> ndarray:
        best = np.empty(len(codes), np.int64)
        k = codes.shape[1]
        n_totals = min(len(self.classes), _MANY_CLASSES * k)
        for span in blocks(len(codes), sizes.VOTE_TOTALS // (n_totals + k)):
            neighbors = distances[span], codes[span], None if weights is None else weights[span]
            if n_totals == len(self.classes):
                best[span] = self.totals(*neighbors).argmax(axis=1)
            else:
                best[span] = self._winners_among_neighbors(*neighbors)
        return self.classes[best]

    def _winners_among_neighbors(
        self, distances: ndarray, codes: ndarray, weights: ndarray | None
    ) -> ndarray:
        """With a total for each neighbour's class alone. The sums and the ties are the same."""
        row_ids = np.arange(len(codes), dtype=np.int64)
        candidates = np.sort(codes, axis=1)
        offsets = len(self.classes) * row_ids[:, None]  # so that all rows make one sorted list
        places = np.searchsorted((candidates + offsets).ravel(), codes + offsets) % codes.shape[1]
        totals = _count(places, codes.shape[1], self._votes(distances, weights))
        totals *= self.class_weights[candidates]
        _check_some_vote(totals)
        return candidates[row_ids, totals.argmax(axis=1)]

    def shares(self, distances: ndarray, codes: ndarray, weights: ndarray | None = None) -> ndarray:
        totals = self.totals(distances, codes, weights)
        return np.divide(totals, totals.sum(axis=1, keepdims=True), out=totals)

    def borne_labels(self, distances: ndarray, labels: Any, weights: ndarray | None) -> Cells:
        """`labels` is a CSR matrix, with a row for each neighbour. A tie goes against a label."""
        places, totals = self._label_totals(distances, labels, weights)
        places = places[totals[:, 1] > totals[:, 0]]
        return np.ones(len(places), np.int64), np.divmod(places, len(self.classes))

    def label_shares(self, distances: ndarray, labels: Any, weights: ndarray | None) -> Cells:
        places, totals = self._label_totals(distances, labels, weights)
        has_votes = totals[:, 1] > 0
        shares = totals[has_votes, 1] / totals[has_votes].sum(axis=1)
        return shares, np.divmod(places[has_votes], len(self.classes))

    def _label_totals(
        self, distances: ndarray, labels: Any, weights: ndarray | None
    ) -> tuple[ndarray, ndarray]:
        """The votes against and for each label that a neighbour bears, and its flat place."""
        k = distances.shape[1]
        n_labels = len(self.classes)
        votes = self._votes(distances, weights)
        if votes is not None:
            _check_some_vote(votes)
        most_labels = int(np.diff(labels.indptr[::k]).max())  # of one query's neighbours
        all_places = []
        all_totals = []
        for span in blocks(len(distances), sizes.VOTE_TOTALS // (1 + most_labels * k)):
            cells = labels[span.start * k : span.stop * k].tocoo()
            queries, ranks = np.divmod(cells.row.astype(np.int64) + span.start * k, k)
            places, which = np.unique(queries * n_labels + cells.col, return_inverse=True)
            is_borne = np.zeros((len(places), k), np.int8)
            is_borne[which, ranks] = 1
            totals = _count(is_borne, 2, None if votes is None else votes[places // n_labels])
            all_places.append(places)
            all_totals.append(totals * self.class_weights[places % n_labels])
        return np.concatenate(all_places), np.concatenate(all_totals)

    def warn_if_one_sided(self, distances: ndarray) -> None:
        if self._is_one_sided(distances):
            spread = np.median(distances[:, -1] - distances[:, 0])
            warnings.warn(
                f"At temperature = {self.temperature:g} the nearest neighbour has nearly all of "
                f"the vote, as if n_neighbors were 1. For these distances, try {spread:.2g}.",
                stacklevel=7,  # the caller of predict
            )

    def _is_one_sided(self, distances: ndarray) -> bool:
        """Whether a softmax's temperature leaves nearly every vote to the nearest neighbour."""
        if self.rule != "softmax" or distances.shape[1] < 2:
            return False
        unmatched = distances[distances[:, 0] != 0]  # a query's own copy deserves the vote
        votes = self._weights(unmatched)
        assert votes is not None
        is_taken = votes[:, 0] > _NEARLY_ALL * votes.sum(axis=1)
        return bool(is_taken.sum() > _MOST_QUERIES * len(distances))

    def totals(self, distances: ndarray, codes: ndarray, weights: ndarray | None = None) -> ndarray:
        totals = _count(codes, len(self.classes), self._votes(distances, weights))
        totals *= self.class_weights
        _check_some_vote(totals)
        return totals

    def _votes(self, distances: ndarray, weights: ndarray | None) -> ndarray | None:
        """Each neighbour's. None stands for one each."""
        if weights is None:
            return self._weights(distances)
        if not callable(self.rule):  # or a near row of weight 0 would crowd the others out
            distances = np.where(weights > 0, distances, np.inf)
        # Scaled by a power of two, the weights cannot overflow and ties stay ties.
        scaled = np.ldexp(weights, -np.frexp(weights.max(axis=1, keepdims=True))[1])
        votes = self._weights(distances)
        return scaled if votes is None else np.where(weights > 0, votes * scaled, 0)

    def _weights(self, distances: ndarray) -> ndarray | None:
        if callable(self.rule):
            weights = self.rule(distances)
            return as_weights(weights, distances.shape, "The result of the weights function")
        if self.rule not in ("softmax", "distance"):
            return None
        nearest = distances.min(axis=1, keepdims=True)
        with np.errstate(all="ignore"):
            if self.rule == "softmax":
                return np.exp((nearest - distances) / self.temperature)
            inverse = 1 / np.maximum(distances, _LEAST_DISTANCE)
            # Points that coincide with the query outvote all others.
            return np.where(nearest == 0, distances == 0, inverse)


def _check_some_vote(totals: ndarray) -> None:
    if not totals.any(axis=1).all():
        raise ValueError("All neighbours of a row have weight 0: see weights and class_weight.")
