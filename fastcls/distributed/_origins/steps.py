"""The origins of a frame, from the steps of its expression."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from fastcls.distributed._origins.known import (
    FILTERS,
    FROM_ARRAY,
    FROM_PANDAS,
    READERS,
    Kind,
    Origin,
    class_names,
    is_row_wise,
    is_unsorted,
    label_of,
    name_of,
    persisted_origins,
)
from fastcls.distributed._origins.tasks import has_frame_tasks


def step_origins(last: Any) -> Iterator[Origin]:
    for step in row_steps(last):
        yield from own_origins(step)


def row_steps(last: Any, stop: str = "") -> Iterator[Any]:
    """The steps that pass their rows to the last in order, the latest first, and their sources."""
    pending = deque([last])
    seen = set()
    while pending:
        step = pending.popleft()
        if step._name in seen:
            continue
        seen.add(step._name)
        yield step
        if is_row_wise(type(step)) and step._name != stop:
            pending += [each for each in step.dependencies() if not _is_broadcast(each, step)]


def own_origins(step: Any) -> Iterator[Origin]:
    if is_row_wise(type(step)) or is_stored(step):
        return
    classes = class_names(type(step))
    if _is_from_array(step):
        yield Origin(step._name, Kind.MOVED if _was_a_frame(step) else Kind.STEADY)
    elif "FromGraph" in classes:
        name = name_of(step.operand("keys")[0])
        if not (label_of(name) == FROM_PANDAS and is_unsorted(step._meta)):
            yield from persisted_origins(name)
    elif classes & FILTERS and all(o.kind is Kind.STEADY for o in step_origins(step.frame)):
        yield Origin(step._name, Kind.STEADY)
    else:
        yield Origin(step._name, Kind.MOVED)


def is_stored(step: Any) -> bool:
    classes = class_names(type(step))
    if "FromPandas" in classes:  # which sorts by the index, unless it is told not to
        return not step.sort or step.operand("frame")._data.index.is_monotonic_increasing
    is_reader = "FromMap" in classes and label_of(step._name) in READERS
    return is_reader or bool(classes & {"ReadParquet", "FromArray"})


def is_renumbered(frame: Any) -> bool:
    """Whether it was a frame, then an array, and so has an index that is not its rows' own."""
    return any(_is_from_array(step) and _was_a_frame(step) for step in frame.expr.walk())


def _is_from_array(step: Any) -> bool:
    return "FromGraph" in class_names(type(step)) and step.operand("name_prefix") == FROM_ARRAY


def _was_a_frame(step: Any) -> bool:
    """Of a frame that is made from an array."""
    return has_frame_tasks(dict(step.operand("layer")))


def _is_broadcast(operand: Any, step: Any) -> bool:
    """Whether every row of the step is given all of it, as with the columns' means."""
    return operand.ndim == 0 or (operand.ndim < step.ndim and _is_summary(operand))


def _is_summary(step: Any) -> bool:
    if step.ndim == 0 or "Reduction" in class_names(type(step)):
        return True
    operands = step.dependencies()
    return bool(operands) and all(each.ndim < 2 and _is_summary(each) for each in operands)
