"""How tasks are combined and run."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from typing import Any

import dask
from dask.delayed import Delayed, delayed
from distributed import futures_of, get_worker, wait

from fastcls._runtime import forks
from fastcls._runtime.pool import blocks, thread_count

_FAN_IN = 8  # results that one task combines, and so holds at once
_NO_GRAPH_IS_LARGE = {"distributed.admin.large-graph-warning-threshold": "1 TB"}

_lock = forks.guarded_lock()
_settings = ExitStack()
_n_computing = 0


@contextmanager
def _explaining_a_loss() -> Iterator[None]:
    try:
        yield
    except CancelledError as error:
        raise RuntimeError(
            "Dask cancelled the work: a chunk of the rows is lost and cannot be made again, or "
            "the cluster is gone. Fit again, on an array that Dask can reread from storage."
        ) from error


@contextmanager
def _allowing_large_graphs() -> Iterator[None]:
    """Queries and weights travel in the graph on purpose: scattered, they would die with a worker.

    Dask's settings are global, so the first thread in changes this one, and the last restores it.
    """
    global _n_computing
    with _lock:
        _n_computing += 1
        if _n_computing == 1:
            _settings.enter_context(dask.config.set(_NO_GRAPH_IS_LARGE))
    try:
        yield
    finally:
        with _lock:
            _n_computing -= 1
            if _n_computing == 0:
                _settings.close()


def compute(*tasks: Any, optimize_graph: bool = True) -> tuple:
    with _explaining_a_loss(), _allowing_large_graphs():
        return dask.compute(*tasks, optimize_graph=optimize_graph)


def persist(tasks: Iterable[Delayed]) -> tuple[Delayed, ...]:
    """Keep the results on the workers, and wait until each has its home."""
    parts = dask.persist(*tasks)
    compute(*(delayed(id)(part) for part in parts))
    return parts


@_explaining_a_loss()
def at_home(parts: Sequence[Delayed], task: Callable[..., Delayed], *more: Any) -> list[Delayed]:
    """`map`, with each task on its part's worker. Dask might move the rows to the arguments."""
    futures = futures_of(parts)
    tasks = []
    homes = {}
    if futures:
        client = futures[0].client
        with client.as_current():
            wait(futures)  # until then they have no home
        homes = client.who_has(futures)
    for part, *others in zip(parts, *more):
        with dask.annotate(workers=list(homes.get(part.key, ())), allow_other_workers=True):
            tasks.append(task(part, *others))
    return tasks


def combined(combine: Callable[[list[Any]], Any], tasks: list[Delayed]) -> Delayed:
    """A tree of `combine` over neighbouring results, whose order no schedule can change."""
    while len(tasks) > 1:
        tasks = [_combine(combine, *tasks[group]) for group in blocks(len(tasks), _FAN_IN)]
    return tasks[0]


@delayed
def _combine(combine: Callable[[list[Any]], Any], *results: Any) -> Any:
    return combine(list(results))  # a task that is given a list loses its hold on persisted data


def task_threads(n_jobs: int | None) -> int:
    """A worker runs a task on each of its threads, so by default a task takes only one."""
    threads = 1 if n_jobs is None else thread_count(n_jobs)
    try:
        return min(threads, get_worker().state.nthreads)
    except ValueError:  # the local scheduler has no workers
        return threads
