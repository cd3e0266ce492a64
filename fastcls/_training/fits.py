"""What an estimator asks of a linear model's solver, full-batch or not, and what it gets back."""

from typing import NamedTuple, Protocol

from numpy import ndarray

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
