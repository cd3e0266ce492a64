"""Predicting from scores, as the linear models and the net do."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy import ndarray
from scipy.special import log_softmax, softmax
from sklearn.utils.validation import check_is_fitted

from fastcls._input.sparse import Matrix, dense
from fastcls._runtime.pool import blocks
from fastcls.estimators._classifier import Classifier

SCORED_ROWS = 4096  # at once, so that no float copy of all rows is made
_SCORED_VALUES = 2**19  # fewer if they are wide: 4 MB


class ArgmaxClassifier(Classifier):
    """A model that gives each class a score, and predicts the highest."""

    def _forward(self, rows: ndarray) -> ndarray:
        raise NotImplementedError

    def _from_scores(self, X: Any, finish: Callable[[ndarray], ndarray]) -> ndarray:
        return self._finish_rows(self._rows_to_predict(X), finish)

    def _finish_rows(self, rows: Matrix, finish: Callable[[ndarray], ndarray]) -> ndarray:
        return np.concatenate([finish(scores) for scores in self._score_blocks(rows)])

    def _score_blocks(self, rows: Matrix) -> Iterator[ndarray]:
        for span in blocks(len(rows), min(SCORED_ROWS, _SCORED_VALUES // rows.shape[1])):
            yield self._forward(np.asarray(dense(rows[span]), float))

    def predict(self, X: Any) -> ndarray:
        """Find the class with the highest score.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features)
            The rows to answer for.

        Returns
        -------
        ndarray of shape (n_queries,)
            Each row's class.
        """
        check_is_fitted(self)
        classes = self.classes_
        return self._from_scores(X, lambda scores: classes[scores.argmax(axis=1)])


# The two methods of a model whose scores are logits.


def predict_proba(self: ArgmaxClassifier, X: Any) -> ndarray:
    """Find each class's probability: the softmax of the scores.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_queries, n_features)
        The rows to answer for.

    Returns
    -------
    ndarray of shape (n_queries, n_classes)
        In float64, with the classes in the order of `classes_`.
    """
    return self._from_scores(X, partial(softmax, axis=1))


def predict_log_proba(self: ArgmaxClassifier, X: Any) -> ndarray:
    """Find the logarithm of each class's probability.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_queries, n_features)
        The rows to answer for.

    Returns
    -------
    ndarray of shape (n_queries, n_classes)
        Finite even where the probability rounds to 0.
    """
    return self._from_scores(X, partial(log_softmax, axis=1))
