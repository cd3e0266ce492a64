"""Scores a model on a fold's validation rows, with their weights, even if a class is missing.

A scorer's metric and its options are private attributes. Only this file reads them.
"""

import warnings
from copy import copy
from inspect import signature
from typing import Any

import numpy as np
from numpy import ndarray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import average_precision_score, check_scoring, roc_auc_score
from sklearn.utils.metaestimators import available_if

_RANKINGS = roc_auc_score, average_precision_score  # which have no value for a class with no rows


class FoldScorer:
    def __init__(self, estimator: Any, is_weighted: bool) -> None:
        self.classes, self.is_accuracy = estimator.classes_, estimator.scoring is None
        self.scorer = check_scoring(estimator, estimator.scoring)
        self.metric = getattr(self.scorer, "_score_func", self.scorer)
        self.is_weighted = is_weighted
        if is_weighted and not self.is_accuracy and not _takes(self.metric, "sample_weight"):
            message = "scoring takes no sample_weight, so the weights reach only the fits."
            warnings.warn(message, stacklevel=2)
            self.is_weighted = False

    def __call__(self, model: Any, X: ndarray, codes: ndarray, weights: ndarray) -> float:
        """NaN if these rows can give no score."""
        scorer, labels = self.scorer, self.classes[codes]
        if self.is_accuracy:
            return float(np.average(model.predict(X) == labels, weights=weights))
        present = self.classes[np.unique(codes)]
        lacks_class = min(len(present), len(model.classes_)) < len(self.classes)
        if lacks_class and self.metric in _RANKINGS:
            if len(present) < 2:
                return np.nan
            model = _WithClasses(model, present)
        elif lacks_class and getattr(scorer, "_response_method", "predict") != "predict":
            model = _WithClasses(model, self.classes)
            if _takes(self.metric, "labels"):
                scorer = copy(scorer)
                scorer._kwargs = {"labels": self.classes} | scorer._kwargs
        if self.is_weighted:
            return scorer(model, X, labels, sample_weight=weights)
        return scorer(model, X, labels)


class _WithClasses(ClassifierMixin, BaseEstimator):
    """A fitted model's scores, for another list of classes."""

    def __init__(self, model: Any, classes: ndarray) -> None:
        self.model, self.classes = model, classes

    @property
    def classes_(self) -> ndarray:
        return self.classes

    @available_if(lambda self: hasattr(self.model, "predict_proba"))
    def predict_proba(self, X: ndarray) -> ndarray:
        """Given that the class is one of these. A class that the model never saw gets 0."""
        is_same = self.model.classes_[:, None] == self.classes
        shares = self.model.predict_proba(X) @ is_same
        shares[~shares.any(axis=1)] = 1
        return shares / shares.sum(axis=1, keepdims=True)

    @available_if(lambda self: hasattr(self.model, "decision_function"))
    def decision_function(self, X: ndarray) -> ndarray:
        """A model with this method is linear, and knows every class."""
        scores = self.model.decision_function(X)
        if scores.ndim == 1:
            return scores
        scores = scores[:, np.isin(self.model.classes_, self.classes)]
        return scores[:, 1] - scores[:, 0] if len(self.classes) == 2 else scores


def _takes(function: Any, name: str) -> bool:
    return name in signature(function).parameters
