"""Refuses a table's last column as the labels, if it looks like anything but classes."""

import numpy as np
from numpy import ndarray

from fastcls._schema.spelling import read_number
from fastcls.datasets import Dataset

_MOST_FRACTIONS = 10  # distinct labels with fractions, that may still be ratings
_FEW_CLASSES = 20  # so few distinct labels, without fractions, are taken for classes
_ROWS_PER_CODE = 2  # on average. With fewer, the labels are ids
_ROWS_PER_NAMED_CLASS = 5  # with fewer, a column named target or y holds amounts


def check(source: str, data: Dataset, classes: ndarray) -> None:
    if not data.class_names and (kind := _other_than_classes(data, classes)):
        raise ValueError(
            f"{source}: column {data.target!r} would be the labels, but it looks like {kind}, "
            f"with {len(classes):,} different values in {len(data.y_train):,} rows. "
            "Name the column of classes with --target."
        )


def _other_than_classes(data: Dataset, classes: ndarray) -> str | None:
    """What the labels look like, if not like classes. The column's name has a say."""
    name = str(data.target).lower()
    rows_per_class = len(data.y_train) / len(classes)
    values = [read_number(str(label)) for label in classes.tolist()]
    numbers = np.array([number.value for number in values if number])
    are_numbers = 2 * len(numbers) > len(values)
    if are_numbers and (numbers != numbers.round()).any():
        return "a measurement" if len(numbers) > _MOST_FRACTIONS else None
    if len(classes) <= _FEW_CLASSES or name in ("label", "class"):
        return None
    is_named = name in ("target", "y")  # as what a regression predicts is, too
    if not are_numbers:
        are_rare = rows_per_class < _ROWS_PER_CODE
        return "ids, dates or free text" if are_rare and not is_named else None
    are_consecutive = numbers.min() in (0, 1) and np.ptp(numbers) == len(numbers) - 1
    if are_consecutive:
        return "ids" if rows_per_class < _ROWS_PER_CODE else None
    if is_named and rows_per_class >= _ROWS_PER_NAMED_CLASS:
        return None
    return "a measurement"
