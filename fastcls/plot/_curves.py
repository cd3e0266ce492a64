"""Scores over the candidates of a validation, and over the course of a fit."""

from typing import Any

import numpy as np

from fastcls.plot._drawing import Figure, NotebookFigure
from fastcls.plot._inputs import require, unwrapped

_MOST_TICKS = 12  # whose numbers fit side by side
_MOST_DOTS = 50  # on a curve, which with more is a plain line
_WIDE_RANGE = 20  # of a curve's highest to its lowest value, from which its axis is logarithmic


def validation_curve(cv_model: Any) -> Figure:
    """Draw the validation score of each k or reg.

    Parameters
    ----------
    cv_model : estimator
        One of the `CV` classes, fitted.

    Returns
    -------
    matplotlib.figure.Figure
        With several folds it shows each one's score, and their mean and spread.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastcls import KNeighborsClassifierCV, plot
    >>> model = KNeighborsClassifierCV([1, 5, 25]).fit(*load_iris(return_X_y=True))
    >>> plot.validation_curve(model).savefig("k.png")
    """
    cv_model, _ = unwrapped(cv_model)
    require(cv_model, ("cv_results_",), "validation_curve needs one of the CV estimators")
    ((name, best),) = cv_model.best_params_.items()
    results = cv_model.cv_results_
    values = np.array([params[name] for params in results["params"]])
    folds = np.array([results[f"split{i}_test_score"] for i in range(cv_model.n_splits_)])
    folds = folds[~np.isnan(folds).all(axis=1)]  # one that lacks a class may have no score
    order = np.argsort(values)
    values = values[order]
    folds = folds[:, order]
    mean = folds.mean(axis=0)
    std = folds.std(axis=0)

    figure = NotebookFigure(layout="constrained")
    ax = figure.subplots()
    if len(folds) == 1:
        ax.plot(values, mean, "o-", label="one split")
    else:
        ax.plot(values, mean, "o-", label=f"mean of {len(folds)} folds")
        ax.fill_between(values, mean - std, mean + std, alpha=0.2, label="± 1 standard deviation")
        ax.plot(np.tile(values, len(folds)), folds.ravel(), ".", color="0.5", label="each fold")
    ax.axvline(best, color="C1", linestyle="--", label=f"chosen: {best:.3g}")
    ax.set_xscale("log" if values[0] > 0 else "linear")
    if name == "n_neighbors" and len(values) <= _MOST_TICKS:
        ax.set_xticks(values, map(str, values))
        ax.minorticks_off()
    ax.set(xlabel=name, ylabel="validation score", title=type(cv_model).__name__)
    ax.legend()
    return figure


def loss_curve(model: Any) -> Figure:
    """Draw the objective as training went on and, for the net, its accuracy.

    Parameters
    ----------
    model : estimator
        A fitted SVM, softmax model or net.

    Returns
    -------
    matplotlib.figure.Figure
        The net's lower panel has the training rows' accuracy, and the validation rows' if any.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastcls import SoftmaxClassifier, plot
    >>> plot.loss_curve(SoftmaxClassifier().fit(*load_iris(return_X_y=True))).savefig("loss.png")
    """
    model, _ = unwrapped(model)
    require(model, ("loss_curve_",), "loss_curve needs an SVM, a softmax model or a net")
    curve = model.loss_curve_
    steps = range(1, len(curve) + 1)
    style = ".-" if len(curve) < _MOST_DOTS else "-"
    scores = {part: getattr(model, f"{part}_scores_", None) for part in ("training", "validation")}
    has_scores = any(scores.values())

    figure = NotebookFigure(layout="constrained")
    axes = figure.subplots(2 if has_scores else 1, sharex=True, squeeze=False)[:, 0]
    axes[0].plot(steps, curve, style)
    is_wide = 0 < _WIDE_RANGE * min(curve, default=0) < max(curve, default=0)
    axes[0].set(ylabel="objective", yscale="log" if is_wide else "linear")
    axes[0].set_title(type(model).__name__)
    if has_scores:
        for part, accuracies in scores.items():
            if accuracies:
                axes[1].plot(steps, accuracies, style, label=part)
        axes[1].set_ylabel("accuracy")
        axes[1].legend()
    axes[-1].locator_params("x", integer=True)
    axes[-1].set_xlabel("iteration" if model.solver == "auto" else "epoch")
    return figure
