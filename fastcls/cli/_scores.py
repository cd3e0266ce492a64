"""Scores a trained model on the test rows."""

from collections.abc import Iterable, Iterator
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._input.labels import class_weights
from fastcls._runtime.pool import blocks
from fastcls._search.vote import Vote
from fastcls.cli import _data
from fastcls.cli._report import Result
from fastcls.cli._training import Trained
from fastcls.datasets import Dataset

_TOP = 5  # of the top-5 accuracy
_TAIL = 0.025  # on each side of the interval
_SCORES_AT_ONCE = 2**21  # 16 MB


class _Answers(NamedTuple):
    """For each test row. Classes are places in the estimator's `classes_`."""

    predicted: ndarray
    is_in_top: ndarray  # whether the true class is


def score(
    trained: Trained, data: Dataset, classes: list[str], groups: ndarray | None, fit_seconds: float
) -> tuple[Result, ndarray]:
    """The result, and the true and predicted place in `classes` of each test row.

    `groups` are those of the test rows.
    """
    assert data.y_test is not None
    model = trained.estimator
    known = _data.names(model.classes_, data.class_names)
    truth = _places(data.y_test, known)
    started = perf_counter()
    X = trained.schema.encode(data.X_test)
    if trained.name == "knn":
        by_k = _answers_by_k(trained, data.y_train, X, truth)
        answers = by_k[trained.params.get("n_neighbors", model.n_neighbors)]
    else:
        by_k = {}
        answers = _answers(_class_scores(model, X), truth)
    predict_seconds = perf_counter() - started

    def accuracies(answers: _Answers) -> dict[str, Any]:
        shares = {"accuracy": float(np.mean(answers.predicted == truth))}
        if len(known) > _TOP:
            shares["top5_accuracy"] = float(answers.is_in_top.mean())
        return shares

    pairs = np.array([_places(data.y_test, classes), _places(known, classes)[answers.predicted]])
    is_right = pairs[0] == pairs[1]
    n_test = np.bincount(pairs[0], minlength=len(classes))
    n_predicted = np.bincount(pairs[1], minlength=len(classes))
    n_right = np.bincount(pairs[0, is_right], minlength=len(classes))
    is_tested = n_test > 0
    is_seen = n_test + n_predicted > 0
    counts = zip(classes, n_test.tolist(), n_predicted.tolist(), n_right.tolist())
    result = Result(
        model=trained.name,
        interval=interval(is_right, groups),
        n_right=int(is_right.sum()),
        balanced_accuracy=float(np.mean(n_right[is_tested] / n_test[is_tested])),
        macro_f1=float(np.mean(2 * n_right[is_seen] / (n_test + n_predicted)[is_seen])),
        params=trained.params,
        fit_seconds=fit_seconds,
        predict_seconds=predict_seconds,
        validation=trained.validation,
        per_class=[dict(zip(("class", "n_test", "n_predicted", "n_right"), c)) for c in counts],
        test_by_k=[{"n_neighbors": k, **accuracies(each)} for k, each in by_k.items()] or None,
        **accuracies(answers),
    )
    return result, pairs


def interval(is_right: ndarray, groups: ndarray | None) -> tuple[float, float]:
    """Clopper and Pearson's, at 95%. Rows in groups count for fewer, after Korn and Graubard."""
    from scipy.stats import beta

    n = len(is_right) if groups is None else _effective_rows(is_right, groups)
    n_right = n * is_right.mean()
    low = beta.ppf(_TAIL, n_right, n - n_right + 1) if is_right.any() else 0
    high = 1 if is_right.all() else beta.ppf(1 - _TAIL, n_right + 1, n - n_right)
    return float(low), float(high)


def _effective_rows(is_right: ndarray, groups: ndarray) -> float:
    """So many independent rows would measure the accuracy as well. One for each group at least."""
    share = is_right.mean()
    squares = np.sum(np.bincount(groups, is_right - share) ** 2)
    n_groups = len(np.unique(groups))
    if not squares:
        return n_groups
    return float(np.clip(share * (1 - share) * len(groups) ** 2 / squares, n_groups, len(groups)))


def _places(labels: ndarray, classes: Iterable[str]) -> ndarray:
    """−1 for a label that is none of the classes."""
    place_of = {name: place for place, name in enumerate(classes)}
    return np.array([place_of.get(label, -1) for label in labels.tolist()])


def _answers_by_k(trained: Trained, y: ndarray, X: Any, truth: ndarray) -> dict[int, _Answers]:
    """From one search: the neighbours for the largest k begin with those for every other."""
    model = trained.estimator
    ks = [tried["params"]["n_neighbors"] for tried in trained.validation] or [model.n_neighbors]
    distances, indices = model.kneighbors(X, max(ks))
    codes = np.searchsorted(model.classes_, y)
    setting = model.class_weight[0] if isinstance(model.class_weight, list) else model.class_weight
    weights = class_weights(setting, model.classes_, np.bincount(codes))
    vote = Vote(model.weights, model.temperature, model.classes_, weights)
    vote.warn_if_one_sided(distances[:, : trained.params.get("n_neighbors", ks[0])])

    def totals(k: int) -> Iterator[ndarray]:
        for span in blocks(len(truth), _SCORES_AT_ONCE // (len(weights) + k)):
            yield vote.totals(distances[span, :k], codes[indices[span, :k]])

    return {k: _answers(totals(k), truth) for k in ks}


def _class_scores(model: Any, X: Any) -> Iterator[ndarray]:
    for span in blocks(X.shape[0], _SCORES_AT_ONCE // len(model.classes_)):
        if not hasattr(model, "decision_function"):
            yield model.predict_log_proba(X[span])
        elif len(model.classes_) > 2:
            yield model.decision_function(X[span])
        else:
            yield np.outer(model.decision_function(X[span]), [0, 1])


def _answers(score_blocks: Iterable[ndarray], truth: ndarray) -> _Answers:
    """A tie goes to the earlier class, in the top five as for first place."""
    predicted = []
    is_in_top = []
    start = 0
    for scores in score_blocks:
        true_class = truth[start : start + len(scores), None]
        start += len(scores)
        true_score = np.take_along_axis(scores, true_class, axis=1)
        is_earlier = np.arange(scores.shape[1]) < true_class
        n_ahead = np.sum((scores > true_score) | ((scores == true_score) & is_earlier), axis=1)
        predicted.append(scores.argmax(axis=1))
        is_in_top.append((n_ahead < _TOP) & (true_class[:, 0] >= 0))
    return _Answers(np.concatenate(predicted), np.concatenate(is_in_top))
