"""The pictures that `evaluate --plots` writes. Importing this needs matplotlib."""

import warnings
from pathlib import Path

import numpy as np
from numpy import ndarray

from fastcls import plot
from fastcls._runtime.files import replacing
from fastcls._store.files import with_schema
from fastcls.cli import _features
from fastcls.cli._training import Trained
from fastcls.datasets import Dataset

_MOST_CLASSES, _MOST_COUNTS = 100, 20


def write(
    folder: Path, trained: Trained, data: Dataset, classes: list[str], pairs: ndarray
) -> None:
    model = with_schema(trained.estimator.set_params(verbose=False), trained.schema)
    figures: dict[str, plot.Figure] = {"confusion": confusion(trained.name, classes, pairs)}
    if trained.name == "knn":
        step = max(1, data.X_test.shape[0] // 8)  # the rows may be in order of class
        figures["neighbors"] = plot.neighbors(model, data.X_test[::step][:8])
    else:
        step = 1 + data.X_train.shape[0] * model.n_features_in_ // 2**22
        sample = _features.encode(trained.schema, data.X_train[::step])
        sample = sample.toarray() if hasattr(sample, "toarray") else sample
        has_units = sample.ndim == 2 or getattr(model, "standardize", False)
        spread = sample.std(axis=0, dtype=float).ravel() if has_units else None
        figures |= {"weights": plot._weights(model, spread), "loss": plot.loss_curve(model)}
    if hasattr(model, "cv_results_"):
        figures["validation"] = plot.validation_curve(model)
    with warnings.catch_warnings(record=True) as caught:  # one for each letter that the font lacks
        for kind, figure in figures.items():
            with replacing(folder / f"{trained.name}-{kind}.png") as file:
                figure.savefig(file, format="png")
    if caught:
        warnings.warn(f"In the pictures of {trained.name}: {caught[0].message}", stacklevel=1)


def confusion(title: str, classes: list[str], pairs: ndarray) -> plot.Figure:
    """Counts of (true, predicted) pairs, coloured by their share of the true class."""
    totals = np.bincount(pairs[0], minlength=len(classes))
    shown = np.sort(np.argsort(-totals, kind="stable")[:_MOST_CLASSES])
    n, counts = len(shown), np.zeros((len(shown),) * 2, int)
    np.add.at(counts, tuple(np.searchsorted(shown, pairs[:, np.isin(pairs, shown).all(axis=0)])), 1)
    shares = counts / np.maximum(totals[shown, None], 1)
    side = 3.5 + min(0.4 * n, 12)
    figure = plot._Figure(figsize=(side + 1, side), layout="constrained")
    ax = figure.subplots()
    figure.colorbar(ax.imshow(shares, "Blues", vmin=0, vmax=1), label="share of the true class")
    names, size = [plot._short(classes[i]) for i in shown], 10 if n <= 50 else 7
    plot._name_columns(ax, names, fontsize=size)
    ax.set_yticks(range(n), names, fontsize=size, **plot._PLAIN)
    some = f", the {n} commonest classes" if n < len(classes) else ""
    ax.set(xlabel="predicted", ylabel="true", title=f"{title} on the test rows{some}")
    for i, j in np.argwhere(counts) if n <= _MOST_COUNTS else []:
        colour = "white" if shares[i, j] > 0.5 else "black"
        ax.text(j, i, str(counts[i, j]), ha="center", va="center", color=colour, fontsize=9)
    return figure
