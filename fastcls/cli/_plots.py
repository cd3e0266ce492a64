"""The pictures that `evaluate --plots` writes. Importing this needs matplotlib."""

import warnings
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls import plot
from fastcls._runtime.files import replacing
from fastcls._store.files import Saved
from fastcls.cli import _data
from fastcls.cli._training import Trained
from fastcls.datasets import Dataset
from fastcls.plot._drawing import PLAIN, Figure, NotebookFigure, name_columns, short

_MOST_CLASSES = 100  # whose names can still be read
_MOST_COUNTED_CLASSES = 20  # whose cells have room for a number
_N_QUERIES = 8  # rows of pictures, which fit a page
_SAMPLED_VALUES = 2**22  # from which the features' spreads are taken


def write(
    folder: Path, trained: Trained, data: Dataset, classes: list[str], pairs: ndarray
) -> None:
    assert data.y_test is not None
    estimator = trained.estimator.set_params(verbose=False)
    model = Saved(estimator, trained.schema, {}).as_model()
    figures = {"confusion": confusion(trained.name, classes, pairs)}
    if trained.name == "knn":
        step = max(1, len(data.y_test) // _N_QUERIES)  # the rows may be in order of class
        some = slice(0, step * _N_QUERIES, step)
        figures["neighbors"] = plot.neighbors(
            estimator,
            trained.schema.encode(data.X_test[some]),
            data.y_test[some],
            class_names=_data.names(estimator.classes_, data.class_names).tolist(),
            row_names=_row_names(data.ids_train, data.rows_train, len(data.y_train)),
            query_names=_row_names(data.ids_test, data.rows_test, len(data.y_test))[some],
        )
    else:
        step = 1 + len(data.y_train) * estimator.n_features_in_ // _SAMPLED_VALUES
        figures["weights"] = (
            plot.weights(model) if data.columns else _weights(model, data.X_train[::step])
        )
        figures["loss"] = plot.loss_curve(model)
    if hasattr(estimator, "cv_results_"):
        figures["validation"] = plot.validation_curve(model)
    with warnings.catch_warnings(record=True) as caught:  # one for each letter that the font lacks
        for kind, figure in figures.items():
            with replacing(folder / f"{trained.name}-{kind}.png") as file:
                figure.savefig(file, format="png")
    if caught:
        warnings.warn(f"In the pictures of {trained.name}: {caught[0].message}", stacklevel=1)


def _row_names(ids: ndarray | None, numbers: ndarray | None, n_rows: int) -> list[str]:
    """As the user's file knows the rows: by number in a table or an array, and else by path."""
    if numbers is None and ids is not None:
        return ids.tolist()
    return [f"row {number}" for number in (range(n_rows) if numbers is None else numbers)]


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


def confusion(title: str, classes: list[str], pairs: ndarray) -> Figure:
    """Counts of (true, predicted) pairs, coloured by their share of the true class."""
    totals = np.bincount(pairs[0], minlength=len(classes))
    shown = np.sort(np.argsort(-totals, kind="stable")[:_MOST_CLASSES])
    n = len(shown)
    counts = np.zeros((n, n), int)
    true, predicted = np.searchsorted(shown, pairs[:, np.isin(pairs, shown).all(axis=0)])
    np.add.at(counts, (true, predicted), 1)
    shares = counts / np.maximum(totals[shown, None], 1)

    inches = 3.5 + min(0.4 * n, 12)
    figure = NotebookFigure(figsize=(inches + 1, inches), layout="constrained")
    ax = figure.subplots()
    figure.colorbar(ax.imshow(shares, "Blues", vmin=0, vmax=1), label="share of the true class")
    names = [short(classes[i]) for i in shown]
    font_size = 10 if n <= _MOST_CLASSES // 2 else 7
    name_columns(ax, names, fontsize=font_size)
    ax.set_yticks(range(n), names, fontsize=font_size, **PLAIN)
    some = f", the {n} commonest classes" if n < len(classes) else ""
    ax.set(xlabel="predicted", ylabel="true", title=f"{title} on the test rows{some}")
    if n <= _MOST_COUNTED_CLASSES:
        for i, j in np.argwhere(counts):
            colour = "white" if shares[i, j] > 0.5 else "black"
            ax.text(j, i, str(counts[i, j]), ha="center", va="center", color=colour, fontsize=9)
    return figure
