"""Traces a Dask collection back to the steps that decide the order of its rows.

Only steps that are known to keep the order are looked through. Any other is an *origin*, so one
that a later Dask adds or renames can cause a refusal, and never a wrong pairing. This package holds
all that we take from Dask's private APIs.
"""

from typing import Any

import dask.array as da
from dask.highlevelgraph import MaterializedLayer

from fastcls.distributed._origins.known import Origin
from fastcls.distributed._origins.steps import step_origins
from fastcls.distributed._origins.tasks import task_origins


def is_frame(values: Any) -> bool:
    """A Dask DataFrame or Series."""
    return hasattr(values, "map_partitions")


def origins(values: Any) -> frozenset[Origin]:
    """Empty if the rows come as they are stored: in memory, in files, or in an array's chunks."""
    if is_frame(values):
        return frozenset(step_origins(values.expr))
    if isinstance(values, da.Array):
        layers = values.dask.layers.values()
        graphs = (dict(layer) for layer in layers if isinstance(layer, MaterializedLayer))
        return frozenset(origin for graph in graphs for origin in task_origins(graph))
    return frozenset()
