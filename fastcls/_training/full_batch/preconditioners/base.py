"""What a solver asks of a preconditioner."""

from numpy import ndarray

from fastcls._training.full_batch.line_search import Point
from fastcls._training.full_batch.objective import LinearObjective


class Preconditioner:
    follows_weights = False  # whether it goes stale as they move
    cost = 0.0  # of building it
    use_cost = 0.0

    def __init__(self, objective: LinearObjective) -> None:
        self.objective = objective

    def renew(self, point: Point, reg: float, smoothing: float) -> None:
        raise NotImplementedError

    def __call__(self, gradient: ndarray) -> ndarray:
        raise NotImplementedError

    def learn(self, change: ndarray, bend: float) -> None:
        """Fit the scale to a change of the gradient, whose product with its step is `bend`."""
