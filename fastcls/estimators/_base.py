"""What every estimator does with its input."""

from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from numpy import ndarray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fastcls._ops.checks import as_numbers, as_rows, as_weights, check_finite
from fastcls._runtime.pool import thread_count
from fastcls._runtime.progress import Progress


class Classifier(ClassifierMixin, BaseEstimator):
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_jobs": [Integral, None],
        "verbose": ["verbose"],
    }

    @property
    def _threads(self) -> int:
        return thread_count(self.n_jobs)

    def _progress(self, label: str, total: float) -> Progress:
        return Progress(label, total, bool(self.verbose))

    def _training_data(self, X: Any, y: Any) -> tuple[ndarray, ndarray]:
        """Check all that `fit` is given, note the features and classes; return rows and codes."""
        self._validate_params()
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None.")
        rows, labels = as_rows(X, "X"), as_labels(y)
        if len(labels) != len(rows):
            raise ValueError(f"X has {len(rows)} rows, but y has {len(labels)} labels.")
        check_finite(rows, "X", self._threads)
        validate_data(self, X if hasattr(X, "columns") else rows, skip_check_array=True)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        return rows, codes

    def _rows_to_predict(self, X: Any) -> ndarray:
        check_is_fitted(self)
        rows = as_rows(X, "X")
        named = X if hasattr(X, "columns") else rows
        validate_data(self, named, skip_check_array=True, reset=False)
        check_finite(rows, "X", self._threads)
        return rows

    def _class_weights(self, totals: ndarray) -> ndarray:
        """The weight of each class, given the total sample weight that each has."""
        if self.class_weight == "balanced":
            return totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, np.inf)
        as_numbers(list((self.class_weight or {}).values()), "class_weight")
        weights = compute_class_weight(self.class_weight, classes=self.classes_, y=self.classes_)
        if not as_weights(weights, totals.shape, "class_weight").any():
            raise ValueError("class_weight must give some class a weight above zero.")
        return weights


def as_labels(y: Any) -> ndarray:
    labels = column_or_1d(y, warn=True)
    assert_all_finite(labels, input_name="y")
    check_classification_targets(labels)
    return labels
