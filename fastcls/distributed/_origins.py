"""Traces a Dask collection back to the steps that decide the order of its rows.

Only steps that are known to keep the order are looked through. Any other is an *origin*, so one
that a later Dask adds or renames can cause a refusal, and never a wrong pairing. This file holds
all that we take from Dask's private APIs.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum
from functools import cache
from typing import Any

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
_PLAIN_TASKS = {
    *_READERS,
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
    FILTERED = "rows in their stored order, with some left out"
    PERSISTED = "rows in one order, which came about in a way that can no longer be seen"
    MOVED = "rows that may come in another order each time"


@dataclass(frozen=True)
class Origin:
    name: str
    kind: Kind
    step: Any = field(default=None, compare=False)  # of a frame: its expression

    @property
    def n_steps(self) -> int:
        return len(list(self.step.walk()))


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


def computed_once(frames: list[Any], origin: Origin) -> list[Any]:
    """The frames, on one persisted result of a step. Dask would run it for each one's columns."""
    from dask.dataframe.dask_expr import new_collection

    result = new_collection(origin.step)
    columns = _used_columns(frames, origin.step)
    if columns:
        result = result[columns]
    kept = result.persist(fuse=False).expr  # fusion loses tasks where a column's mean is broadcast
    return [new_collection(frame.expr.substitute(origin.step, kept)) for frame in frames]


def _used_columns(frames: list[Any], step: Any) -> list[Any]:
    """Those of the step's result that the frames select, or none if they use it in another way."""
    steps = [each for frame in frames for each in frame.expr.walk()]
    users = [each for each in steps if step._name in (d._name for d in each.dependencies())]
    is_passed_whole = any(frame.expr._name == step._name for frame in frames)
    if step.ndim < 2 or is_passed_whole or not all("Projection" in _classes(u) for u in users):
        return []
    used = {column for user in users for column in user.columns}
    return [column for column in step.columns if column in used]


def _step_origins(last: Any) -> Iterator[Origin]:
    pending = [last]
    seen = set()
    while pending:
        step = pending.pop()
        if step._name in seen or _is_stored(step):
            continue
        seen.add(step._name)
        classes = _classes(step)
        if classes & _ROW_WISE and _RANDOM not in classes:
            pending += [each for each in step.dependencies() if not _is_broadcast(each, step)]
        elif "FromGraph" in classes:
            yield from _persisted_origins(_name(step.operand("keys")[0]))
        elif classes & _FILTERS and all(o.kind is Kind.FILTERED for o in _step_origins(step.frame)):
            yield Origin(step._name, Kind.FILTERED, step)
        else:
            yield Origin(step._name, Kind.MOVED, step)


def _classes(step: Any) -> set[str]:
    return {each.__name__ for each in type(step).__mro__}


def _is_stored(step: Any) -> bool:
    classes = _classes(step)
    if "FromPandas" in classes:  # which sorts by the index, unless it is told not to
        return not step.sort or step.operand("frame")._data.index.is_monotonic_increasing
    is_reader = "FromMap" in classes and _label(step._name) in _READERS
    return is_reader or bool(classes & {"ReadParquet", "FromArray"})


def _is_broadcast(operand: Any, step: Any) -> bool:
    """Whether every partition of the step is given all of it, as with the columns' means."""
    return operand.ndim == 0 or (hasattr(step, "_broadcast_dep") and step._broadcast_dep(operand))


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
    for key in graph:
        task = tasks.get(key)  # a future is no task
        if isinstance(task, Task):
            if not all(map(_keeps_order, _steps(task))):
                yield Origin(f"the task {_name(key)}", Kind.MOVED)
        elif isinstance(task, Alias) and task.target != key:
            continue
        elif not (isinstance(task, DataNode) and _label(_name(key)) == "frompandas"):
            yield from _persisted_origins(_name(key))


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
        classes = {each.__name__ for each in kind.__mro__}
        if classes & (_ROW_WISE | _FILTERS) and _RANDOM not in classes:
            functions.append(kind.operation)
    return functions


def _name(key: Any) -> str:
    return str(key[0] if isinstance(key, tuple) else key)


def _label(name: str) -> str:
    return name.rpartition("-")[0]
