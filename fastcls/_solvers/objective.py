"""What the full-batch solver asks of an objective, to which it adds reg × ΣW² itself."""

from typing import Protocol

from numpy import ndarray


class Objective(Protocol):
    """A convex mean loss of a linear model's weights."""

    shape: tuple[int, int]  # (classes, features + 1): the last column is the bias
    n_rows: int
    margin: float  # a hinge's delta, or 0 for a smooth loss
    variances: ndarray  # the covariance's diagonal
    rounding: float  # the epsilon of the type that it works in

    def use_float64(self) -> None: ...

    def evaluate(self, weights: ndarray, smoothing: float) -> tuple[float, ndarray]:
        """The loss and its gradient, with a hinge's kink rounded off over so wide a zone."""

    def covariance(self, probes: ndarray | None = None) -> ndarray:
        """The features' covariance, or that times the columns of `probes`."""

    def hessian(self, weights: ndarray, smoothing: float, basis: ndarray) -> ndarray:
        """Along the columns of `basis`: (classes, directions, classes, directions)."""

    def class_hessians(self, weights: ndarray, smoothing: float) -> ndarray:
        """An estimate of the Hessian's diagonal blocks: (classes, features + 1, features + 1)."""
