"""Computes a frame's step once, so that all that is made from it sees one order of the rows."""

from typing import Any

import dask

from fastcls.distributed._origins.known import Kind, class_names
from fastcls.distributed._origins.steps import is_stored, own_origins, row_steps


def with_a_step_held(frames: list[Any]) -> list[Any] | None:
    """Frames of the same origins, on one result of the earliest. None if no one step will do.

    Dask would run that step anew for each frame's columns.
    """
    from dask.dataframe.dask_expr import new_collection

    lasts = [frame.expr for frame in frames]
    step = _step_to_hold(lasts)
    if step is None:
        return None
    result = new_collection(step)
    columns = _used_columns(frames, step)
    kept = held(result[columns] if columns else result)
    return [new_collection(last.substitute(step, kept.expr)) for last in lasts]


def held(frame: Any) -> Any:
    """Persisted. Dask's own `persist` optimises twice, and can lose partitions of Parquet."""
    from dask.dataframe.dask_expr import from_graph

    plan = frame.optimize(fuse=False)  # fusion loses tasks where a column's mean is broadcast
    partitions = dask.persist(*plan.to_delayed(optimize_graph=False), optimize_graph=False)
    graph = {part.key: part.dask[part.key] for part in partitions}
    return from_graph(graph, frame._meta, plan.divisions, list(graph), "held")


def _step_to_hold(lasts: list[Any]) -> Any:
    steps = [step for last in lasts for step in row_steps(last)]
    if not any(map(is_stored, steps)):
        return min(filter(_is_lazy_origin, steps), key=lambda step: len(list(step.walk())))
    # Stored rows join the origin's, and Dask may cut them otherwise: hold the step that has both.
    return next((step for step in steps if all(_covers(step, last) for last in lasts)), None)


def _is_lazy_origin(step: Any) -> bool:
    return any(origin.kind is not Kind.PERSISTED for origin in own_origins(step))


def _covers(step: Any, last: Any) -> bool:
    """Whether the step leads to the last, and no lazy origin does so by another way."""
    others = {each._name: each for each in row_steps(last, stop=step._name)}
    is_reached = others.pop(step._name, None) is not None
    return is_reached and not any(map(_is_lazy_origin, others.values()))


def _used_columns(frames: list[Any], step: Any) -> list[Any]:
    """Those of the step's result that the frames select, or none if they use it in another way."""
    steps = [each for frame in frames for each in frame.expr.walk()]
    users = [each for each in steps if step._name in (d._name for d in each.dependencies())]
    is_passed_whole = any(frame.expr._name == step._name for frame in frames)
    only_select = all("Projection" in class_names(type(user)) for user in users)
    if step.ndim < 2 or is_passed_whole or not only_select:
        return []
    used = {column for user in users for column in user.columns}
    return [column for column in step.columns if column in used]
