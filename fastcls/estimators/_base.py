"""What every estimator does with its input."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from numpy import ndarray
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import assert_all_finite, check_random_state, column_or_1d
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fastcls._ops.checks import as_matrix, as_sample_weights, as_values, check_finite
from fastcls._ops.labels import class_weights
from fastcls._ops.sparse import Matrix, dense, unwrapped
from fastcls._runtime import forks
from fastcls._runtime.pool import blocks, thread_count
from fastcls._runtime.progress import Progress
from fastcls.estimators._state import Stateful

POSITIVE = Interval(Real, 0, None, closed="neither")
NOT_NEGATIVE = Interval(Real, 0, None, closed="left")
COUNT = Interval(Integral, 1, None, closed="left")
SCHEDULES = StrOptions({"adaptive", "constant"})
SCORED_ROWS, _SCORED_VALUES = 4096, 2**19  # at once, so that no float copy of all rows is made
_drawing = forks.guarded_lock()  # NumPy's global generator holds a lock of its own


class Estimator(Stateful, BaseEstimator):
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_jobs": [Integral, None],
        "verbose": ["verbose"],
    }

    @classmethod
    @cache
    def _get_param_names(cls) -> list[str]:
        """scikit-learn would inspect the signature again at every fit."""
        return super()._get_param_names()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @property
    def _threads(self) -> int:
        return thread_count(self.n_jobs)

    def _progress(self, label: str, total: float) -> Progress:
        return Progress(label, total, bool(self.verbose))

    def _training_rows(self, X: Any) -> Matrix:
        """Check X, and note its features."""
        values = as_values(X, "X")
        rows = as_matrix(values, "X")
        check_finite(rows, "X", self._threads)
        if hasattr(X, "columns"):
            validate_data(self, X, skip_check_array=True)
        else:  # as validate_data would, whose search for a kind of frame shows in a small fit
            self.__dict__.pop("feature_names_in_", None)
            self.n_features_in_ = rows.shape[1]
        self._row_shape = values.shape[1:]
        self.__dict__.pop("_schema", None)
        return rows

    def _rows_to_predict(self, X: Any, name: str = "X") -> Matrix:
        check_is_fitted(self)
        if self._schema is not None:
            X = self._schema.encode(X)
        rows = as_matrix(X, name)
        if hasattr(X, "columns"):
            validate_data(self, X, skip_check_array=True, reset=False)
        elif hasattr(self, "feature_names_in_") or rows.shape[1] != self.n_features_in_:
            # For its message.
            validate_data(self, unwrapped(rows), skip_check_array=True, reset=False)
        check_finite(rows, name, self._threads)
        return rows


class Classifier(ClassifierMixin, Estimator):
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **Estimator._parameter_constraints,
        "class_weight": [dict, StrOptions({"balanced"}), None],
    }

    classes_: Any  # with several outputs, a list of each one's

    def _check_call(self, y: Any) -> None:
        self._validate_params()
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None.")

    def _training_data(self, X: Any, y: Any) -> tuple[Matrix, ndarray]:
        """Check all that `fit` is given, note the features and classes; return rows and codes."""
        self._check_call(y)
        rows = self._training_rows(X)
        self.classes_, codes = self._encode(y)
        if len(codes) != len(rows):
            raise ValueError(f"X has {len(rows)} rows, but y has {len(codes)} labels.")
        return rows, codes

    def _encode(self, y: Any) -> tuple[Any, ndarray]:
        return encoded(as_labels(y))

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

    def _generator(self) -> np.random.Generator:
        with _drawing:
            seed = check_random_state(self.random_state).randint(2**31)
        return np.random.default_rng(seed)


class Scoring(Classifier):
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
        """The class of each row."""
        check_is_fitted(self)
        classes = self.classes_
        return self._from_scores(X, lambda scores: classes[scores.argmax(axis=1)])


class Probabilistic(Scoring):
    def predict_proba(self, X: Any) -> ndarray:
        """Each class's probability: the softmax of the scores."""
        return self._from_scores(X, partial(softmax, axis=1))

    def predict_log_proba(self, X: Any) -> ndarray:
        """The logarithms of the probabilities, which are finite even where those round to 0."""
        return self._from_scores(X, partial(log_softmax, axis=1))


def unit_mean(weights: ndarray) -> ndarray:
    """The weights scaled so that those above zero have mean 1, as a minibatch takes them to."""
    return weights / weights[weights > 0].mean()


def _are_small_integers(y: Any) -> bool:
    """The commonest labels, for which the general routines would take as long as a small fit."""
    if type(y) is not ndarray or y.ndim != 1 or y.dtype.kind != "i" or not len(y):
        return False
    return bool(y.min() >= 0 and y.max() < len(y) // 2)


def encoded(labels: ndarray) -> tuple[ndarray, ndarray]:
    """The sorted classes, and each label's place among them."""
    if not _are_small_integers(labels):
        return np.unique(labels, return_inverse=True)
    is_class = np.bincount(labels) > 0
    return np.flatnonzero(is_class).astype(labels.dtype), (np.cumsum(is_class) - 1)[labels]


def as_labels(y: Any) -> ndarray:
    if _are_small_integers(y):
        return y
    labels = column_or_1d(y, warn=True)
    assert_all_finite(labels, input_name="y")
    check_classification_targets(labels)
    return labels
