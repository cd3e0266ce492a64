"""Turns the distance to a row into that of each of its copies."""

from collections.abc import Callable
from functools import cache
from typing import Any

from numpy import ndarray

from fastcls._runtime.jit import jit
from fastcls._search.kernels.sinks import SINKS


@cache
def offer_kernel(sink_type: type) -> Callable[..., None]:
    limit, put, _ = SINKS[sink_type]

    @jit
    def offer_copies(
        queries: ndarray,
        groups: ndarray,
        distances: ndarray,
        starts: ndarray,
        members: ndarray,
        most: int,
        sink: Any,
    ) -> None:
        """Offer each query the first members of a group, at the distance that was found."""
        for i, group, distance in zip(queries, groups, distances):
            if distance <= limit(sink, i):
                for j in members[starts[group] : starts[group + 1]][:most]:
                    put(sink, i, distance, j)

    return offer_copies
