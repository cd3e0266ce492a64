"""Queries beside their nearest training rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._input.labels import ClassFinder
from fastcls._input.sparse import dense, is_sparse
from fastcls.plot import _drawing, _inputs
from fastcls.plot._drawing import PLAIN, Axes, Figure, short

_MOST_QUERIES = 20  # each is a row of pictures
_FEWEST_NEIGHBORS = 5  # even for a smaller k, since the runners-up are telling
_MOST_NEIGHBORS = 10  # that fit side by side
_MOST_FEATURES = 30  # that a line can show. An embedding's hundreds look like noise
_TILE_WIDTH = 1.6  # inches, which leave room for the names of classes
_LINE = 20  # characters of a caption, or of a row's text
_QUERY_NAME = 14  # characters, beside the word "predicted"
_EXCERPT_LINES = 4
_DISSENT = "firebrick"


def neighbors(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    shape: Sequence[int] | None = None,
    class_names: Sequence[Any] | None = None,
    row_names: Sequence[Any] | None = None,
    query_names: Sequence[Any] | None = None,
) -> Figure:
    """Draw each of the first 20 queries beside its 5 to 10 nearest training rows.

    A table's rows are drawn as lines over their features. Wider rows, such as embeddings, are
    given by their names.

    Parameters
    ----------
    model : KNeighborsClassifier, KNeighborsClassifierCV or Pipeline
        Fitted, with one output, and perhaps after a `TableEncoder`.
    X : array-like or sparse matrix of shape (n_queries, n_features)
        The queries.
    y : array-like of shape (n_queries,), optional
        Their true labels.
    shape : tuple of int, optional
        Of one image, with the channels first or last. By default that of the training rows.
    class_names : sequence of str, optional
        One for each class, in the order of `classes_`.
    row_names, query_names : sequence of str, optional
        One for each training row, and for each query. By default they are numbered from 0. A
        name's second line, such as the start of the row's text, is shown in place of a drawing.

    Returns
    -------
    matplotlib.figure.Figure
        In which red marks a class other than the true one or, without `y`, the predicted one.

    Examples
    --------
    >>> from fastcls import KNeighborsClassifier, plot
    >>> model = KNeighborsClassifier(1).fit([[0, 0], [3, 4]], ["cat", "dog"])
    >>> [ax.get_title() for ax in plot.neighbors(model, [[0, 0]], ["cat"]).axes]
    ['true: cat\\npredicted: cat', 'cat\\ndistance 0', 'dog\\ndistance 5']
    """
    model, encoder = _inputs.unwrapped(model)
    _inputs.require(model, ("kneighbors",), "neighbors needs a kNN model")
    if not isinstance(getattr(model, "classes_", None), np.ndarray) or model._has_label_matrix:
        raise TypeError("neighbors needs a kNN classifier with one output.")
    names = _inputs.class_names_of(model, encoder, class_names)
    shape = _inputs.image_shape(model, shape)
    X = X if encoder is None else encoder.transform(X)
    X = X.tocsr() if is_sparse(X) else X
    n_rows = X.shape[0] if is_sparse(X) else len(X)
    truths = _true_names(model, y, n_rows, names)
    for name, given, count in (
        ("row", row_names, model.n_samples_fit_),
        ("query", query_names, n_rows),
    ):
        if given is not None and len(given) != count:
            raise ValueError(f"{name}_names has {len(given):,} names, but {count:,} are needed.")
    queries = X[:_MOST_QUERIES]
    count = min(max(model._k, _FEWEST_NEIGHBORS), _MOST_NEIGHBORS, model.n_samples_fit_)
    distances, indices = model.kneighbors(queries, count)
    predicted = np.searchsorted(model.classes_, model.predict(queries))

    title = f"Queries{_drawing.first_of(len(indices), n_rows)} and their neighbours, k = {model._k}"
    key = f"red is not the {'predicted' if y is None else 'true'} class"
    figure, axes = _drawing.grid(len(indices), count + 1, f"{title}\n{key}", _TILE_WIDTH)
    tile_names = _tile_names(indices, row_names, query_names)
    has_excerpts = any("\n" in name for name in tile_names.flat)
    if shape is None and (has_excerpts or model.n_features_in_ > _MOST_FEATURES):
        _draw_names(axes, tile_names)
    else:
        if shape is None:
            _draw_lines(axes, _tile_rows(model, queries, indices))
        else:
            _draw_images(axes, _tile_rows(model, queries, indices), shape)
        if row_names is not None or query_names is not None:
            _name_below(axes, tile_names)
    for i, (query_ax, *others) in enumerate(axes):
        answer = names[predicted[i]]
        expected = truths[i] if truths else answer
        lines = [f"true: {short(expected, _QUERY_NAME)}"] if truths else []
        lines.append(f"predicted: {short(answer, _QUERY_NAME)}")
        _caption(query_ax, lines, answer == expected, fontweight="bold")
        for ax, distance, index in zip(others, distances[i], indices[i]):
            name = names[model._codes[index]]
            _caption(ax, [short(name, _LINE), f"distance {distance:.4g}"], name == expected)
    return figure


def _true_names(model: Any, y: Any, n_rows: int, names: list[str]) -> list[str]:
    """A label that the model does not know stands for itself."""
    if y is None:
        return []
    labels = np.ravel(y)
    if len(labels) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but y has {len(labels)} labels.")
    finder = ClassFinder(model.classes_)
    shown = labels[:_MOST_QUERIES].tolist()
    places = map(finder.place, shown)
    return [str(label) if place is None else names[place] for label, place in zip(shown, places)]


def _tile_rows(model: Any, queries: Any, indices: ndarray) -> ndarray:
    """(queries, 1 + neighbours, features), with the query first."""
    own = dense(model._rows_to_predict(queries))[:, None]
    found = dense(model._rows[indices.ravel()]).reshape(*indices.shape, -1)
    return np.concatenate([own, found], axis=1, dtype=float)


def _draw_images(axes: ndarray, rows: ndarray, shape: tuple[int, ...]) -> None:
    rows = (rows - rows.min()) / (np.ptp(rows) or 1)
    for place, ax in np.ndenumerate(axes):
        _drawing.draw_image(ax, _inputs.as_image(rows[place], shape), "gray")


def _draw_lines(axes: ndarray, rows: ndarray) -> None:
    """Each column has its own scale. The query is grey behind each neighbour."""
    spans = np.ptp(rows, axis=(0, 1))
    rows = (rows - rows.min(axis=(0, 1))) / np.where(spans > 0, spans, 1)
    for (i, j), ax in np.ndenumerate(axes):
        ax.plot(rows[i, 0], ".-", color="0.7", linewidth=1)
        ax.plot(rows[i, j], ".-", color="C0" if j else "black", linewidth=1)
        ax.set_ylim(-0.1, 1.1)


def _tile_names(indices: ndarray, row_names: Any, query_names: Any) -> ndarray:
    """(queries, 1 + neighbours), with the query first."""
    rows, queries = (None if names is None else list(names) for names in (row_names, query_names))
    names = []
    for i, found in enumerate(indices):
        query = f"query {i}" if queries is None else str(queries[i])
        names.append([query, *(f"row {j}" if rows is None else str(rows[j]) for j in found)])
    return np.array(names, object)


def _draw_names(axes: ndarray, names: ndarray) -> None:
    box = {"boxstyle": "round", "facecolor": "0.93", "edgecolor": "none"}
    for ax, whole in zip(axes.flat, names.flat):
        name, _, excerpt = whole.partition("\n")
        lines = [short(name, _LINE), *_drawing.wrapped(excerpt, _LINE, _EXCERPT_LINES)]
        size = 7 if excerpt else 9
        ax.text(0.5, 0.95, "\n".join(lines), ha="center", va="top", size=size, bbox=box, **PLAIN)


def _name_below(axes: ndarray, names: ndarray) -> None:
    style = {"ha": "center", "va": "top", "size": 7, "color": "0.3", **PLAIN}
    for ax, name in zip(axes.flat, names.flat):
        ax.text(0.5, -0.02, short(name, _LINE), transform=ax.transAxes, **style)


def _caption(ax: Axes, lines: list[str], agrees: bool, **style: Any) -> None:
    colour = "black" if agrees else _DISSENT
    ax.set_title("\n".join(lines), fontsize=8, color=colour, **style, **PLAIN)
