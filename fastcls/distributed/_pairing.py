"""Pairs the rows of X with their labels and weights, where that can be shown to be right.

Dask optimises each column of a DataFrame apart: it may cut it into other partitions, and gives it
a shuffle of its own. So two columns of one frame need not come in one order.
"""

from typing import Any

import dask
import numpy as np

from fastcls.distributed._chunks import with_known_chunks
from fastcls.distributed._origins import is_frame, origins
from fastcls.distributed._origins.holding import held, with_a_step_held
from fastcls.distributed._origins.known import Kind, Origin
from fastcls.distributed._origins.steps import is_renumbered
from fastcls.distributed._tasks import compute

_REFUSAL = (
    "Dask may give the rows of X in another order than their labels or weights: they went apart "
    "before a step such as a shuffle, merge, filter, map_partitions or persist, or were made "
    "into arrays apart. Keep them in one DataFrame through every step, and pass its columns as "
    'they are: fit(frame[features], frame["label"]). To keep it in memory, persist the whole frame.'
)


def paired(*inputs: Any) -> list[Any]:
    """The inputs, in forms whose rows are sure to be in one order. Some may be None or scalars."""
    places = [i for i, each in enumerate(inputs) if each is not None and not np.isscalar(each)]
    columns = [inputs[i] for i in places]
    found = [origins(column) for column in columns]
    if len(set(found)) == 1:
        columns = _of_one_origin(columns, found[0])
    else:
        columns = _matched_by_index(columns, found)
    fixed = dict(zip(places, columns))
    return [fixed.get(i, each) for i, each in enumerate(inputs)]


def _of_one_origin(columns: list[Any], shared: frozenset[Origin]) -> list[Any]:
    """Rows that have the same origins are in the same order, if each origin is computed once."""
    if all(origin.kind is Kind.PERSISTED for origin in shared):
        return columns
    if not is_frame(columns[0]):
        return list(dask.persist(*columns, optimize_graph=False, traverse=False))
    frames = with_a_step_held(columns)
    if frames is None:
        raise ValueError(_REFUSAL)
    return paired(*frames)


def _matched_by_index(columns: list[Any], found: list[frozenset[Origin]]) -> list[Any]:
    """Rows of different origins are the same rows if their indexes say so."""
    is_in_doubt = any(origin.kind is not Kind.STEADY for each in found for origin in each)
    if is_in_doubt and not all(map(_has_index, columns)):
        raise ValueError(_REFUSAL)
    columns = [_in_index_order(column, each) for column, each in zip(columns, found)]
    if not _have_one_index(list(filter(_has_index, columns))):
        raise ValueError(_REFUSAL)
    return columns


def _in_index_order(values: Any, own: frozenset[Origin]) -> Any:
    """As they are, if their rows keep their order. If not, one run, whose index names each row."""
    kinds = {origin.kind for origin in own}
    if kinds <= {Kind.STEADY}:
        return values
    if is_renumbered(values):
        raise ValueError(_REFUSAL)
    frame = held(values) if Kind.MOVED in kinds else values
    if not _index_names_each_row(frame):
        raise ValueError(_REFUSAL)
    return frame


def _has_index(values: Any) -> bool:
    return is_frame(values) or hasattr(values, "iloc")


def _index_names_each_row(frame: Any) -> bool:
    """Whether it rises throughout. A merge or a file of text numbers each partition from 0."""
    partitions = frame.optimize(fuse=False).to_delayed(optimize_graph=False)
    each_rises, ends = zip(*compute(*map(dask.delayed(_outline), partitions)))
    if len(ends) == 1 and ends[0].dtype.kind == "i" and 0 in ends[0]:
        return False
    return all(each_rises) and _rises(ends[0].append(list(ends[1:])))


def _outline(partition: Any) -> tuple[bool, Any]:
    """Whether its index rises, and the first and last of it."""
    index = partition.index
    return _rises(index), index[[0, -1]] if len(index) > 1 else index


def _rises(index: Any) -> bool:
    return index.is_monotonic_increasing and index.is_unique


def _have_one_index(frames: list[Any]) -> bool:
    if len(frames) < 2:
        return True
    first, *others = map(_hashed_index, frames)
    if any(len(other) != len(first) for other in others):
        return False
    return all(compute(*((other == first).all() for other in others)))


def _hashed_index(frame: Any) -> Any:
    """As an array, so that frames compare however they are partitioned."""
    if is_frame(frame):
        return with_known_chunks(frame.map_partitions(_hashes, meta=(None, np.uint64)))
    return with_known_chunks(_hashes(frame))


def _hashes(partition: Any) -> Any:
    from pandas.util import hash_pandas_object

    return hash_pandas_object(partition.index)
