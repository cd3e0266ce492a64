"""`partial_fit` for the models that learn by minibatches."""

from typing import Any, Self

import numpy as np
from numpy import ndarray

from fastcls._input.checks import as_batch_weights, as_codes, as_parameter, check_some_weight
from fastcls._input.sparse import Matrix
from fastcls._runtime import blas
from fastcls._training.minibatch.spread import Spread
from fastcls._training.minibatch.stream import Stream
from fastcls.estimators._argmax import ArgmaxClassifier, every_kind_of_rows
from fastcls.estimators._base import if_it_takes_batches
from fastcls.estimators._classifier import are_known, batch_labels, check_lengths
from fastcls.estimators._state import draft_of, one_at_a_time

_KEPT_CALLS = 1000  # in a curve, which must not grow for as long as a service runs


class Streaming(ArgmaxClassifier):
    _IN_STATE = ArgmaxClassifier._IN_STATE | {"_learned"}

    _learned: dict[str, Any] | None = None  # a Stream, in plain types. Older models have none

    @if_it_takes_batches
    @one_at_a_time
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn from one more batch, in one pass. It goes on from any earlier fit.

        The features need no scaling. The batches should come in no order of class.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training rows. Images of shape (n_samples, H, W) or (n_samples, H, W, C) count as
            rows.
        y : array-like of shape (n_samples,)
            Their labels.
        classes : array-like of shape (n_classes,), optional
            All the labels that will ever come. The first call needs them.
        sample_weight : array-like of shape (n_samples,), optional
            Multiplies each row's loss. None may be negative.

        Returns
        -------
        self
            The fitted estimator.
        """
        self._check_call(y)
        is_first = not self._is_fitted
        rows = self._batch_rows(X)
        self._take_classes(classes, is_first)
        codes = self._batch_codes(y)
        check_lengths(rows, len(codes))
        weights = as_batch_weights(sample_weight, len(rows)) * self._stream_class_weights()[codes]
        if is_first:
            check_some_weight(weights)
        if weights.any():
            self._learn_batch(rows, codes, weights, is_first)
        return self

    def _take_classes(self, classes: Any, is_first: bool) -> None:
        if classes is None:
            if is_first:
                raise ValueError("classes must be passed on the first call to partial_fit.")
            return
        named = np.unique(batch_labels(classes, "classes"))
        if is_first:
            self.classes_ = named
            self._check_classes(np.ones(len(named)))
        elif not np.array_equal(named, self.classes_):
            raise ValueError(
                f"classes={named!r} is not the same as on the last call, {self.classes_!r}."
            )

    def _batch_codes(self, y: Any) -> ndarray:
        labels = batch_labels(y, "y")
        unknown = labels[~are_known(self.classes_, labels)]
        if len(unknown):
            raise ValueError(
                f"y has the label {unknown[:1].tolist()[0]!r}, which is not in classes. The first "
                "call to partial_fit must name every class."
            )
        return np.searchsorted(self.classes_, labels)

    def _stream_class_weights(self) -> ndarray:
        if self.class_weight == "balanced":
            raise ValueError(
                "class_weight='balanced' needs all of y, so partial_fit takes a dict. "
                "scikit-learn's compute_class_weight can make one from a sample."
            )
        return self._class_weights(np.ones(len(self.classes_)))

    def _learn_batch(self, rows: Matrix, codes: ndarray, weights: ndarray, is_first: bool) -> None:
        stream = Stream() if is_first else self._stream
        if stream.seed is None:
            stream = stream._replace(seed=self._seed())
        if is_first:
            self.n_iter_ = 0
            self.loss_curve_: list[float] = []
        with blas.single_threaded():
            stream, objective = self._take_steps(stream, rows, codes, weights)
        self._keep_stream(stream)
        self.n_iter_ += 1
        self.loss_curve_ = latest(self.loss_curve_, objective)

    def _take_steps(
        self, stream: Stream, rows: Matrix, codes: ndarray, weights: ndarray
    ) -> tuple[Stream, float]:
        """Replace the weights. Also returns the batch's objective."""
        raise NotImplementedError

    @property
    def _stream(self) -> Stream:
        if self._learned is None:
            return Stream(is_measured=False)
        stream = Stream(**self._learned)
        return stream._replace(spread=stream.spread and Spread(*stream.spread))

    def _keep_stream(self, stream: Stream) -> None:
        self._learned = stream._asdict() | {"spread": stream.spread and tuple(stream.spread)}

    def _warm_up(self) -> None:
        super()._warm_up()
        if not hasattr(self, "partial_fit"):
            return
        for rows in every_kind_of_rows(self.n_features_in_, [np.float32, np.float64]):
            draft = draft_of(self)
            draft._keep_stream(self._stream._replace(seed=0))  # or it would draw from random_state
            draft._learn_batch(rows, np.zeros(1, np.int64), np.ones(1), is_first=False)

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"stream": self._learned}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        if state.get("stream"):
            self._learned = state["stream"]

    def _check_restored(self) -> None:
        super()._check_restored()
        stream = self._stream
        width = self.n_features_in_
        if stream.columns is not None:
            width = len(as_codes(stream.columns, width, "stream"))
        if stream.spread:
            as_parameter(stream.spread[1:], "stream", (2, width), "the features")


def latest(curve: list[float] | None, value: float) -> list[float]:
    return [*(curve or [])[1 - _KEPT_CALLS :], value]
