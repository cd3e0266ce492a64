"""Chooses each model's pictures, and writes them."""

import warnings
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls import plot
from fastcls._runtime.files import replacing
from fastcls._schema.schema import Schema
from fastcls._store.files import Saved
from fastcls.cli import _classes
from fastcls.cli._judging.answers import pooled
from fastcls.cli._judging.results import Judge, Run
from fastcls.cli._plots.answers import confusion, precision_recall, roc
from fastcls.cli._training import Trained
from fastcls.datasets import Dataset
from fastcls.plot._drawing import Figure

_N_QUERIES = 8  # rows of pictures, which fit a page
_SAMPLED_VALUES = 2**22  # from which the features' spreads are taken
_EXCERPT = 80  # characters of a text, which are more than a tile shows


def write(folder: Path, name: str, figures: dict[str, Figure]) -> None:
    """`figures` are by kind."""
    with warnings.catch_warnings(record=True) as caught:  # one for each letter that no font has
        for kind, figure in figures.items():
            with replacing(folder / f"{name}-{kind}.png") as file:
                figure.savefig(file, format="png")
    if caught:
        advice = " Install a font that has it." if "Glyph" in str(caught[0].message) else ""
        warnings.warn(f"In the pictures of {name}: {caught[0].message}{advice}", stacklevel=1)


def of_answers(name: str, runs: list[Run], judge: Judge) -> dict[str, Figure]:
    answers = pooled([run.answers for run in runs])
    pairs = [_classes.places(each, judge.classes) for each in (answers.truth, answers.predicted)]
    figures = {"confusion": confusion(name, judge.classes, np.array(pairs))}
    if judge.positive is None:
        return figures
    folds = {}
    for number, run in enumerate(runs, 1):
        if 0 < np.mean(run.answers.truth == judge.positive) < 1:
            folds[f"fold {number}" if len(runs) > 1 else "test rows"] = run.answers
    if folds:
        figures["roc"] = roc(name, folds, judge.positive)
        figures["precision-recall"] = precision_recall(name, folds, judge.positive)
    return figures


def of_model(trained: Trained, schema: Schema, data: Dataset) -> dict[str, Figure]:
    estimator = trained.estimator.set_params(verbose=False)
    model = Saved(estimator, schema, {}).as_model()
    if trained.name == "knn":
        figures = {"neighbors": _neighbors(estimator, schema, data)}
    else:
        step = 1 + len(data.y_train) * estimator.n_features_in_ // _SAMPLED_VALUES
        weights = plot.weights(model) if data.columns else _weights(model, data.X_train[::step])
        figures = {"weights": weights, "loss": plot.loss_curve(model)}
    if hasattr(estimator, "cv_results_"):
        figures["validation"] = plot.validation_curve(model)
    return figures


def _neighbors(estimator: Any, schema: Schema, data: Dataset) -> Figure:
    assert data.y_test is not None
    step = max(1, len(data.y_test) // _N_QUERIES)  # the rows may be in order of class
    some = slice(0, step * _N_QUERIES, step)
    return plot.neighbors(
        estimator,
        schema.encode(data.X_test[some]),
        data.y_test[some],
        class_names=_classes.names(estimator.classes_, data.class_names).tolist(),
        row_names=_row_names(data.X_train, data.ids_train, data.rows_train, schema),
        query_names=_row_names(data.X_test, data.ids_test, data.rows_test, schema)[some],
    )


def _row_names(X: Any, ids: ndarray | None, numbers: ndarray | None, schema: Schema) -> list[str]:
    """As the user's file knows the rows: by number in a table or an array, and else by path."""
    if numbers is None and ids is not None:
        return ids.tolist()
    names = [f"row {number}" for number in (range(X.shape[0]) if numbers is None else numbers)]
    if not schema.text:
        return names
    return [f"{name}\n{text[:_EXCERPT]}" for name, text in zip(names, X[schema.text[0]])]


def _weights(model: Any, sample: Any) -> Figure:
    """Per standard deviation, wherever the features' units differ."""
    if sample.ndim > 2 and not getattr(model, "standardize", False):
        return plot.weights(model)
    sample = sample.toarray() if hasattr(sample, "toarray") else sample
    spreads = sample.std(axis=0, dtype=float).ravel()
    scaled = deepcopy(model)
    if hasattr(scaled, "coef_"):
        scaled.coef_ *= spreads
    else:
        scaled.params_["W1"] *= spreads[:, None]
        scaled.standardize = False
    figure = plot.weights(scaled)
    if figure.axes[-1].get_ylabel():  # a chart's bar of colours
        figure.axes[-1].set_ylabel("weight per standard deviation")
    return figure
