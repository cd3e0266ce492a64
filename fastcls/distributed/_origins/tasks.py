"""The origins of an array that was a frame. Only the frame's tasks are left to tell them by."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import dask
from dask._task_spec import Alias, DataNode, Task, convert_legacy_graph

from fastcls.distributed._origins.known import (
    FILTERS,
    FROM_ARRAY,
    FROM_PANDAS,
    READERS,
    TO_ARRAY,
    Kind,
    Origin,
    class_names,
    is_row_wise,
    is_unsorted,
    label_of,
    name_of,
    persisted_origins,
)

_STATISTICS = {"chunk", "count-tree", "sum-tree", "var-tree", "min-tree", "max-tree"}
_PLAIN_TASKS = {
    *READERS,
    *_STATISTICS,
    "mean_aggregate",
    "sqrt",
    TO_ARRAY,
    "_to_string_dtype",
    "repartition-split",
    "repartitiondivisions",
    "repartitiontofewer",
    "split-repartitiontomore",
    "stackpartition",
}
_FRAME_MODULES = "dask.dataframe", "distributed.shuffle"


def task_origins(graph: dict[Any, Any]) -> Iterator[Origin]:
    """Of one layer of an array's graph. A frame that became an array is one such layer."""
    tasks = convert_legacy_graph(graph)
    if not _has_frame_tasks(tasks):
        for name in {name_of(key) for key in graph}:
            if label_of(name).split("-")[-1] == TO_ARRAY:
                yield from persisted_origins(name)
        return
    from_pandas: dict[str, dict[Any, Any]] = {}
    for key in graph:
        task = tasks.get(key)  # a future is no task
        if isinstance(task, Task):
            if not all(map(_keeps_order, _steps(task))):
                yield Origin(f"the task {name_of(key)}", Kind.MOVED)
        elif isinstance(task, DataNode) and label_of(name_of(key)) == FROM_PANDAS:
            from_pandas.setdefault(name_of(key), {})[key] = task.value
        elif not (isinstance(task, Alias) and task.target != key):
            yield from persisted_origins(name_of(key))
    for partitions in from_pandas.values():
        if not all(map(is_unsorted, partitions.values())):
            yield Origin(f"sorted by the index {_index_token(partitions)}", Kind.PERSISTED)


def has_frame_tasks(graph: dict[Any, Any]) -> bool:
    """Other than those that make a frame from an array."""
    return _has_frame_tasks(convert_legacy_graph(graph))


def _has_frame_tasks(tasks: dict[Any, Any]) -> bool:
    steps = (step for task in tasks.values() for step in _steps(task))
    return any(_is_of_frames(step) and label_of(name_of(step.key)) != FROM_ARRAY for step in steps)


def _index_token(partitions: dict[Any, Any]) -> str:
    """The same for any columns of one pandas object, however it is cut."""
    first, *others = (partitions[key].index for key in sorted(partitions))
    return dask.base.tokenize(first.append(others))


def _steps(task: Any) -> Iterator[Task]:
    """The task or, if it is fused, those that it holds."""
    if not isinstance(task, Task):
        return
    if getattr(task.func, "__name__", "") != "_execute_subgraph":
        yield task
        return
    for inner in task.args[0].values():
        yield from _steps(inner)


def _is_of_frames(task: Task) -> bool:
    return str(getattr(task.func, "__module__", "")).startswith(_FRAME_MODULES)


def _keeps_order(task: Task) -> bool:
    is_row_wise = any(task.func is function for function in _row_wise_functions())
    return is_row_wise or label_of(name_of(task.key)) in _PLAIN_TASKS


@cache
def _row_wise_functions() -> list[Any]:
    """What the tasks of row-wise expressions and of filters call."""
    from dask.dataframe.dask_expr._expr import Blockwise

    functions = []
    pending = [Blockwise]
    while pending:
        kind = pending.pop()
        pending += kind.__subclasses__()
        if is_row_wise(kind) or class_names(kind) & FILTERS:
            functions.append(kind.operation)
    return functions
