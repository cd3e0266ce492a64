"""Predicting from scores, as the linear models and the net do."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import frozen
from fastcls._input.sparse import Matrix, with_index_type
from fastcls._training.prediction import Answer, Layers, predict
from fastcls.estimators._classifier import Classifier
from fastcls.estimators._state import on_a_snapshot

_NUMBER_TYPES = "f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"


class ArgmaxClassifier(Classifier):
    """A model that gives each class a score, and predicts the highest."""

    def _layers(self, width: int) -> Layers:
        raise NotImplementedError

    def _warm_up(self) -> None:
        width = self.n_features_in_
        for rows in every_kind_of_rows(width, _NUMBER_TYPES):
            self._answer_rows(rows, Answer.WINNER, self._threads)

    @on_a_snapshot
    def _answer(self, X: Any, answer: Answer) -> ndarray:
        return self._answer_rows(self._unchecked_rows(X, "X"), answer, self._threads)

    def _answer_rows(self, rows: Matrix, answer: Answer, threads: int) -> ndarray:
        found = predict(self._layers(rows.shape[1]), rows, answer, threads)
        if answer is Answer.WINNER:
            return self.classes_[found[:, 0].astype(np.intp)]
        return found[:, 0] if found.shape[1] == 1 else found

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
        return self._answer(X, Answer.WINNER)


def every_kind_of_rows(width: int, dtypes: Iterable[Any]) -> Iterator[Matrix]:
    """A row of zeros in each type, and then sparse ones."""
    for dtype in dtypes:
        yield frozen(np.zeros((1, width), dtype))
    for index_type in np.int32, np.int64:
        yield with_index_type(np.zeros((1, width)), index_type)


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
    return self._answer(X, Answer.PROBABILITIES)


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
    return self._answer(X, Answer.LOG_PROBABILITIES)
