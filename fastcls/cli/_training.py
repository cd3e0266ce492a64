"""Fits a model, with the choices that depend on the data: how to validate, and what a C means."""

import sys
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._input.labels import class_weights
from fastcls._input.penalty import reg_for
from fastcls._schema.schema import Schema
from fastcls.cli import _splits
from fastcls.cli._leaks import Groups
from fastcls.cli._models import Recipe
from fastcls.datasets import Dataset

_MOST_VALIDATION_ROWS = 5000  # which measure an accuracy to within a point
_VALIDATION_SHARE = 0.2  # as much as one of five folds
_MANY_ROWS = 20_000  # beyond which one split is both enough and much quicker
_FEWEST_ROWS_TO_SPLIT = 2000  # with fewer, one split would choose too roughly
_MANY_VALUES = 2**22  # beyond which five folds of a linear model are slow
_LARGE_MAP_BYTES = 2**22  # beyond which a fold must not copy mapped rows


class Trained(NamedTuple):
    name: str
    estimator: Any
    schema: Schema  # which turns rows into the estimator's features
    params: dict[str, Any]  # those that were set or chosen
    validation: list[dict[str, Any]]  # the params, mean and std of each candidate's score
    notes: list[str]


def train(recipe: Recipe, data: Dataset, schema: Schema, groups: Callable[[], Groups]) -> Trained:
    """`groups` is asked only if the rows are split."""
    model = recipe.estimator
    if model.verbose:
        print(f"{recipe.name}:", file=sys.stderr)
    params = dict(recipe.given)
    if schema.encoder and recipe.name == "knn":
        model.standardize = False  # the encoder has done so, and spared the categories
    C_of_reg = _regs_for(recipe.Cs, model, data.y_train)
    if C_of_reg:
        model.regs = list(C_of_reg)

    with warnings.catch_warnings():
        if C_of_reg:  # the user knows nothing of these regs
            warnings.filterwarnings("ignore", "The best reg")
        notes = _fit(recipe, schema.encode(data.X_train), data.y_train, groups)

    params.pop("regs", None)
    params |= _in_terms_of_C(getattr(model, "best_params_", {}), C_of_reg)
    if len(set(recipe.Cs)) > 1 and params["C"] in (min(recipe.Cs), max(recipe.Cs)):
        notes.append(f"{recipe.name}: the best C, {params['C']:g}, is at an end of the list.")
    results = getattr(model, "cv_results_", {})
    columns = (results.get(key, []) for key in ("params", "mean_test_score", "std_test_score"))
    validation = [
        {"params": _in_terms_of_C(tried, C_of_reg), "mean": mean, "std": std}
        for tried, mean, std in zip(*columns)
    ]
    return Trained(recipe.name, model, schema, params, validation, notes)


def _regs_for(Cs: tuple[float, ...], model: Any, y: ndarray) -> dict[float, float]:
    """Each C, by the reg that it means for all of the training rows."""
    if not Cs:
        return {}
    classes, counts = np.unique(y, return_counts=True)
    total_weight = float(class_weights(model.class_weight, classes, counts) @ counts)
    return {reg_for(C, total_weight, len(classes)): C for C in Cs}


def _in_terms_of_C(params: dict[str, Any], C_of_reg: dict[float, float]) -> dict[str, Any]:
    return {"C": C_of_reg[params["reg"]]} if C_of_reg else params


def _fit(recipe: Recipe, X: Any, y: ndarray, groups: Callable[[], Groups]) -> list[str]:
    """Returns notes on how the rows were split."""
    model = recipe.estimator
    if "n_left_out" in recipe.given and "cv" not in recipe.given:
        model.cv = "leave-one-out"
    n_folds = getattr(model, "cv", None)
    if n_folds == "leave-one-out" and groups().codes is not None:
        raise ValueError(
            "--set cv=leave-one-out would predict a row from its own copy, or from another row of "
            "its id. Give a number of folds."
        )
    if not (isinstance(n_folds, int) and n_folds > 1):
        model.fit(X, y)  # which refuses a cv that makes no sense
        return []
    method = _choose_validation(recipe, X, y, groups().codes)
    model.fit(X, y)
    if not isinstance(model.cv, str):
        model.cv = n_folds  # the folds' row numbers mean nothing in a model file
    if recipe.name == "knn":
        tuned = "k"
    elif recipe.Cs:
        tuned = "C"
    else:
        tuned = "reg"
    return [*groups().notes, f"{recipe.name}: {tuned} chosen {method}."]


def _choose_validation(recipe: Recipe, X: Any, y: ndarray, groups: ndarray | None) -> str:
    """Set the estimator's cv, and say what it is."""
    model = recipe.estimator
    if "cv" in recipe.given or not _is_large(recipe.name, X):
        model.cv = _splits.folds(y, model.cv, groups)
        return f"by {len(model.cv)}-fold cross-validation on the training rows"
    share = min(_VALIDATION_SHARE, _MOST_VALIDATION_ROWS / len(y))
    if recipe.name == "knn" and groups is None:
        model.set_params(cv="leave-one-out", n_left_out=max(1, int(share * len(y))))
        return f"by leaving out each of {model.n_left_out:,} training rows in turn"
    rest, held = _splits.hold_out(y, share, groups)
    model.cv = [(rest, held)]
    return f"on one validation split of {len(held):,} training rows"


def _is_large(name: str, X: Any) -> bool:
    """Whether five folds would be slow, and one split has rows enough to choose well.

    A fold of kNN is also a copy of its rows, which a mapped file must be spared.
    """
    n_rows = X.shape[0]
    if n_rows > _MANY_ROWS:
        return True
    if name == "knn":
        return isinstance(X, np.memmap) and X.nbytes > _LARGE_MAP_BYTES
    return n_rows >= _FEWEST_ROWS_TO_SPLIT and X.size > _MANY_VALUES
