"""The measures of some answers, by their JSON keys. One that is undefined is NaN."""

import math
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls.cli import _classes
from fastcls.cli._judging.answers import Answers

RANKINGS = "roc_auc", "average_precision"  # which compare one row's score with another's
_TAIL = 0.025  # on each side of the interval


def accuracies(answers: Answers) -> dict[str, float]:
    shares = {"accuracy": float(np.mean(answers.predicted == answers.truth))}
    if answers.is_in_top is not None:
        shares["top5_accuracy"] = float(answers.is_in_top.mean())
    return shares


def measures(answers: Answers, classes: list[str], positive: str | None) -> dict[str, float]:
    """Those that apply."""
    n_test, n_predicted, n_right = _counts(answers, classes)
    is_tested = n_test > 0
    is_seen = n_test + n_predicted > 0
    found = accuracies(answers)
    found["balanced_accuracy"] = float(np.mean(n_right[is_tested] / n_test[is_tested]))
    found["macro_f1"] = float(np.mean(2 * n_right[is_seen] / (n_test + n_predicted)[is_seen]))
    if positive is not None:
        found |= _of_two_classes(answers, positive)
    if answers.likelihood is not None:
        found["log_loss"] = _log_loss(answers.likelihood)
    return found


def per_class(answers: Answers, classes: list[str]) -> list[dict[str, Any]]:
    keys = "class", "n_test", "n_predicted", "n_right"
    columns = (each.tolist() for each in _counts(answers, classes))
    return [dict(zip(keys, row)) for row in zip(classes, *columns)]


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


def _counts(answers: Answers, classes: list[str]) -> list[ndarray]:
    """Each class's test rows, predictions, and right predictions."""
    true = _classes.places(answers.truth, classes)
    predicted = _classes.places(answers.predicted, classes)
    right = true[true == predicted]
    return [np.bincount(each, minlength=len(classes)) for each in (true, predicted, right)]


def _of_two_classes(answers: Answers, positive: str) -> dict[str, float]:
    from sklearn import metrics

    is_positive = answers.truth == positive
    is_flagged = answers.predicted == positive
    found = dict.fromkeys(RANKINGS, math.nan)
    if is_positive.any() and not is_positive.all():
        found["roc_auc"] = metrics.roc_auc_score(is_positive, answers.ranking)
        found["average_precision"] = metrics.average_precision_score(is_positive, answers.ranking)
    found["precision"] = metrics.precision_score(is_positive, is_flagged, zero_division=math.nan)
    found["recall"] = metrics.recall_score(is_positive, is_flagged, zero_division=math.nan)
    return {key: float(value) for key, value in found.items()}


def _log_loss(likelihood: ndarray) -> float:
    """Only the true class's probability counts, so the other classes may stand as one."""
    from sklearn.metrics import log_loss

    if np.isnan(likelihood).any():
        return math.nan
    return float(log_loss(np.ones(len(likelihood), int), likelihood, labels=[0, 1]))
