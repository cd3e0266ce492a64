"""Fits a model, with the choices that depend on the data: how to validate, and whether to scale."""

import sys
from typing import Any

from numpy import ndarray

from fastcls.cli import _splits
from fastcls.cli._models import Plan
from fastcls.datasets import Dataset

_MOST_VALIDATION_ROWS = 5000


def train(plan: Plan, data: Dataset) -> tuple[dict[str, Any], list[str]]:
    """Fit the plan's estimator. Returns the parameters that were set or chosen, and notes."""
    (name, model, given), X, y = plan, data.X_train, data.y_train
    params, notes = dict(given), []
    if name == "knn" and "standardize" not in given and data.feature_names and _scales_differ(X):
        model.standardize = params["standardize"] = True
        notes.append("columns standardised, as their scales differ (--set standardize=false)")
    cv = getattr(model, "cv", None)
    if isinstance(cv, int) and cv > 1:  # the estimator refuses what makes no sense
        if "cv" not in given and _is_large(name, X):
            model.cv = [_splits.hold_out(y, min(0.2, _MOST_VALIDATION_ROWS / len(y)))]
            how = f"on one validation split of {len(model.cv[0][1]):,} training rows"
        else:
            model.cv = _splits.folds(y, cv)
            how = f"by {len(model.cv)}-fold cross-validation on the training rows"
        notes.append(f"{'k' if name == 'knn' else 'reg'} chosen {how}")
    if model.verbose:
        print(f"{name}:", file=sys.stderr)
    model.fit(X, y)
    if cv is not None:
        model.cv = cv  # the folds' row numbers mean nothing in a model file
    model._notes = {"class_names": data.class_names, "feature_names": data.feature_names}
    params.pop("regs", None)
    return params | getattr(model, "best_params_", {}), [f"{name}: {note}." for note in notes]


def _is_large(name: str, X: ndarray) -> bool:
    """Whether five folds would be slow, and one split has rows enough to choose well."""
    return len(X) > 20_000 or (name != "knn" and len(X) >= 2000 and X.size > 2**22)


def _scales_differ(X: ndarray) -> bool:
    """Whether some columns span under a third of the widest's range.

    In a wide table a quarter of them must, since the pixels at an image's edge hardly vary.
    """
    spans = X.max(axis=0).astype(float) - X.min(axis=0)
    is_narrow = spans[spans > 0] < spans.max() / 3
    return bool(is_narrow.sum() > (len(is_narrow) / 4 if len(is_narrow) > 40 else 0))
