"""Keeps rows, labels and weights paired through a shuffle.

A shuffled, merged or sorted Dask DataFrame puts the rows of a partition in another order each time
that it is computed. So its columns must be computed together, and only once.
"""

import warnings
from operator import itemgetter
from typing import Any

import dask
import numpy as np

# The tasks that send rows off in no fixed order: through the disk, or between workers.
_SHUFFLES = "diskshuffle", "shuffle-transfer", "hash-join-transfer"


def paired(*inputs: Any) -> list[Any]:
    """The inputs, persisted together if a shuffle lies behind any. Some may be None or scalars."""
    places = [i for i, each in enumerate(inputs) if each is not None and not np.isscalar(each)]
    columns = [inputs[i] for i in places]
    counts = {len(_shuffles(column)) for column in columns}
    if counts == {0}:
        return list(inputs)
    are_frames = all(hasattr(column, "map_partitions") for column in columns)
    if are_frames and len({column.npartitions for column in columns}) == 1:
        shuffles, columns = _persist_frames(columns)
    else:
        shuffles = set().union(*map(_shuffles, columns))
        columns = list(dask.persist(*columns, optimize_graph=False, traverse=False))
    if counts != {len(shuffles)}:
        warnings.warn(
            "X and its labels or weights come from separate runs of a Dask shuffle, so their rows "
            "may be in different orders. Pass columns of one DataFrame, or persist() it first.",
            stacklevel=5,
        )
    fixed = dict(zip(places, columns))
    return [fixed.get(i, each) for i, each in enumerate(inputs)]


def _persist_frames(frames: list[Any]) -> tuple[set[str], list[Any]]:
    """As one expression. Dask would otherwise give each its own shuffle, of just its columns."""
    import dask.dataframe as dd

    joint = dd.map_partitions(
        _together,
        *frames,
        meta=(None, object),
        align_dataframes=False,
        enforce_metadata=False,
        transform_divisions=False,
    )
    kept = joint.persist(fuse=False)  # fusion loses tasks where a column's mean is broadcast
    return _shuffles(joint), [
        kept.map_partitions(itemgetter(i), meta=frame._meta, enforce_metadata=False)
        for i, frame in enumerate(frames)
    ]


def _together(*partitions: Any) -> tuple:
    return partitions


def _shuffles(collection: Any) -> set[str]:
    if not dask.is_dask_collection(collection):
        return set()
    if hasattr(collection, "map_partitions"):
        collection = collection.optimize()
    names = {key[0] for key in collection.__dask_graph__() if isinstance(key, tuple)}
    return {name for name in names if str(name).startswith(_SHUFFLES)}
