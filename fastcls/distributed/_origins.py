"""Traces a Dask collection back to the steps that decide the order of its rows.

Only steps that are known to keep the order are looked through. Any other is an *origin*, so one
that a later Dask adds or renames can cause a refusal, and never a wrong pairing. This file holds
all that we take from Dask's private APIs.
"""

from collections import deque
from collections.abc import Iterator
from enum import Enum
from functools import cache
from typing import Any, NamedTuple

import dask
import dask.array as da
from dask._task_spec import Alias, DataNode, Task, convert_legacy_graph
from dask.highlevelgraph import MaterializedLayer

# Classes of a DataFrame's expressions, with their subclasses.
_ROW_WISE = {"Elemwise", "UFuncElemwise", "Categorize", "CatBlockwise", "GetDummies", "Repartition"}
_FILTERS = {"Filter", "DropnaFrame", "DropnaSeries", "Query"}
_RANDOM = "Split"  # an Elemwise, though its choice of rows depends on how they are partitioned

# Names of tasks, less their tokens. A fused task's name lists its steps, the earliest first.
_READERS = {"read_parquet", "read_parquet-fused", "read-csv", "read-table", "read-fwf"}
_TO_ARRAY = "values"
_FROM_ARRAY = "from-dask-array"
_FROM_PANDAS = "frompandas"
_STATISTICS = {"chunk", "count-tree", "sum-tree", "var-tree", "min-tree", "max-tree"}
_PLAIN_TASKS = {
    *_READERS,
    *_STATISTICS,
    "mean_aggregate",
    "sqrt",
    _TO_ARRAY,
    "_to_string_dtype",
    "repartition-split",
    "repartitiondivisions",
    "repartitiontofewer",
    "split-repartitiontomore",
    "stackpartition",
}
_FUSED_READERS = {"read_parquet", "read"}
_FUSED_STEPS = {"_to_string_dtype", "getitem", "astype", _TO_ARRAY}
_FRAME_MODULES = "dask.dataframe", "distributed.shuffle"


class Kind(Enum):
    STEADY = "rows in their stored order, though maybe not all of them"
    PERSISTED = "rows in one order, which came about in a way that can no longer be seen"
    MOVED = "rows that may come in another order each time"


class Origin(NamedTuple):
    name: str
    kind: Kind


def is_frame(values: Any) -> bool:
    """A Dask DataFrame or Series."""
    return hasattr(values, "map_partitions")


def origins(values: Any) -> frozenset[Origin]:
    """Empty if the rows come as they are stored: in memory, in files, or in an array's chunks."""
    if is_frame(values):
        return frozenset(_step_origins(values.expr))
    if isinstance(values, da.Array):
        layers = values.dask.layers.values()
        graphs = (dict(layer) for layer in layers if isinstance(layer, MaterializedLayer))
        return frozenset(origin for graph in graphs for origin in _task_origins(graph))
    return frozenset()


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


def is_renumbered(frame: Any) -> bool:
    """Whether it was a frame, then an array, and so has an index that is not its rows' own."""
    return any(_is_from_array(step) and _was_a_frame(step) for step in frame.expr.walk())


def _step_to_hold(lasts: list[Any]) -> Any:
    steps = [step for last in lasts for step in _row_steps(last)]
    if not any(map(_is_stored, steps)):
        return min(filter(_is_lazy_origin, steps), key=lambda step: len(list(step.walk())))
    # Stored rows join the origin's, and Dask may cut them otherwise: hold the step that has both.
    return next((step for step in steps if all(_covers(step, last) for last in lasts)), None)


def _is_lazy_origin(step: Any) -> bool:
    return any(origin.kind is not Kind.PERSISTED for origin in _own_origins(step))


def _covers(step: Any, last: Any) -> bool:
    """Whether the step leads to the last, and no lazy origin does so by another way."""
    others = {each._name: each for each in _row_steps(last, stop=step._name)}
    is_reached = others.pop(step._name, None) is not None
    return is_reached and not any(map(_is_lazy_origin, others.values()))


def _used_columns(frames: list[Any], step: Any) -> list[Any]:
    """Those of the step's result that the frames select, or none if they use it in another way."""
    steps = [each for frame in frames for each in frame.expr.walk()]
    users = [each for each in steps if step._name in (d._name for d in each.dependencies())]
    is_passed_whole = any(frame.expr._name == step._name for frame in frames)
    only_select = all("Projection" in _classes(type(user)) for user in users)
    if step.ndim < 2 or is_passed_whole or not only_select:
        return []
    used = {column for user in users for column in user.columns}
    return [column for column in step.columns if column in used]


def _row_steps(last: Any, stop: str = "") -> Iterator[Any]:
    """The steps that pass their rows to the last in order, the latest first, and their sources."""
    pending = deque([last])
    seen = set()
    while pending:
        step = pending.popleft()
        if step._name in seen:
            continue
        seen.add(step._name)
        yield step
        if _is_row_wise(type(step)) and step._name != stop:
            pending += [each for each in step.dependencies() if not _is_broadcast(each, step)]


def _step_origins(last: Any) -> Iterator[Origin]:
    for step in _row_steps(last):
        yield from _own_origins(step)


def _own_origins(step: Any) -> Iterator[Origin]:
    if _is_row_wise(type(step)) or _is_stored(step):
        return
    classes = _classes(type(step))
    if _is_from_array(step):
        yield Origin(step._name, Kind.MOVED if _was_a_frame(step) else Kind.STEADY)
    elif "FromGraph" in classes:
        name = _name(step.operand("keys")[0])
        if not (_label(name) == _FROM_PANDAS and _is_unsorted(step._meta)):
            yield from _persisted_origins(name)
    elif classes & _FILTERS and all(o.kind is Kind.STEADY for o in _step_origins(step.frame)):
        yield Origin(step._name, Kind.STEADY)
    else:
        yield Origin(step._name, Kind.MOVED)


def _classes(kind: type) -> set[str]:
    return {each.__name__ for each in kind.__mro__}


def _is_row_wise(kind: type) -> bool:
    return bool(_classes(kind) & _ROW_WISE) and _RANDOM not in _classes(kind)


def _is_stored(step: Any) -> bool:
    classes = _classes(type(step))
    if "FromPandas" in classes:  # which sorts by the index, unless it is told not to
        return not step.sort or step.operand("frame")._data.index.is_monotonic_increasing
    is_reader = "FromMap" in classes and _label(step._name) in _READERS
    return is_reader or bool(classes & {"ReadParquet", "FromArray"})


def _is_unsorted(partition: Any) -> bool:
    """Whether `from_pandas` left its rows as they were. Once sorted, an index is no range."""
    return type(partition.index).__name__ == "RangeIndex"


def _is_from_array(step: Any) -> bool:
    return "FromGraph" in _classes(type(step)) and step.operand("name_prefix") == _FROM_ARRAY


def _was_a_frame(step: Any) -> bool:
    """Of a frame that is made from an array."""
    tasks = convert_legacy_graph(dict(step.operand("layer")))
    earlier = (each for task in tasks.values() for each in _steps(task))
    return any(_is_of_frames(each) and _label(_name(each.key)) != _FROM_ARRAY for each in earlier)


def _is_broadcast(operand: Any, step: Any) -> bool:
    """Whether every row of the step is given all of it, as with the columns' means."""
    return operand.ndim == 0 or (operand.ndim < step.ndim and _is_summary(operand))


def _is_summary(step: Any) -> bool:
    if step.ndim == 0 or "Reduction" in _classes(type(step)):
        return True
    operands = step.dependencies()
    return bool(operands) and all(each.ndim < 2 and _is_summary(each) for each in operands)


def _persisted_origins(name: str) -> Iterator[Origin]:
    """Only a name is left of how it was made. That may show that it came straight from files."""
    label = _label(name)
    first, *rest = label.split("-")
    if not (label in _READERS or (first in _FUSED_READERS and _FUSED_STEPS.issuperset(rest))):
        yield Origin(name, Kind.PERSISTED)


def _task_origins(graph: dict[Any, Any]) -> Iterator[Origin]:
    """Of one layer of an array's graph. A frame that became an array is one such layer."""
    tasks = convert_legacy_graph(graph)
    if not any(_is_of_frames(step) for task in tasks.values() for step in _steps(task)):
        for name in {_name(key) for key in graph}:
            if _label(name).split("-")[-1] == _TO_ARRAY:
                yield from _persisted_origins(name)
        return
    from_pandas: dict[str, list[Any]] = {}
    for key in graph:
        task = tasks.get(key)  # a future is no task
        if isinstance(task, Task):
            if not all(map(_keeps_order, _steps(task))):
                yield Origin(f"the task {_name(key)}", Kind.MOVED)
        elif isinstance(task, DataNode) and _label(_name(key)) == _FROM_PANDAS:
            from_pandas.setdefault(_name(key), []).append(task.value)
        elif not (isinstance(task, Alias) and task.target != key):
            yield from _persisted_origins(_name(key))
    for partitions in from_pandas.values():
        if not all(map(_is_unsorted, partitions)):
            yield Origin(f"sorted by the index {_index_token(partitions)}", Kind.PERSISTED)


def _index_token(partitions: list[Any]) -> str:
    """The same for any columns of one pandas object, however it is cut."""
    first, *others = (partition.index for partition in partitions)
    return dask.base.tokenize(first.append(others).sort_values())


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
    return is_row_wise or _label(_name(task.key)) in _PLAIN_TASKS


@cache
def _row_wise_functions() -> list[Any]:
    """What the tasks of row-wise expressions and of filters call."""
    from dask.dataframe.dask_expr._expr import Blockwise

    functions = []
    pending = [Blockwise]
    while pending:
        kind = pending.pop()
        pending += kind.__subclasses__()
        if _is_row_wise(kind) or _classes(kind) & _FILTERS:
            functions.append(kind.operation)
    return functions


def _name(key: Any) -> str:
    return str(key[0] if isinstance(key, tuple) else key)


def _label(name: str) -> str:
    return name.rpartition("-")[0]
