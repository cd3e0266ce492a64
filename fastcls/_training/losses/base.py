"""What a solver may ask of a loss.

A row of class y has a score s_j for each class. It makes a *pair* with each wrong class j, whose
*margin* is s_j − s_y + delta. Scores here are (classes, rows).
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

from numpy import ndarray

from fastcls._training.kernels.examples import Standardizer
from fastcls._training.kernels.losses import LossParameters
from fastcls._training.shard import Shard


class Loss(ABC):
    delta: float
    unit: float  # the difference of scores that matters
    damping: float  # of Newton's step, which is unbounded where a loss has no curvature

    @property
    @abstractmethod
    def parameters(self) -> LossParameters:
        """For the kernels, which sum the loss and its gradient."""

    # Derivatives.

    @abstractmethod
    def alphas(self, scores: ndarray, labels: ndarray) -> ndarray:
        """The derivative by each pair's margin, from 0 to 1. A row's own class has 0."""

    @abstractmethod
    def alpha_changes(self, scores: ndarray, moves: ndarray, labels: ndarray) -> ndarray:
        """How fast those change if the margins move so. A row's own entry means nothing."""

    @abstractmethod
    def curvatures(self, scores: ndarray, labels: ndarray) -> ndarray:
        """The second derivative by each class's score."""

    def with_wider_curvature(self) -> "Loss":
        """A like loss, whose curvatures stay true for a few more steps."""
        return self

    @abstractmethod
    def hessian(self, shard: Shard, standardizer: Standardizer, weights: ndarray) -> ndarray:
        """Summed in float64: (classes − 1, features + 1) twice over.

        A shift of all scores changes no loss, so the first class's weights are held at 0.
        """

    @abstractmethod
    def hessian_work(self, n_classes: int, size: int) -> float:
        """The multiply-adds that one row of so many values adds to that sum."""

    # Bounds. docs/solvers.md proves them.

    @abstractmethod
    def row_planes(self, alphas: ndarray) -> tuple[ndarray, ndarray]:
        """For each row, c and κ such that c + Σ alpha × (s_j − s_y) ≤ (1 + κ) × loss everywhere."""

    @abstractmethod
    def sensitivity(self, value: float, n_classes: int) -> float:
        """The most that a mean loss of this value rises for each unit that the margins do."""

    @abstractmethod
    def rise(self, error: float, value: float, evaluate: Callable[["Loss"], float]) -> float:
        """The same for margins so much higher, more tightly. It may evaluate another loss."""

    # Stochastic descent.

    @abstractmethod
    def of_guessing(self, n_classes: int) -> float:
        """The loss when all scores are equal."""

    @abstractmethod
    def learning_rate(self, usual: float, n_classes: int) -> float:
        """From the rate that suits a gradient whose alphas sum to 1 at most."""
