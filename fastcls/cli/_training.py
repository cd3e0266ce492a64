"""Fits a model, with the choices that depend on the data: how to validate, and what a C means."""

import sys
import warnings
from collections.abc import Callable
from copy import copy
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._input.labels import class_weights
from fastcls._input.penalty import reg_for
from fastcls._schema.schema import Schema
from fastcls.cli import _classes, _for_text
from fastcls.cli._judging.answers import class_scores
from fastcls.cli._models import Recipe
from fastcls.cli._splits import Rule

_MOST_VALIDATION_ROWS = 5000  # which measure an accuracy to within a point
_ENOUGH_RARE_ROWS = 500  # among them, which measure a precision to within two points
_FEWEST_RARE_ROWS = 10  # among them, with fewer of which their ranks would choose by chance
_VALIDATION_SHARE = 0.2  # as much as one of five folds
_MANY_ROWS = 20_000  # beyond which one split is both enough and much quicker
_FEWEST_ROWS_TO_SPLIT = 2000  # with fewer, one split would choose too roughly
_MANY_VALUES = 2**22  # beyond which five folds of a linear model are slow
_MANY_WEIGHTS = 2**18  # likewise, as with the words of many topics
_LARGE_MAP_BYTES = 2**22  # beyond which a fold must not copy mapped rows


class Trained(NamedTuple):
    name: str
    estimator: Any
    params: dict[str, Any]  # those that were set or chosen
    validation: list[dict[str, Any]]  # the params, mean and std of each candidate's score
    notes: list[str]
    seconds: float


def train(recipe: Recipe, X: Any, y: ndarray, schema: Schema, rule: Callable[[], Rule]) -> Trained:
    """`X` is as `schema` has encoded it. `rule` is asked only if the rows are split."""
    started = perf_counter()
    recipe = recipe._replace(estimator=copy(recipe.estimator))  # the next fold needs it unfitted
    model = recipe.estimator
    if model.verbose:
        print(f"{recipe.name}:", file=sys.stderr)
    params = dict(recipe.given)
    if schema.encoder and recipe.name == "knn":
        model.standardize = False  # the encoder has done so, and spared the categories
    C_of_reg = _regs_for(recipe.Cs, model, y)
    if C_of_reg:
        model.regs = list(C_of_reg)
    for_text = _for_text.settings(recipe, len(y), len(np.unique(y))) if schema.text else {}
    model.set_params(**for_text)

    with warnings.catch_warnings():
        if C_of_reg or "regs" in for_text:  # the user knows nothing of these regs
            warnings.filterwarnings("ignore", "The best reg")
        notes = _fit(recipe, X, y, rule)

    params.pop("regs", None)
    params |= _in_terms_of_C(getattr(model, "best_params_", {}), C_of_reg)
    if len(set(recipe.Cs)) > 1 and params["C"] in (min(recipe.Cs), max(recipe.Cs)):
        notes.append(f"{recipe.name}: the best C, {params['C']:g}, is at an end of the list.")
    if "regs" in for_text and model.best_score_ < 1 and params["reg"] == model.regs[-1]:
        notes.append(
            f"{recipe.name}: the best reg is the least that was tried; --set reg has more."
        )
    results = getattr(model, "cv_results_", {})
    columns = (results.get(key, []) for key in ("params", "mean_test_score", "std_test_score"))
    validation = [
        {"params": _in_terms_of_C(tried, C_of_reg), "mean": mean, "std": std}
        for tried, mean, std in zip(*columns)
    ]
    return Trained(recipe.name, model, params, validation, notes, perf_counter() - started)


def _regs_for(Cs: tuple[float, ...], model: Any, y: ndarray) -> dict[float, float]:
    """Each C, by the reg that it means for all of the training rows."""
    if not Cs:
        return {}
    classes, counts = np.unique(y, return_counts=True)
    total_weight = float(class_weights(model.class_weight, classes, counts) @ counts)
    return {reg_for(C, total_weight, len(classes)): C for C in Cs}


def _in_terms_of_C(params: dict[str, Any], C_of_reg: dict[float, float]) -> dict[str, Any]:
    return {"C": C_of_reg[params["reg"]]} if C_of_reg else params


def _fit(recipe: Recipe, X: Any, y: ndarray, rule: Callable[[], Rule]) -> list[str]:
    """Returns notes on how the rows were split."""
    model = recipe.estimator
    if "n_left_out" in recipe.given and "cv" not in recipe.given:
        model.cv = "leave-one-out"
    n_folds = getattr(model, "cv", None)
    if n_folds == "leave-one-out" and not rule().is_free:
        raise ValueError(
            "--set cv=leave-one-out would predict a row from its own copy, from another row of "
            "its id or group, or from a later one. Give a number of folds."
        )
    if not (isinstance(n_folds, int) and n_folds > 1):
        model.fit(X, y)  # which refuses a cv that makes no sense
        return []
    rare = _rare_class(y)
    method = _choose_validation(recipe, X, rule(), rare)
    if rare is not None and "scoring" not in recipe.given and _can_rank(model, y == rare):
        model.scoring = partial(_score_of_rare, rare)
        method += ", for the rare class"
    model.fit(X, y)
    # A model file can hold no function, and the folds' row numbers would mean nothing in it.
    model.scoring = recipe.given.get("scoring")
    if not isinstance(model.cv, str):
        model.cv = n_folds
    if recipe.name == "knn":
        tuned = "k"
    elif recipe.Cs:
        tuned = "C"
    else:
        tuned = "reg"
    return [*rule().notes, f"{recipe.name}: {tuned} chosen {method}."]


def _rare_class(y: ndarray) -> Any:
    """Of two, or None."""
    classes, counts = np.unique(y, return_counts=True)
    if len(classes) == 2 and _classes.is_one_rare(counts.tolist()):
        return classes.tolist()[counts.argmin()]
    return None


def _choose_validation(recipe: Recipe, X: Any, rule: Rule, rare: Any) -> str:
    """Set the estimator's cv, and say what it is."""
    model = recipe.estimator
    if "cv" in recipe.given or not _is_large(recipe.name, X, rule.y):
        model.cv = rule.validation_folds(model.cv)
        kind = "cross-validation" if rule.times is None else "forward validation"
        return f"by {len(model.cv)}-fold {kind} on the training rows"
    n_rows = len(rule.y)
    share = _MOST_VALIDATION_ROWS / n_rows
    if rare is not None:
        share = max(share, _ENOUGH_RARE_ROWS / np.sum(rule.y == rare))
    share = min(share, _VALIDATION_SHARE)
    if recipe.name == "knn" and rule.is_free:
        model.set_params(cv="leave-one-out", n_left_out=max(1, int(share * n_rows)))
        return f"by leaving out each of {model.n_left_out:,} training rows in turn"
    rest, held = rule.hold_out(share)
    model.cv = [(rest, held)]
    if rule.times is not None:
        return f"on the latest {len(held):,} training rows"
    return f"on one validation split of {len(held):,} training rows"


def _can_rank(model: Any, is_rare: ndarray) -> bool:
    """Whether the folds that have both classes on both sides validate enough rare rows."""
    if isinstance(model.cv, str):
        return model.n_left_out * is_rare.mean() >= _FEWEST_RARE_ROWS
    usable = [fold for fold in model.cv if all(0 < is_rare[side].mean() < 1 for side in fold)]
    return sum(is_rare[held].sum() for _, held in usable) >= _FEWEST_RARE_ROWS


def _score_of_rare(rare: Any, model: Any, X: Any, y: ndarray) -> float:
    """The mean of the average precision and F1, which judge the ranking and the predictions.

    Accuracy would choose whatever never predicts the rare class.
    """
    from sklearn.metrics import average_precision_score, f1_score

    is_rare = y == rare
    if is_rare.all() or not is_rare.any() or len(model.classes_) < 2:
        return np.nan
    is_linear = hasattr(model, "decision_function")
    scores = class_scores(model, X) if is_linear else model.predict_proba(X)
    place = model.classes_.tolist().index(rare)
    ranking = average_precision_score(is_rare, scores[:, place])
    return (ranking + f1_score(is_rare, scores.argmax(axis=1) == place)) / 2


def _is_large(name: str, X: Any, y: ndarray) -> bool:
    """Whether five folds would be slow, and one split has rows enough to choose well.

    A fold of kNN is also a copy of its rows, which a mapped file must be spared.
    """
    n_rows = X.shape[0]
    if n_rows > _MANY_ROWS:
        return True
    if name == "knn":
        return isinstance(X, np.memmap) and X.nbytes > _LARGE_MAP_BYTES
    is_slow = X.size > _MANY_VALUES or X.shape[1] * len(np.unique(y)) > _MANY_WEIGHTS
    return n_rows >= _FEWEST_ROWS_TO_SPLIT and is_slow
