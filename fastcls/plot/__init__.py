"""Pictures of fitted models. Each function returns a matplotlib Figure, to `savefig` or to show
in a notebook; none touches pyplot's state or needs a display."""

import io
import math
from typing import Any

import numpy as np
from numpy import ndarray
from sklearn.utils.validation import check_is_fitted

from fastcls._ops.sparse import dense, is_sparse

try:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
except ImportError as error:
    _REMEDY = 'In the fastcls clone, run: pip install ".[plot]"'
    raise ImportError(f"Plots need matplotlib. {_REMEDY}") from error

__all__ = ["loss_curve", "neighbors", "validation_curve", "weights"]

_PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}  # a user's $x$ is not a formula
_MOST_TILES, _MOST_ROWS, _MOST_QUERIES, _MOST_NEIGHBORS = 100, 30, 20, 10


def __dir__() -> list[str]:
    return __all__


def weights(model: Any) -> Figure:
    """The template of each class or, for the net, of each hidden unit; the first 100 of them.

    A model that was fitted on flat rows gets a chart of the 30 features with the largest weights.
    """
    _require(model, ("coef_", "params_"), "weights needs an SVM, a softmax model or a net")
    return _weights(model)


def _weights(model: Any, spread: ndarray | None = None) -> Figure:
    """With each feature's standard deviation, weights of different units can be compared."""
    if hasattr(model, "coef_"):
        W, names, kind = model.coef_, _class_names(model), "class"
    else:
        W, kind = model.params_["W1"].T, "hidden unit"
        names = [str(unit) for unit in range(len(W))]
    title = f"Weights of each {kind}{_first(_MOST_TILES, len(W))}"
    W, names = W[:_MOST_TILES] * (1 if spread is None else spread), names[:_MOST_TILES]
    if not _is_image(model._row_shape):
        unit = "unit" if spread is None else "standard deviation"
        return _weight_chart(W, names, _feature_names(model), kind, title, unit)
    columns = min(len(W), 5 if len(W) <= 20 else 10)
    is_grey = model._row_shape[2:] in ((), (1,))
    key = "red is positive, blue negative" if is_grey else "light is positive, dark negative"
    figure, axes = _grid(math.ceil(len(W) / columns), columns, f"{title}\n{key}")
    for ax, template, name in zip(axes.flat, W, names):
        # The net's weights on a pixel that hardly varies are huge, and would grey out the rest.
        limit = np.quantile(abs(template), 0.9 if kind != "class" and spread is None else 0.99) or 1
        _draw_image(ax, 0.5 + template.reshape(model._row_shape) / (2 * limit), "RdBu_r")
        ax.set_title(_short(name, 14), fontsize=8, **_PLAIN)
    return figure


def neighbors(model: Any, X: Any) -> Figure:
    """Each of the first 20 rows of X beside its nearest training rows, 5 to 10 of them.

    Rows that are not images are drawn as lines over their features, with the query in grey.
    """
    _require(model, ("kneighbors",), "neighbors needs a kNN model")
    if not isinstance(getattr(model, "classes_", None), np.ndarray):
        raise TypeError("neighbors needs a kNN classifier with one output.")
    X = X.tocsr() if is_sparse(X) else X
    queries = X[:_MOST_QUERIES]
    count = min(max(model._k, 5), _MOST_NEIGHBORS, model.n_samples_fit_)
    distances, indices = model.kneighbors(queries, count)
    (n, k), names = indices.shape, _class_names(model)
    predicted = np.searchsorted(model.classes_, model.predict(queries))
    rows = np.hstack(
        [
            dense(model._rows_to_predict(queries)).astype(float).reshape(n, 1, -1),
            dense(model._rows[indices.ravel()]).reshape(n, k, -1),
        ]
    )
    is_image = _is_image(model._row_shape)
    over = None if is_image else (0, 1)  # a table's columns each have their own scale
    rows -= rows.min(axis=over)
    rows /= np.where(rows.max(axis=over) > 0, rows.max(axis=over), 1)
    n_rows = X.shape[0] if is_sparse(X) else len(X)
    title = f"Queries{_first(n, n_rows)} and their neighbours, k = {model._k}"
    figure, axes = _grid(n, k + 1, title)
    for (i, j), ax in np.ndenumerate(axes):
        if is_image:
            _draw_image(ax, rows[i, j].reshape(model._row_shape), "gray")
        else:
            for row, colour in (rows[i, 0], "0.7"), (rows[i, j], "C0" if j else "black"):
                ax.plot(row, ".-" if len(row) < 30 else "-", color=colour, linewidth=1)
            ax.set_ylim(-0.1, 1.1)
        code = model._codes[indices[i, j - 1]] if j else predicted[i]
        above = f"at {distances[i, j - 1]:.4g}" if j else "predicted"
        ax.set_title(
            f"{above}\n{_short(names[code], 14)}", fontsize=8, fontweight="normal" if j else "bold",
            color="black" if code == predicted[i] else "firebrick", **_PLAIN,
        )  # fmt: skip
    return figure


def validation_curve(cv_model: Any) -> Figure:
    """The mean validation score of each k or reg, with the folds' scores and their spread."""
    _require(cv_model, ("cv_results_",), "validation_curve needs one of the CV estimators")
    ((name, best),), results = cv_model.best_params_.items(), cv_model.cv_results_
    values = np.array([params[name] for params in results["params"]])
    order = np.argsort(values)
    folds = np.array([results[f"split{i}_test_score"] for i in range(cv_model.n_splits_)])
    folds = folds[~np.isnan(folds).all(axis=1)]  # one that lacks a class may have no score
    values, folds = values[order], folds[:, order]
    mean, std = folds.mean(axis=0), folds.std(axis=0)
    figure = _Figure(layout="constrained")
    ax = figure.subplots()
    ax.plot(values, mean, "o-", label=f"mean of {len(folds)} folds" if folds[1:].size else "score")
    if len(folds) > 1:
        ax.fill_between(values, mean - std, mean + std, alpha=0.2, label="± 1 standard deviation")
        ax.plot(np.tile(values, len(folds)), folds.ravel(), ".", color="0.5", label="each fold")
    ax.axvline(best, color="C1", linestyle="--", label=f"chosen: {best:.3g}")
    ax.set_xscale("log" if values[0] > 0 else "linear")
    if name == "n_neighbors" and len(values) <= 12:
        ax.set_xticks(values, map(str, values))
        ax.minorticks_off()
    score = "accuracy" if cv_model.scoring is None else "score"
    ax.set(xlabel=name, ylabel=f"validation {score}", title=type(cv_model).__name__)
    ax.legend()
    return figure


def loss_curve(model: Any) -> Figure:
    """The objective as training went on and, if the net held rows out, its accuracy on them."""
    _require(model, ("loss_curve_",), "loss_curve needs an SVM, a softmax model or a net")
    curves = {"objective": model.loss_curve_}
    if getattr(model, "validation_scores_", None) is not None:
        curves["validation accuracy"] = model.validation_scores_
    figure = _Figure(layout="constrained")
    axes = figure.subplots(len(curves), sharex=True, squeeze=False)[:, 0]
    for ax, (label, curve) in zip(axes, curves.items()):
        ax.plot(range(1, len(curve) + 1), curve, ".-" if len(curve) < 50 else "-")
        is_wide = 0 < 20 * min(curve, default=0) < max(curve, default=0)
        ax.set(ylabel=label, yscale="log" if is_wide else "linear")
        ax.locator_params("x", integer=True)
    is_smoothed = hasattr(model, "delta") and model.solver == "auto"
    note = "\nThe hinge is smoothed, and each sharpening raises the objective" * is_smoothed
    axes[0].set_title(type(model).__name__ + note, fontsize=11)
    axes[-1].set_xlabel("iteration" if model.solver == "auto" else "epoch")
    return figure


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """Without this, a notebook shows figures only once pyplot has made one."""
        self.savefig(png := io.BytesIO(), format="png")
        return png.getvalue()


def _require(model: Any, attributes: tuple[str, ...], need: str) -> None:
    check_is_fitted(model)
    if not any(hasattr(model, name) for name in attributes):
        raise ValueError(f"{need}, not a {type(model).__name__}.")


def _class_names(model: Any) -> list[str]:
    names = model._schema and model._schema.class_names
    return [names[label] if names else str(label) for label in model.classes_]


def _feature_names(model: Any) -> list[str]:
    noted = model._schema and model._schema.encoded_names
    return list(map(str, noted or getattr(model, "feature_names_in_", range(model.n_features_in_))))


def _short(name: str, most: int = 16) -> str:
    """Both ends stay, since long names often share their start."""
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"


def _first(shown: int, total: int) -> str:
    return f" (the first {shown} of {total:,})" if total > shown else ""


def _is_image(shape: tuple[int, ...]) -> bool:
    return len(shape) == 2 or (len(shape) == 3 and shape[2] in (1, 3, 4))


def _grid(rows: int, columns: int, title: str) -> tuple[Figure, ndarray]:
    """Laid out by hand, because constrained layout takes seconds on a hundred axes."""
    width, height = max(1.2 * columns, 4.8), 1.4 * rows + 0.5
    side = (width - 1.15 * columns) / (2 * width)
    spacing = {"left": side, "right": 1 - side, "wspace": 0.15, "hspace": 0.45}
    spacing |= {"bottom": 0.1 / height, "top": 1 - 0.8 / height}
    figure = _Figure(figsize=(width, height))
    figure.suptitle(title, y=1 - 0.1 / height)
    axes = figure.subplots(rows, columns, squeeze=False, gridspec_kw=spacing)
    for ax in axes.flat:
        ax.set_axis_off()
    return figure, axes


def _draw_image(ax: Axes, image: ndarray, colours: str) -> None:
    ax.imshow(np.atleast_3d(image)[..., :3].clip(0, 1), colours, vmin=0, vmax=1)


def _name_columns(ax: Axes, names: list[str], **style: Any) -> None:
    """The names lie flat where they have room."""
    names = [_short(name) for name in names]
    room = 5 * ax.figure.bbox.width / ax.figure.dpi  # characters
    rotation = 0 if max(map(len, names)) * len(names) <= room else 90
    ax.set_xticks(range(len(names)), names, rotation=rotation, **style, **_PLAIN)


def _weight_chart(
    W: ndarray, names: list[str], features: list[str], kind: str, title: str, unit: str
) -> Figure:
    shown = np.sort(np.argsort(-abs(W).max(axis=0), kind="stable")[:_MOST_ROWS])
    size = max(6.4, 3.5 + 0.17 * len(W)), 2.5 + 0.22 * len(shown)
    figure, limit = _Figure(figsize=size, layout="constrained"), abs(W).max() or 1
    ax = figure.subplots()
    chart = ax.imshow(W[:, shown].T, "RdBu_r", vmin=-limit, vmax=limit, aspect="auto")
    figure.colorbar(chart, label=f"weight per {unit}")
    _name_columns(ax, names)
    ax.set_yticks(range(len(shown)), [_short(features[j], 28) for j in shown], **_PLAIN)
    some = f": the {len(shown)} largest of {len(features):,}" if len(shown) < len(features) else ""
    ax.set(xlabel=kind, ylabel=f"feature{some}", title=title)
    return figure
