"""What a linear model, or the net's first layer, has learned."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._input.checks import as_parameter
from fastcls.plot import _drawing, _inputs
from fastcls.plot._drawing import PLAIN, TILE_NAME, Figure, short

_MOST_TILES = 100  # ten rows of ten
_MOST_FEATURES = 30  # in a chart, whose names can still be read
_STRONGEST = 10  # features in each class's list
_LISTS_IN_A_ROW = 4  # or as many as make a square, if that is more
_LIST_INCHES = 3.2, 2.1
_FEW_TILES = 20  # which stand five in a row, and not ten
_FEATURE_NAME = 28  # characters
_BRIGHTEST = 0.99  # quantile of a template's weights
_BRIGHTEST_STANDARDIZED = 0.9  # since the weights on a pixel that hardly varies are then huge


class _Templates(NamedTuple):
    weights: ndarray  # (templates, features)
    names: list[str]
    kind: str = "class"


def weights(
    model: Any, *, shape: Sequence[int] | None = None, class_names: Sequence[Any] | None = None
) -> Figure:
    """Draw the template of each class or, for the net, of each hidden unit.

    It draws the first 100. Rows that are not images get a chart of the 30 features with the
    largest weights. A table with text gets a list of each class's strongest words and columns.

    Parameters
    ----------
    model : estimator, Pipeline or array-like of shape (D, C) or (D + 1, C)
        A fitted SVM, softmax model or net; or the `W` of `hinge_loss` or `softmax_loss`. A last
        row of biases is left out, if `shape` shows that there is one. After a `TableEncoder`, the
        chart has the weights per standard deviation of each feature.
    shape : tuple of int, optional
        Of one image, with the channels first or last. By default that of the training rows.
    class_names : sequence of str, optional
        One for each class, in the order of `classes_` or of the columns of `W`.

    Returns
    -------
    matplotlib.figure.Figure
        In which a hidden unit bears the name of the class that it speaks for most.

    Examples
    --------
    >>> import numpy as np
    >>> from fastcls import plot
    >>> W = np.random.default_rng(0).normal(size=(8 * 8 + 1, 2))
    >>> figure = plot.weights(W, shape=(8, 8), class_names=["cat", "dog"])
    >>> [ax.get_title() for ax in figure.axes]
    ['cat', 'dog']
    """
    model, encoder = _inputs.unwrapped(model)
    if hasattr(model, "get_params"):
        _inputs.require(
            model, ("coef_", "params_"), "weights needs an SVM, a softmax model or a net"
        )
        templates = _of_model(model, _inputs.class_names_of(model, encoder, class_names))
        features = _inputs.feature_names_of(model, encoder)
        shape = _inputs.image_shape(model, shape)
    else:
        W = as_parameter(model, "W", (None, None), "(features, classes)")
        if shape is not None:
            shape = _inputs.checked_shape(shape, [len(W), len(W) - 1], f"W has {len(W):,} rows")
            W = W[: math.prod(shape)]
        n_classes = W.shape[1]
        given = range(n_classes) if class_names is None else class_names
        templates = _Templates(W.T, _inputs.checked_names(given, n_classes))
        features = list(map(str, range(len(W))))
    some = _drawing.first_of(_MOST_TILES, len(templates.names))
    title = f"Weights of each {templates.kind}{some}"
    shown = _Templates(
        templates.weights[:_MOST_TILES], templates.names[:_MOST_TILES], templates.kind
    )
    if shape is None:
        spreads = getattr(encoder and encoder._schema.encoder, "spreads", None)
        if spreads is None:
            return _chart(shown, features, title, "weight per unit")
        scaled = shown._replace(weights=shown.weights * spreads)
        if encoder._schema.text:
            return _lists(scaled, _without_the_only_column(features, encoder._schema), some)
        return _chart(scaled, features, title, "weight per standard deviation")
    brightest = _BRIGHTEST_STANDARDIZED if getattr(model, "standardize", False) else _BRIGHTEST
    return _tiles(shown, tuple(shape), title, brightest)


def _of_model(model: Any, class_names: list[str]) -> _Templates:
    if hasattr(model, "coef_"):
        coef = model.coef_
        if len(coef) == 1:  # the second class's weights less the first's
            coef = np.vstack([-coef, coef]) / 2
        return _Templates(coef, class_names)
    favourites = model.params_["W2"].argmax(axis=1)
    names = [f"{unit}: {class_names[code]}" for unit, code in enumerate(favourites)]
    return _Templates(model.params_["W1"].T, names, "hidden unit")


def _tiles(templates: _Templates, shape: tuple[int, ...], title: str, brightest: float) -> Figure:
    images = [_inputs.as_image(row, shape) for row in templates.weights]
    n_columns = min(len(images), 5 if len(images) <= _FEW_TILES else 10)
    is_grey = images[0].shape[2] == 1
    key = "red is positive, blue negative" if is_grey else "light is positive, dark negative"
    figure, axes = _drawing.grid(math.ceil(len(images) / n_columns), n_columns, f"{title}\n{key}")
    for ax, image, name in zip(axes.flat, images, templates.names):
        limit = np.quantile(abs(image), brightest) or abs(image).max() or 1
        _drawing.draw_image(ax, 0.5 + image / (2 * limit), "RdBu_r")
        ax.set_title(short(name, TILE_NAME), fontsize=8, **PLAIN)
    return figure


def _without_the_only_column(features: list[str], schema: Any) -> list[str]:
    if len(schema.features) > 1:
        return features
    return [name.removeprefix(f"{schema.text[0]}: ") for name in features]


def _lists(templates: _Templates, features: list[str], some: str) -> Figure:
    """Laid out by hand, as a grid is."""
    count = len(templates.names)
    n_columns = min(count, max(_LISTS_IN_A_ROW, math.isqrt(count * 2 // 3)))
    n_rows = math.ceil(count / n_columns)
    width, height = _LIST_INCHES[0] * n_columns, _LIST_INCHES[1] * n_rows + 1
    figure = _drawing.NotebookFigure(figsize=(width, height))
    title = f"The strongest features for each {templates.kind}{some}"
    figure.suptitle(f"{title}\nby weight per standard deviation", y=1 - 0.1 / height)
    spacing = {"left": 0.02, "right": 0.98, "wspace": 0.1, "hspace": 0.25}
    spacing |= {"bottom": 0.1 / height, "top": 1 - 1 / height}
    axes = figure.subplots(n_rows, n_columns, squeeze=False, gridspec_kw=spacing)
    for ax in axes.flat:
        ax.set_axis_off()
    for ax, its_weights, name in zip(axes.flat, templates.weights, templates.names):
        strongest = np.argsort(-its_weights, kind="stable")[:_STRONGEST]
        strongest = strongest[its_weights[strongest] > 0]
        ax.barh(range(len(strongest)), its_weights[strongest], color="lightsteelblue")
        for place, feature in enumerate(strongest):
            label = f" {short(features[feature], _FEATURE_NAME)}"
            ax.text(0, place, label, va="center", fontsize=9, **PLAIN)
        ax.set_ylim(_STRONGEST - 0.5, -0.5)
        ax.set_title(
            short(name, _FEATURE_NAME), fontsize=10, fontweight="bold", loc="left", **PLAIN
        )
    return figure


def _chart(templates: _Templates, features: list[str], title: str, scale: str) -> Figure:
    W = templates.weights
    shown = np.sort(np.argsort(-abs(W).max(axis=0), kind="stable")[:_MOST_FEATURES])
    inches = max(6.4, 3.5 + 0.17 * len(W)), 2.5 + 0.22 * len(shown)
    figure = _drawing.NotebookFigure(figsize=inches, layout="constrained")
    ax = figure.subplots()
    limit = abs(W).max() or 1
    chart = ax.imshow(W[:, shown].T, "RdBu_r", vmin=-limit, vmax=limit, aspect="auto")
    figure.colorbar(chart, label=scale)
    _drawing.name_columns(ax, templates.names)
    ax.set_yticks(range(len(shown)), [short(features[j], _FEATURE_NAME) for j in shown], **PLAIN)
    some = f": the {len(shown)} largest of {len(features):,}" if len(shown) < len(features) else ""
    ax.set(xlabel=templates.kind, ylabel=f"feature{some}", title=title)
    return figure
