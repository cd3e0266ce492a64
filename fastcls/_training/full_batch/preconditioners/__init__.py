"""Estimates of the inverse Hessian, from the cheap and rough to the Hessian itself."""

from fastcls._training.full_batch import newton_system
from fastcls._training.full_batch.objective import LinearObjective
from fastcls._training.full_batch.preconditioners.base import Preconditioner
from fastcls._training.full_batch.preconditioners.from_covariance import (
    Covariance,
    Sketch,
    Variances,
)
from fastcls._training.full_batch.preconditioners.from_hessian import (
    ClassBlocks,
    ClassMeans,
    FlooredDiagonal,
    Hessian,
    HessianDiagonal,
    damping,
)

__all__ = ["Preconditioner", "damping", "fresh_ladder", "ladder"]

_WIDEST_COVARIANCE = 1024  # 8 MB; wider data gets a sketch
_WIDEST_WITH_CLASSES = 4096  # 128 MB
_MANY_CLASSES = 20  # with fewer, their own blocks soon pay for themselves
_TEXT_DENSITY = 0.1  # below it, features meet too seldom for their correlations to matter
_MOST_BLOCK_ENTRIES = 2**23  # 64 MB in all the classes' blocks


def ladder(objective: LinearObjective, uses_class_means: bool) -> list[Preconditioner]:
    """Those that fit in memory, each better and dearer than the last."""
    outputs, size = objective.shape
    width = objective.width
    sure: list[Preconditioner] = [Variances(objective)]
    others: list[Preconditioner] = []
    # With many classes, a wider covariance takes no more memory than a few copies of the weights.
    if width > max(_WIDEST_COVARIANCE, min(4 * outputs, _WIDEST_WITH_CLASSES)):
        is_text = objective.is_sparse and objective.row_cells < _TEXT_DENSITY * width
        others.append(FlooredDiagonal(objective) if is_text else Sketch(objective))
    elif uses_class_means and outputs >= _MANY_CLASSES and objective.has_bias:
        sure.append(Covariance(objective))
        others.append(ClassMeans(objective))
    else:
        others.append(Covariance(objective))
    if width <= _WIDEST_COVARIANCE and outputs * size**2 <= _MOST_BLOCK_ENTRIES:
        others.append(ClassBlocks(objective))
    if newton_system.can_factor(objective):
        others.append(Hessian(objective))
    return sure + _worthwhile(others)


def fresh_ladder(objective: LinearObjective) -> list[Preconditioner]:
    """The same, of those that see a wild row's curvature."""
    if newton_system.can_factor(objective):
        return [HessianDiagonal(objective), Hessian(objective)]
    return [HessianDiagonal(objective)]


def _worthwhile(ladder: list[Preconditioner]) -> list[Preconditioner]:
    """Drop each that costs over half as much as a better one."""
    kept: list[Preconditioner] = []
    for rung in reversed(ladder):
        if not kept or 2 * rung.cost <= kept[0].cost:
            kept.insert(0, rung)
    return kept
