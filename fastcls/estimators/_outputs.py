"""The labels of kNN, which may have several outputs, and may grow by batches."""

from numbers import Real
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._input.labels import class_weights
from fastcls._input.sparse import is_sparse
from fastcls.estimators._classifier import batch_labels, plain_labels, united


def label_columns(y: Any) -> list[Any]:
    """One for each output."""
    is_frame = hasattr(y, "iloc")
    table = y if is_frame else np.asarray(y)
    if table.ndim != 2 or table.shape[1] < 2:
        return [y]
    columns = [plain_labels(column) for _, column in y.items()] if is_frame else table.T
    return [_typed(column) for column in columns]


def _typed(column: ndarray) -> ndarray:
    """A table of several types holds objects. A column of numbers gets its own type back."""
    if column.dtype == object and all(isinstance(label, Real | np.bool_) for label in column):
        return np.array(column.tolist())
    return column


def side_by_side(columns: list[ndarray]) -> ndarray:
    """As objects, if a common type would change some of the labels."""
    if len({column.dtype.kind for column in columns}) > 1:
        columns = [column.astype(object) for column in columns]
    return np.column_stack(columns)


def by_output(value: Any) -> list[Any]:
    """Of an attribute that is a list only if there are several outputs."""
    return value if isinstance(value, list) else [value]


def as_attribute(values: list[Any]) -> Any:
    return values if len(values) > 1 else values[0]


def code_columns(codes: ndarray) -> ndarray:
    return codes.T if codes.ndim == 2 else codes[None]


def as_table(columns: list[ndarray]) -> ndarray:
    """Of each output's codes."""
    return np.column_stack(columns) if len(columns) > 1 else columns[0]


def first_batch(y: Any, named: Any) -> tuple[Any, ndarray]:
    """The classes, and the labels' codes. `named` are classes that need have no rows."""
    columns = _batch_columns(y)
    return _encoded([column[:0] for column in columns], columns, named)


def next_batch(classes: Any, y: Any, named: Any) -> tuple[Any, ndarray]:
    """Likewise. The classes include the earlier ones."""
    earlier = by_output(classes)
    columns = _batch_columns(y.toarray() if is_sparse(y) else y)
    if len(columns) != len(earlier):
        raise ValueError(f"y has {len(columns)} outputs, but the model has {len(earlier)}.")
    return _encoded(earlier, columns, named)


def _batch_columns(y: Any) -> list[ndarray]:
    return [batch_labels(column, "y") for column in label_columns(y)]


def _encoded(earlier: list[ndarray], columns: list[ndarray], named: Any) -> tuple[Any, ndarray]:
    later = list(map(united, earlier, columns))
    if named is not None:
        lists = [named] if len(columns) == 1 else list(named)
        if len(lists) != len(columns) or not all(map(np.iterable, lists)):
            raise ValueError(f"classes needs a list of labels for each of {len(columns)} outputs.")
        later = [united(own, batch_labels(more, "classes")) for own, more in zip(later, lists)]
    return as_attribute(later), as_table(list(map(ndarray.searchsorted, later, columns)))


def recoded(codes: ndarray, earlier: Any, later: Any) -> ndarray:
    """The same array, unless a new class sorts before an earlier one."""
    if earlier is later:
        return codes
    outputs = list(zip(by_output(earlier), by_output(later)))
    if all(new[len(old) - 1] == old[-1] for old, new in outputs):
        return codes
    places = (np.searchsorted(new, old) for old, new in outputs)
    return as_table([place[column] for place, column in zip(places, code_columns(codes))])


def class_totals(classes: Any, codes: ndarray, weights: ndarray | None) -> list[ndarray]:
    """For each output, the weight of each class's rows."""
    outputs = zip(by_output(classes), code_columns(codes))
    return [np.bincount(column, weights, len(own)).astype(np.float64) for own, column in outputs]


def totals_with(
    totals: list[ndarray], earlier: Any, later: Any, new_codes: ndarray, weights: Any
) -> list[ndarray]:
    """After a batch. Rows are added one by one, as in `class_totals`, so the sums round alike."""
    results = []
    outputs = zip(totals, by_output(earlier), by_output(later), code_columns(new_codes))
    for old, old_classes, classes, column in outputs:
        new = np.zeros(len(classes))
        new[slice(None) if classes is old_classes else np.searchsorted(classes, old_classes)] = old
        np.add.at(new, column, weights)
        results.append(new)
    return results


def vote_scales(class_weight: Any, classes: Any, totals: list[ndarray]) -> Any:
    """Each class's weight: with several outputs, a list of them."""
    settings = class_weight if isinstance(class_weight, list) else [class_weight] * len(totals)
    is_valid = all(isinstance(each, dict) or each in (None, "balanced") for each in settings)
    if len(settings) != len(totals) or not is_valid:
        raise ValueError(f"As a list, class_weight needs a dict for each of {len(totals)} outputs.")
    return as_attribute(list(map(class_weights, settings, by_output(classes), totals)))
