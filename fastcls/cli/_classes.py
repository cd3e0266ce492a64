"""The classes by name: how common each is, whether one is rare, and which of two is positive."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
from numpy import ndarray

from fastcls._schema.cells import spell
from fastcls._schema.classes import spelled_like

# Of an even share of the rows. Of two classes that is 30%, where guessing scores 70%.
_RARE = 0.6


def names(labels: ndarray, class_names: Sequence[str] | None) -> ndarray:
    """The labels as text, in which form those of different files can be compared."""
    distinct, codes = np.unique(labels, return_inverse=True)
    named = dict(enumerate(class_names or ()))
    return np.array([named.get(label, spell(label)) for label in distinct.tolist()], object)[codes]


def counts(labels: ndarray, class_names: Sequence[str] | None) -> dict[str, int]:
    """The rows of each class, in the order of an estimator's `classes_`."""
    distinct, numbers = np.unique(labels, return_counts=True)
    return dict(zip(names(distinct, class_names).tolist(), numbers.tolist()))


def places(labels: ndarray, classes: Iterable[str]) -> ndarray:
    """−1 for a label that is none of the classes."""
    place_of = {name: place for place, name in enumerate(classes)}
    return np.array([place_of.get(label, -1) for label in labels.tolist()])


def is_one_rare(counts: Collection[int]) -> bool:
    return min(counts) < _RARE * sum(counts) / len(counts)


def positive(counts: dict[str, int], given: str | None) -> str | None:
    """The given class or else the rarer, and the second in a tie. None unless there are two."""
    if given is not None:
        return named_positive(given, list(counts))
    return min(reversed(counts), key=counts.__getitem__) if len(counts) == 2 else None


def named_positive(given: str, classes: list[str]) -> str:
    if len(classes) != 2:
        raise ValueError(f"--positive needs two classes, but there are {len(classes):,}.")
    (found,) = spelled_like(np.array([given], object), np.array(classes, object))
    if found not in classes:
        first, second = classes
        raise ValueError(f"--positive {given}: the classes are {first!r} and {second!r}.")
    return found
