"""Scores a model on a fold's validation rows, with their weights, even if a class is missing."""

import warnings
from inspect import signature
from typing import Any

import numpy as np
from numpy import ndarray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import average_precision_score, check_scoring, roc_auc_score
from sklearn.utils.metaestimators import available_if

from fastcls._input.labels import ClassFinder, as_number
from fastcls.estimators._sklearn_private import metric_of, options_of, takes_scores, with_options

_INT64_LIMIT = 2**63  # a larger label would not fit an array of integers
_RANKINGS = roc_auc_score, average_precision_score  # which have no value for a class with no rows
_NEED_TWO_CLASSES = "roc_auc", "average_precision", "likelihood_ratio", "d2_"  # in metrics' names


class FoldScorer:
    def __init__(self, estimator: Any, is_weighted: bool) -> None:
        self.classes = estimator.classes_
        self.is_accuracy = estimator.scoring is None
        self.scorer = check_scoring(estimator, estimator.scoring)
        self.metric = metric_of(self.scorer)
        self.is_weighted = is_weighted
        self.has_outputs = isinstance(self.classes, list)
        self.numbers = _whole_numbers(self.classes) if self._takes_numbers() else None
        if self.numbers is not None:
            self.classes = np.sort(self.numbers)
        self.labels_of = estimator._labels
        self.given_classes = estimator.classes_
        self._name_the_positive_class()
        if is_weighted and not self.is_accuracy and not _takes(self.metric, "sample_weight"):
            message = "scoring takes no sample_weight, so the weights reach only the fits."
            warnings.warn(message, stacklevel=2)
            self.is_weighted = False

    def _takes_numbers(self) -> bool:
        """Whether text labels, as a table's are, may stand for the numbers that they spell.

        Not for a user's own metric, or one whose options name a label as text.
        """
        is_standard = getattr(self.metric, "__module__", "").startswith("sklearn.")
        if self.is_accuracy or self.has_outputs or not is_standard:
            return False
        options = options_of(self.scorer) or {}
        named = [options.get("pos_label"), *np.ravel(options.get("labels", []))]
        return not any(isinstance(label, str) for label in named)

    def _name_the_positive_class(self) -> None:
        """A metric's default is 1. If two classes have no such label, it is the second."""
        options = options_of(self.scorer)
        if self.has_outputs or len(self.classes) != 2 or options is None:
            return
        is_averaged = options.get("average", "binary") != "binary"
        if is_averaged or not _takes(self.metric, "pos_label"):
            return
        place = ClassFinder(self.classes).place(options.get("pos_label", 1))
        if place is None and "pos_label" in options:
            return  # the metric will say what is wrong
        positive = self.classes.tolist()[1 if place is None else place]
        self.scorer = with_options(self.scorer, pos_label=positive)

    def __call__(self, model: Any, X: ndarray, codes: ndarray, weights: ndarray) -> float:
        """NaN if these rows can give no score."""
        scorer = self.scorer
        labels = self.labels_of(codes)
        if self.numbers is not None:
            own_numbers = self.numbers[np.searchsorted(self.given_classes, model.classes_)]
            model = _Renamed(model, own_numbers)
            labels = self.numbers[codes]
        if self.is_accuracy:
            is_right = (model.predict(X) == labels).reshape(len(labels), -1).all(axis=1)
            return float(np.average(is_right, weights=weights))
        options = {"sample_weight": weights} if self.is_weighted else {}
        if self.has_outputs:
            return scorer(model, X, labels, **options)
        present = np.unique(labels)
        lacks_class = min(len(present), len(model.classes_)) < len(self.classes)
        name = getattr(self.metric, "__name__", "")
        if len(present) < 2 and any(word in name for word in _NEED_TWO_CLASSES):
            return np.nan
        if lacks_class and self.metric in _RANKINGS:
            model = _WithClasses(model, present)
            if len(present) == 2 < len(self.classes) and _takes(self.metric, "pos_label"):
                scorer = with_options(scorer, pos_label=present[1])
        elif lacks_class and takes_scores(scorer):
            model = _WithClasses(model, self.classes)
            if _takes(self.metric, "labels") and "labels" not in (options_of(scorer) or {}):
                scorer = with_options(scorer, labels=self.classes)
        return scorer(model, X, labels, **options)


class _WithClasses(ClassifierMixin, BaseEstimator):
    """A fitted model's scores, for another list of classes."""

    def __init__(self, model: Any, classes: ndarray) -> None:
        self.model = model
        self.classes = classes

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


class _Renamed(ClassifierMixin, BaseEstimator):
    """A fitted model with another name for each class. Its columns follow the sorted names."""

    def __init__(self, model: Any, names: ndarray) -> None:
        self.model = model
        self.names = names

    @property
    def classes_(self) -> ndarray:
        return np.sort(self.names)

    def predict(self, X: ndarray) -> ndarray:
        return self.names[np.searchsorted(self.model.classes_, self.model.predict(X))]

    @available_if(lambda self: hasattr(self.model, "predict_proba"))
    def predict_proba(self, X: ndarray) -> ndarray:
        return self.model.predict_proba(X)[:, np.argsort(self.names)]

    @available_if(lambda self: hasattr(self.model, "decision_function"))
    def decision_function(self, X: ndarray) -> ndarray:
        scores = self.model.decision_function(X)
        if scores.ndim == 2:
            return scores[:, np.argsort(self.names)]
        return scores if self.names[0] < self.names[1] else -scores


def _whole_numbers(classes: ndarray) -> ndarray | None:
    """If the labels are text, and each spells a different one."""
    if not isinstance(classes[0], str):
        return None
    numbers = [as_number(label) for label in classes]
    small = [n for n in numbers if n is not None and n.copy_abs() < _INT64_LIMIT]
    whole = [int(n) for n in small if n == int(n)]
    return np.array(whole) if len(set(whole)) == len(classes) else None


def _takes(function: Any, name: str) -> bool:
    return name in signature(function).parameters
