"""Finds the class that a user names. A table's labels are text, and a user may type a number."""

from collections.abc import Mapping
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._input.checks import LARGEST, as_numbers, as_weights

_TRUTH_VALUES = {"false": 0, "true": 1}


def as_number(label: Any) -> Decimal | None:
    """The number that a label spells, exactly."""
    text = str(label).lower()
    try:
        number = Decimal(_TRUTH_VALUES.get(text, text))
    except InvalidOperation:
        return None
    return number if number.is_finite() else None


class ClassFinder:
    def __init__(self, classes: ndarray) -> None:
        labels = classes.tolist()
        self.by_value = {label: place for place, label in enumerate(labels)}
        self.by_text = {str(label): place for place, label in enumerate(labels)}
        self.by_number: dict[Decimal | None, list[int]] = {}
        for place, label in enumerate(labels):
            self.by_number.setdefault(as_number(label), []).append(place)
        self.by_number.pop(None, None)

    def place(self, name: Any) -> int | None:
        """Of the class equal to the name, or else spelled alike, or else the one of its value."""
        if name in self.by_value:
            return self.by_value[name]
        if str(name) in self.by_text:
            return self.by_text[str(name)]
        places = self.by_number.get(as_number(name), [])
        return places[0] if len(places) == 1 else None


def class_weights(class_weight: Any, classes: ndarray, totals: ndarray) -> ndarray:
    """The weight of each class, given the total sample weight that each has."""
    if class_weight is None:
        return np.ones(len(totals))
    if class_weight == "balanced":
        return _balancing_weights(classes, totals)
    as_numbers(list(class_weight.values()), "class_weight")
    weights = _weights_by_class(class_weight, classes)
    if not as_weights(weights, totals.shape, "class_weight").any():
        raise ValueError("class_weight must give some class a weight above zero.")
    return weights


def _balancing_weights(classes: ndarray, totals: ndarray) -> ndarray:
    mean = totals.sum() / np.count_nonzero(totals)
    is_too_light = (totals > 0) & (totals < mean / LARGEST)
    if is_too_light.any():
        raise ValueError(
            f"The class {classes[is_too_light].tolist()[0]!r} has under {1 / LARGEST:g} of the "
            "sample weights, which is too little to balance."
        )
    return mean / np.where(totals > 0, totals, np.inf)


def _weights_by_class(given: Mapping[Any, Any], classes: ndarray) -> ndarray:
    """1 for a class that is not named. A key may name no class if every class has its weight."""
    finder = ClassFinder(classes)
    keys = {}
    strays = []
    for key in given:
        place = finder.place(key)
        if place is None:
            strays.append(key)
        elif place not in keys or key in finder.by_value:
            keys[place] = key
    if strays and len(keys) < len(classes):
        unnamed = np.delete(classes, list(keys)).tolist()
        raise ValueError(
            f"class_weight names {strays[0]!r}, which is not a class. "
            f"The classes {unnamed[:10]} are not in class_weight."
        )
    weights = np.ones(len(classes))
    weights[list(keys)] = [given[key] for key in keys.values()]
    return weights
