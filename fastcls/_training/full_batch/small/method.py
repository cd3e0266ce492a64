"""What a small fit asks of a method, whose whole loop is one call of a kernel."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

from numpy import ndarray

from fastcls._training.fits import Goal
from fastcls._training.full_batch.small.problem import Problem


class Result(NamedTuple):
    weights: ndarray  # as in `LinearObjective`
    curve: list[float]
    value: float
    uncertainty: float  # by how much the objective may be higher
    bound: float


class SmallMethod(ABC):
    """One serves a whole path of regs."""

    name: ClassVar[str]

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    @staticmethod
    @abstractmethod
    def work(n_rows: int, size: int, n_classes: int) -> float:
        """Of a typical fit, in the units of `costs.py`."""

    @abstractmethod
    def run(self, goal: Goal, start: ndarray | None) -> Result: ...
