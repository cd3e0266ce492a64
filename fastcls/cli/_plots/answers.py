"""Pictures of a model's answers for the test rows."""

import numpy as np
from numpy import ndarray
from sklearn import metrics

from fastcls.cli._judging.answers import Answers
from fastcls.plot._drawing import PLAIN, Axes, Figure, NotebookFigure, name_columns, short

_MOST_CLASSES = 100  # whose names can still be read
_MOST_COUNTED_CLASSES = 20  # whose cells have room for a number
_MOST_LISTED_FOLDS = 10  # in a legend
_CLASS_IN_A_TITLE = 30  # characters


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


def roc(title: str, folds: dict[str, Answers], positive: str) -> Figure:
    """A curve for each fold, by its name. Each must have rows of both classes."""
    figure, ax = _unit_square(f"{title}: ROC curve", positive)
    for name, answers in folds.items():
        is_positive = answers.truth == positive
        false, true, _ = metrics.roc_curve(is_positive, answers.ranking)
        (curve,) = ax.plot(false, true, label=f"{name}: AUC {metrics.auc(false, true):.3f}")
        is_flagged = answers.predicted == positive
        point = is_flagged[~is_positive].mean(), is_flagged[is_positive].mean()
        ax.plot(*point, "o", color=curve.get_color())
    ax.plot([0, 1], [0, 1], "--", color="0.5", label="chance")
    ax.set(xlabel="false positive rate", ylabel="true positive rate (recall)")
    _explain(ax, len(folds))
    return figure


def precision_recall(title: str, folds: dict[str, Answers], positive: str) -> Figure:
    """Likewise."""
    figure, ax = _unit_square(f"{title}: precision and recall", positive)
    for name, answers in folds.items():
        is_positive = answers.truth == positive
        precision, recall, _ = metrics.precision_recall_curve(is_positive, answers.ranking)
        average = metrics.average_precision_score(is_positive, answers.ranking)
        label = f"{name}: average precision {average:.3f}"
        (curve,) = ax.plot(recall, precision, drawstyle="steps-post", label=label)
        is_flagged = answers.predicted == positive
        if is_flagged.any():
            point = is_flagged[is_positive].mean(), is_positive[is_flagged].mean()
            ax.plot(*point, "o", color=curve.get_color())
    share = np.mean(np.concatenate([answers.truth == positive for answers in folds.values()]))
    ax.axhline(share, linestyle="--", color="0.5", label=f"chance: {share:.3f}")
    ax.set(xlabel="recall", ylabel="precision")
    _explain(ax, len(folds))
    return figure


def _unit_square(title: str, positive: str) -> tuple[Figure, Axes]:
    figure = NotebookFigure(figsize=(6, 6), layout="constrained")
    ax = figure.subplots()
    ax.set_title(f"{title} for {short(positive, _CLASS_IN_A_TITLE)}", **PLAIN)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return figure, ax


def _explain(ax: Axes, n_folds: int) -> None:
    """In a legend below the axes, where it hides no curve."""
    ax.plot([], [], "o", color="0.5", label="as the model predicts")
    handles, _ = ax.get_legend_handles_labels()
    shown = handles if n_folds <= _MOST_LISTED_FOLDS else handles[n_folds:]
    ax.figure.legend(handles=shown, loc="outside lower center", ncols=2, fontsize=9)
