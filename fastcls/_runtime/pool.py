"""One pool of threads for the serial kernels.

Numba's own threading layers can abort under concurrent callers or after a fork. Here the caller
works too, and waits only for helpers that have started, so a busy pool or nested use cannot hang.
"""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

from fastcls._runtime import blas, cgroups, forks

T = TypeVar("T")
R = TypeVar("R")

_MOST_THREADS = max(os.cpu_count() or 1, 16)
_WORK_PER_THREAD = 2**21  # multiply-adds that outweigh the 40 µs that it takes to wake a thread
_MOST_WAITING_TERMS = 32  # of a sum, that each thread may hold before they are added
_WAITING_BYTES = 2**22  # and the memory that those may take
_job = threading.local()
_pool: ThreadPoolExecutor


def _start_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="fastcls")


_start_pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_pool)


def _usable_cores() -> int:
    n_assigned = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
    return _cores_within_quota(n_assigned)


@cache
def _cores_within_quota(n_assigned: int | None) -> int:
    """Reading the quotas takes as long as a small search, so only a new affinity renews this."""
    with forks.importing():
        from joblib import cpu_count

    return int(min(cpu_count(), cgroups.cpu_quota()))


def thread_count(n_jobs: int | None) -> int:
    """The threads that `n_jobs` asks for: None is every usable core, up to a variable's cap."""
    if n_jobs is None:
        for name in ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS"):
            if value := os.environ.get(name, "").strip():
                cap = value.split(",")[0].strip()  # OpenMP allows one count for each nesting level
                if not cap.isdecimal() or int(cap) < 1:
                    raise ValueError(f"{name} must be a positive integer, got {value!r}.")
                return min(int(cap), _usable_cores())
        return _usable_cores()
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or an integer other than 0, got {n_jobs!r}.")
    return min(int(n_jobs), _MOST_THREADS) if n_jobs > 0 else max(1, _usable_cores() + 1 + n_jobs)


def threads_for(work: int, threads: int) -> int:
    """How many of the threads are worth waking for so many multiply-adds."""
    return max(1, min(threads, work // _WORK_PER_THREAD))


def blocks(length: int, size: int) -> list[slice]:
    """Cut range(length) into slices of `size`, of which the last may be shorter."""
    size = max(1, size)
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def checkpoint() -> None:
    """Called by a long task between kernels, to stop once its job has failed or was interrupted."""
    if getattr(_job, "errors", None):
        raise CancelledError
    blas.renew()


def parallel_map(task: Callable[[T], R], items: Iterable[T], threads: int) -> list[R]:
    """`[task(item) for item in items]`, on up to `threads` threads."""
    items = list(items)
    blas.renew()
    if threads == 1 or len(items) < 2:
        return [task(item) for item in items]
    results: list[Any] = [None] * len(items)
    pending = list(enumerate(items))[::-1]
    errors: list[BaseException] = []
    lock = threading.Lock()

    def work() -> None:
        outer = getattr(_job, "errors", None)
        _job.errors = errors
        try:
            while not errors:
                with lock:
                    if not pending:
                        return
                    position, item = pending.pop()
                results[position] = task(item)
        except BaseException as error:
            errors.append(error)
        finally:
            _job.errors = outer

    def assist(caller: int) -> None:
        with blas.limit_for_helper(caller):
            work()

    helpers: list[Future[None]] = []
    try:
        with suppress(RuntimeError):  # the pool takes no work once the main thread has exited
            for _ in range(min(threads, len(items)) - 1):
                helpers.append(_pool.submit(assist, threading.get_ident()))
        work()
        wait([helper for helper in helpers if not helper.cancel()])
    except BaseException as interrupt:
        errors.append(interrupt)
        raise
    if errors:
        raise errors[0]
    return results


def parallel_sum(task: Callable[[T], Any], items: list[T], threads: int, size: int) -> Any:
    """Σ task(item), added in order whatever the threads. Each is new, and takes `size` bytes."""
    result: Any = None
    per_thread = min(_MOST_WAITING_TERMS, 1 + _WAITING_BYTES // size)
    for wave in blocks(len(items), threads * per_thread):
        for term in parallel_map(task, items[wave], threads):
            if result is None:
                result = term
            else:
                result += term
    return result
