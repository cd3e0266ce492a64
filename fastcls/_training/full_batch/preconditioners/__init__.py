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
    Hessian,
    HessianDiagonal,
    SmoothedDiagonal,
    damping,
)

__all__ = ["Hessian", "Preconditioner", "damping", "fresh_ladder", "ladder"]

_WIDEST_COVARIANCE = 1024  # 8 MB; wider data gets a sketch
_WIDEST_WITH_CLASSES = 4096  # 128 MB
_MANY_CLASSES = 20  # with fewer, their own blocks soon pay for themselves
_TEXT_DENSITY = 0.1  # below it, features meet too seldom for their correlations to matter
_MOST_BLOCK_ENTRIES = 2**23  # 64 MB in all the classes' blocks


def ladder(objective: LinearObjective) -> list[Preconditioner]:
    """Those that fit in memory, each better and dearer than the last."""
    rungs: list[Preconditioner] = [Variances(objective)]
    outputs = objective.shape[0]
    width = objective.width
    # With many classes, a wider covariance takes no more memory than a few copies of the weights.
    if width <= max(_WIDEST_COVARIANCE, min(4 * outputs, _WIDEST_WITH_CLASSES)):
        rungs.append(Covariance(objective))
        if outputs >= _MANY_CLASSES and objective.has_bias and not objective.loss.is_hinge:
            return _worthwhile([*rungs, ClassMeans(objective), *_from_curvatures(objective)], 2)
    elif objective.is_sparse and objective.row_cells < _TEXT_DENSITY * width:
        rungs.append(SmoothedDiagonal(objective))
    else:
        rungs.append(Sketch(objective))
    return _worthwhile([*rungs, *_from_curvatures(objective)])


def fresh_ladder(objective: LinearObjective) -> list[Preconditioner]:
    """The same, of those that see a wild row's curvature."""
    return _worthwhile([HessianDiagonal(objective), *_from_curvatures(objective)])


def _from_curvatures(objective: LinearObjective) -> list[Preconditioner]:
    outputs, size = objective.shape
    found: list[Preconditioner] = []
    if size <= _WIDEST_COVARIANCE + 1 and outputs * size**2 <= _MOST_BLOCK_ENTRIES:
        found.append(ClassBlocks(objective))
    if (objective.n_classes - 1) * size <= newton_system.MOST_WEIGHTS:
        found.append(Hessian(objective))
    return found


def _worthwhile(ladder: list[Preconditioner], n_sure: int = 1) -> list[Preconditioner]:
    """Drop each that costs over half as much as a better one. The first `n_sure` always stay."""
    kept: list[Preconditioner] = []
    for rung in reversed(ladder[n_sure:]):
        if not kept or 2 * rung.cost <= kept[0].cost:
            kept.insert(0, rung)
    return ladder[:n_sure] + kept
