"""Made-up classification problems, of the sizes and kinds of features that users bring."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import ndarray
from numpy.random import Generator


class Workload(NamedTuple):
    kind: str
    X: ndarray
    y: ndarray
    C: float

    @property
    def reg(self) -> float:
        return 1 / (2 * self.C * len(self.X))

    def __str__(self) -> str:
        shape = f"{len(self.X)} × {self.X.shape[1]}, {self.y.max() + 1} classes"
        return f"{self.kind:11}{shape:27}C = {self.C:<6.2g}"


class Limits(NamedTuple):
    rows: tuple[int, int]
    widest: int
    classes: tuple[int, ...]
    most_work: float  # rows × features × classes
    slow_share: float = 1 / 20  # of that, for the kinds on which a peer would take minutes


def _between(rng: Generator, low: float, high: float) -> float:
    """Evenly in the logarithm."""
    return low * (high / low) ** rng.random()


def _rotated(rng: Generator, X: ndarray, decay: float) -> ndarray:
    """The k-th principal direction gets the length k ** -decay."""
    width = X.shape[1]
    rotation, _ = np.linalg.qr(rng.standard_normal((width, width)))
    return X / np.arange(1, width + 1) ** decay @ rotation


def _correlated(rng: Generator, X: ndarray) -> ndarray:
    rotated = _rotated(rng, X, 1.0)
    return rotated / rotated.std()


def _embedding(rng: Generator, X: ndarray) -> ndarray:
    rotated = _rotated(rng, X, 0.5)
    return (rotated / np.linalg.norm(rotated, axis=1, keepdims=True)).astype(np.float32)


def _unscaled(rng: Generator, X: ndarray) -> ndarray:
    """Skewed columns, offsets, and units from a tenth to ten thousand."""
    width = X.shape[1]
    skewed = np.where(np.arange(width) % 3, X, np.exp(0.6 * X))
    return (skewed + 5 * rng.random(width)) * 10 ** rng.uniform(-1, 4, width)


def _one_hot(rng: Generator, X: ndarray) -> ndarray:
    """Categories of about five levels."""
    marks = np.zeros(X.shape)
    for columns in np.array_split(np.arange(X.shape[1]), max(1, X.shape[1] // 5)):
        marks[np.arange(len(X)), columns[X[:, columns].argmax(axis=1)]] = 1
    return marks


def _timed(rng: Generator, X: ndarray) -> ndarray:
    return np.column_stack([np.arange(len(X)), X[:, 1:]])


def _wild_cells(rng: Generator, X: ndarray) -> ndarray:
    X.flat[rng.integers(X.size, size=3)] = _between(rng, 1e3, 1e8)
    return X


KINDS: dict[str, Callable[[Generator, ndarray], ndarray]] = {
    "standard": lambda _, X: X,
    "correlated": _correlated,
    "embedding": _embedding,
    "unscaled": _unscaled,
    "one-hot": _one_hot,
    "counts": lambda rng, X: rng.poisson(np.exp(0.7 * X)).astype(float),
    "timed": _timed,
    "wild cells": _wild_cells,
}
_SLOW_FOR_PEERS = "unscaled", "timed", "wild cells"

_CLASSES = 2, 2, 2, 3, 5, 10, 26, 100
RACED = {
    "knn": Limits((200, 100_000), 800, (3,), 9e7, slow_share=1),
    "softmax": Limits((200, 100_000), 800, _CLASSES, 6e7),
    "svm": Limits((200, 100_000), 800, _CLASSES, 1e7),
}
SMALL = Limits((40, 1000), 60, (2, 2, 3, 5, 10), 2e6)  # which an exact solver can check


def draw(limits: Limits, seed: int, number: int) -> Workload:
    """Normal classes that overlap, seen through one kind of features after another."""
    rng = np.random.default_rng([seed, number])
    kind = list(KINDS)[number % len(KINDS)]
    n_classes = int(rng.choice(limits.classes))
    narrowest = min(64, limits.widest // 2) if kind == "embedding" else 3
    width = int(_between(rng, narrowest, limits.widest))
    most_rows = limits.most_work / (width * n_classes)
    if kind in _SLOW_FOR_PEERS:
        most_rows *= limits.slow_share
    n_rows = max(int(min(_between(rng, *limits.rows), most_rows)), 5 * n_classes)
    y = rng.permutation(n_rows) % n_classes
    distance = _between(rng, 1.5, 5)  # between two classes' means
    means = rng.standard_normal((n_classes, width)) * distance / np.sqrt(2 * width)
    X = KINDS[kind](rng, means[y] + rng.standard_normal((n_rows, width)))
    return Workload(kind, X, y, _between(rng, 0.1, 10))
