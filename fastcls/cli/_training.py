"""Fits a model, with the choices that depend on the data: how to validate, and whether to scale."""

import sys
from typing import Any

import numpy as np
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
        notes.append(
            "columns standardised, as their scales differ; --set standardize=false stops it"
        )
    if model.verbose:
        print(f"{name}:", file=sys.stderr)
    if "n_left_out" in given and "cv" not in given:
        model.cv = "leave-one-out"
    cv = getattr(model, "cv", None)
    if isinstance(cv, int) and cv > 1:
        notes.append(f"{'k' if name == 'knn' else 'reg'} chosen {_validate_and_fit(plan, X, y)}")
        if not isinstance(model.cv, str):
            model.cv = cv  # the folds' row numbers mean nothing in a model file
    else:  # the estimator refuses a cv that makes no sense
        model.fit(X, y)
    model._notes = {"class_names": data.class_names, "feature_names": data.feature_names}
    params.pop("regs", None)
    return params | getattr(model, "best_params_", {}), [f"{name}: {note}." for note in notes]


def _validate_and_fit(plan: Plan, X: ndarray, y: ndarray) -> str:
    """Returns how the rows were split."""
    name, model, given = plan
    if "cv" in given or not _is_large(name, X):
        model.set_params(cv=_splits.folds(y, model.cv)).fit(X, y)
        return f"by {model.n_splits_}-fold cross-validation on the training rows"
    share = min(0.2, _MOST_VALIDATION_ROWS / len(y))
    if name == "knn":
        n_left_out = max(1, int(share * len(y)))
        model.set_params(cv="leave-one-out", n_left_out=n_left_out).fit(X, y)
        return f"by leaving out each of {n_left_out:,} training rows in turn"
    rest, held = _splits.hold_out(y, share)
    model.set_params(cv=[(rest, held)]).fit(X, y)
    return f"on one validation split of {len(held):,} training rows"


def _is_large(name: str, X: ndarray) -> bool:
    """Whether five folds would be slow, and one split has rows enough to choose well.

    A fold of kNN is also a copy of its rows, which a mapped file must be spared.
    """
    if name == "knn":
        return len(X) > 20_000 or (isinstance(X, np.memmap) and X.nbytes > 2**22)
    return len(X) > 20_000 or (len(X) >= 2000 and X.size > 2**22)


def _scales_differ(X: ndarray) -> bool:
    """Whether some columns span under a third of the widest's range.

    In a wide table a quarter of them must, since the pixels at an image's edge hardly vary.
    """
    spans = X.max(axis=0).astype(float) - X.min(axis=0)
    is_narrow = spans[spans > 0] < spans.max() / 3
    return bool(is_narrow.sum() > (len(is_narrow) / 4 if len(is_narrow) > 40 else 0))
