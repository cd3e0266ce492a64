import threading
import time

import pytest

from fastcls._runtime import pool
from fastcls._runtime.pool import checkpoint, parallel_map, thread_count

VARIABLES = "NUMBA_NUM_THREADS", "OMP_NUM_THREADS"


@pytest.fixture
def eight_cores(monkeypatch):
    monkeypatch.setattr(pool, "_usable_cores", lambda: 8)
    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_results_come_in_the_order_of_the_items(threads):
    def task(i):
        time.sleep(0.002 * (10 - i))  # later items end sooner
        return i

    assert parallel_map(task, range(10), threads) == list(range(10))


def test_tasks_run_at_once_on_the_threads_asked_for():
    barrier = threading.Barrier(3, timeout=60)

    def task(_):
        barrier.wait()
        return threading.get_ident()

    assert len(set(parallel_map(task, range(9), 3))) == 3


@pytest.mark.parametrize("in_caller", [True, False])
def test_an_error_reaches_the_caller_and_stops_the_other_tasks(in_caller):
    caller, barrier, finished = threading.get_ident(), threading.Barrier(2, timeout=60), []

    def task(i):
        barrier.wait()
        if (threading.get_ident() == caller) == in_caller:
            raise KeyError("the cause")
        for _ in range(3000):
            checkpoint()
            time.sleep(0.01)
        finished.append(i)

    with pytest.raises(KeyError, match="the cause"):
        parallel_map(task, range(4), 2)
    assert not finished
    assert parallel_map(lambda _: checkpoint(), range(4), 2) == [None] * 4


def test_nested_use_ends_though_it_fills_the_pool(python):
    program = """
        from fastcls._runtime.pool import _MOST_THREADS, parallel_map
        from threading import Barrier

        n = _MOST_THREADS + 1
        barrier = Barrier(n, timeout=60)

        def outer(i):
            barrier.wait()
            return sum(parallel_map(abs, [i, -i, i], 3))

        assert parallel_map(outer, range(n), n) == [3 * i for i in range(n)]
    """
    python(program)  # in its own process, where a deadlock times out


@pytest.mark.usefixtures("eight_cores")
@pytest.mark.parametrize(
    ("n_jobs", "values", "expected"),
    [
        (None, (), 8),
        (None, ("3", "2"), 3),
        (None, ("", "2"), 2),
        (None, ("", "4,2"), 4),
        (None, ("99",), 8),
        (3, ("1",), 3),
        (-1, (), 8),
        (-2, (), 7),
        (-99, (), 1),
    ],
)
def test_thread_count(monkeypatch, n_jobs, values, expected):
    for name, value in zip(VARIABLES, values):
        monkeypatch.setenv(name, value)
    assert thread_count(n_jobs) == expected


@pytest.mark.usefixtures("eight_cores")
@pytest.mark.parametrize("name", VARIABLES)
@pytest.mark.parametrize("value", ["0", "-1", "many"])
def test_a_bad_variable_is_named(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(ValueError, match=name):
        thread_count(None)


@pytest.mark.parametrize("n_jobs", [0, 1.5, "2"])
def test_bad_n_jobs_is_named(n_jobs):
    with pytest.raises(ValueError, match="n_jobs"):
        thread_count(n_jobs)
