"""What an estimator asks of a linear model's solver, full-batch or not, and what it gets back."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Protocol

from numpy import ndarray

from fastcls._runtime import blas
from fastcls._runtime.progress import Progress


class Goal(NamedTuple):
    reg: float
    tol: float
    max_iter: int


class Fit(NamedTuple):
    weights: ndarray  # (classes, features + 1), bias last, summing to 0 over the classes
    curve: list[float]
    gap: float
    complaint: str  # why the weights may be poor
    wild_columns: tuple[int, ...] = ()
    coarse_column: int | None = None  # if rounding its weight is what took the fit beyond tol


class Path(Protocol):
    """A regularisation path: one training set, fitted for one reg after another."""

    def fit(self, goal: Goal, progress: Progress) -> Fit: ...


class OnOneBlasThread:
    """A path that calls BLAS, which is made at its first fit. `_runtime/blas.py` says why."""

    def __init__(self, make: Callable[..., Path], *args: Any, **kwargs: Any) -> None:
        self.make = partial(make, *args, **kwargs)
        self.path: Path | None = None

    def fit(self, goal: Goal, progress: Progress) -> Fit:
        with blas.single_threaded():
            self.path = self.path or self.make()
            return self.path.fit(goal, progress)
