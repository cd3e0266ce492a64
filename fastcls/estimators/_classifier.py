"""What every classifier does with its labels and its rows' weights."""

from collections.abc import Set
from typing import Any, ClassVar

import numpy as np
from numpy import ndarray
from sklearn.base import ClassifierMixin
from sklearn.utils import assert_all_finite, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from fastcls._input.checks import as_sample_weights
from fastcls._input.labels import class_weights
from fastcls._input.sparse import Matrix
from fastcls._runtime import forks
from fastcls.estimators._base import Estimator
from fastcls.estimators._sklearn_private import StrOptions, check_parameters

_N_SEEDS = 2**31  # as many as randint can draw where a C long has 32 bits
_drawing = forks.guarded_lock()  # NumPy's global generator holds a lock of its own


class Classifier(ClassifierMixin, Estimator):
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **Estimator._parameter_constraints,
        "class_weight": [dict, StrOptions({"balanced"}), None],
    }

    classes_: Any  # with several outputs, a list of each one's

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Measure the accuracy.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features)
            The rows to answer for.
        y : array-like of shape (n_queries,) or (n_queries, n_outputs)
            Their true labels.
        sample_weight : array-like of shape (n_queries,), optional
            Weighs the rows.

        Returns
        -------
        float
            The weighted share of the rows that are right, in all of their outputs.
        """
        y = plain_labels(y)
        if self._schema is not None and self._schema.target is not None:
            y = self._as_read(y)
        return super().score(X, y, sample_weight)

    def _as_read(self, y: Any) -> Any:
        """Labels as the command read them from its file. pandas keeps " yes", and makes 1 of 01."""
        with forks.importing():
            from fastcls._schema.classes import spelled_like

        return spelled_like(column_or_1d(y), self.classes_).tolist()

    def _check_call(self, y: Any) -> None:
        check_parameters(self)
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None.")

    def _training_data(self, X: Any, y: Any) -> tuple[Matrix, ndarray]:
        """Check all that `fit` is given, note the features and classes; return rows and codes."""
        self._check_call(y)
        rows = self._training_rows(X)
        self.classes_, codes = self._encode(y)
        check_lengths(rows, codes.shape[0])
        return rows, codes

    def _encode(self, y: Any) -> tuple[Any, ndarray]:
        return encoded(y)

    def _labels(self, codes: ndarray) -> ndarray:
        return self.classes_[codes]

    def _check_restored(self) -> None:
        super()._check_restored()
        outputs = self.classes_ if isinstance(self.classes_, list) else [self.classes_]
        if any(np.ndim(classes) != 1 for classes in outputs):
            raise ValueError("its classes are malformed")

    def _class_weights(self, totals: ndarray) -> ndarray:
        return class_weights(self.class_weight, self.classes_, totals)

    def _balanced(self, codes: ndarray, weights: ndarray) -> ndarray:
        """Each row's weight times its class's."""
        return weights * self._class_weights(np.bincount(codes, weights))[codes]

    def _row_weights(self, codes: ndarray, sample_weight: Any) -> ndarray:
        """Each row's sample weight times its class's."""
        if sample_weight is None and self.class_weight is None:
            self._check_classes(np.bincount(codes))
            return np.ones(len(codes))
        weights = self._balanced(codes, as_sample_weights(sample_weight, len(codes)))
        self._check_classes(np.bincount(codes, weights))
        return weights

    def _check_classes(self, totals: ndarray) -> None:
        """One class may have all of the weight, as it can in a bag of an ensemble."""
        if len(totals) < 2:
            name = type(self).__name__
            raise ValueError(f"{name} needs at least two classes, but y has 1 class.")
        if not totals.any():
            raise ValueError("No class has both a class weight and a sample weight above zero.")

    def _seed(self) -> int:
        with _drawing:
            return int(check_random_state(self.random_state).randint(_N_SEEDS))

    def _generator(self) -> np.random.Generator:
        return np.random.default_rng(self._seed())


def check_lengths(rows: Matrix, n_labels: int) -> None:
    if n_labels != len(rows):
        raise ValueError(f"X has {len(rows)} rows, but y has {n_labels} labels.")


def unit_mean(weights: ndarray) -> ndarray:
    """The weights scaled so that those above zero have mean 1, as a minibatch takes them to."""
    used = weights[weights > 0]
    return weights / (used.sum() / len(used))


def encoded(y: Any) -> tuple[ndarray, ndarray]:
    """The sorted classes, and each label's place among them.

    scikit-learn's checks take as long as a small fit, so labels that are sure to pass skip them.
    """
    labels = plain_labels(y)
    if _are_sure_to_pass(labels):
        classes, codes = _unique(labels)
        if len(classes) <= len(labels) // 2:  # of more, it warns
            return classes, codes
    return np.unique(as_labels(labels), return_inverse=True)


def _are_sure_to_pass(labels: Any) -> bool:
    is_list = type(labels) is ndarray and labels.ndim == 1 and len(labels) > 0
    return is_list and labels.dtype.kind in "biuU"


def batch_labels(y: Any, name: str) -> ndarray:
    """Checked. In one batch, most rows may have a class of their own."""
    labels = plain_labels(list(y) if isinstance(y, Set) else y)
    if _are_sure_to_pass(labels):
        return labels
    labels = column_or_1d(labels, warn=True)
    if not len(labels):
        raise ValueError(f"{name} is empty.")
    as_labels(np.tile(labels, 2))  # twice, or so many classes would draw a warning
    return labels


def are_known(classes: ndarray, labels: ndarray) -> ndarray:
    """For each label, whether it is among the sorted classes."""
    if not len(classes):
        return np.zeros(len(labels), bool)
    if isinstance(classes[0], str) != isinstance(labels[0], str):
        raise ValueError(
            f"Labels must be all text or all numbers: {labels[:1].tolist()[0]!r} cannot join "
            f"classes such as {classes[:1].tolist()[0]!r}."
        )
    return classes.take(classes.searchsorted(labels), mode="clip") == labels


def united(classes: ndarray, labels: ndarray) -> ndarray:
    """The sorted classes, with any new ones among the labels."""
    is_known = are_known(classes, labels)
    return classes if is_known.all() else np.union1d(classes, labels[~is_known])


def _unique(labels: ndarray) -> tuple[ndarray, ndarray]:
    """Small integers are counted, and need no sorting."""
    if labels.dtype.kind != "i" or labels.min() < 0 or labels.max() >= len(labels):
        return np.unique(labels, return_inverse=True)
    counts = np.bincount(labels)
    (classes,) = counts.nonzero()
    if len(classes) == len(counts):
        return classes.astype(labels.dtype), labels.astype(np.intp)
    return classes.astype(labels.dtype), (np.cumsum(counts > 0) - 1)[labels]


def plain_labels(y: Any) -> Any:
    """In a type that scikit-learn reads as it is. It takes pandas' nullable ones to float64."""
    if isinstance(y, ndarray) and y.dtype.kind == "T":  # NumPy's StringDType, which it cannot score
        return y.astype(object)
    if not hasattr(y, "isna") or (y.ndim == 2 and y.shape[1] != 1):
        return y
    is_missing = np.ravel(y.isna())
    if is_missing.any():
        raise ValueError(
            f"y contains NaN or a missing label (the first bad row is {is_missing.argmax()})."
        )
    return np.asarray(y.iloc[:, 0])[:, None] if y.ndim == 2 else np.asarray(y)


def as_labels(y: Any) -> ndarray:
    labels = column_or_1d(plain_labels(y), warn=True)
    assert_all_finite(labels, input_name="y")
    check_classification_targets(labels)
    return labels
