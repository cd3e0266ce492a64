"""Real worker processes on loopback."""

import gc
import os
import pickle
import time
import tracemalloc
from contextlib import suppress

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import get_task_stream, wait
from numpy.testing import assert_array_equal

import fastcls
from fastcls import distributed
from fastcls.distributed import _linear
from fastcls.distributed._tasks import task_threads

pytestmark = [
    pytest.mark.slow,
    pytest.mark.xdist_group("cluster"),  # so that only one is started
]


@pytest.fixture
def data():
    """Rows that the workers make, and can make again."""
    X = da.random.default_rng(0).normal(size=(4000, 8), chunks=(500, 8))
    return X, X[:, :3].argmax(axis=1)


@pytest.fixture
def kill_at(client, tmp_path):
    """Have the first worker that starts a task of some name, after so many, die on the spot."""

    def arm(name, after=0):
        def hook(dask_worker):
            execute, seen = dask_worker.execute, []

            async def deadly(key, **options):
                seen.extend([key] * str(key).startswith(name))
                if len(seen) > after:
                    with suppress(FileExistsError):  # both workers may get here at once
                        (tmp_path / "killed").mkdir()
                        os._exit(1)
                return await execute(key, **options)

            dask_worker.execute = deadly

        client.run(hook)

    yield arm
    assert (tmp_path / "killed").exists()


def test_nan_on_a_worker_is_the_ordinary_error(client, data):
    X, y = data
    X[1345, 1] = np.nan
    with pytest.raises(ValueError, match=r"X contains NaN \(the first bad row is 1345\)"):
        distributed.LinearSVMClassifier().fit(X, y)


def test_a_search_outlives_a_worker(data, kill_at):
    X = data[0].compute()
    model = distributed.KNeighborsClassifier().fit(*data)
    kill_at("search", after=1)
    assert_array_equal(model.kneighbors(X[:100]), fastcls.nearest_neighbors(X[:100], X, 5))


def test_a_fit_outlives_a_worker(data, kill_at):
    expected = distributed.SoftmaxClassifier().fit(*data).coef_
    kill_at("term", after=20)
    assert_array_equal(distributed.SoftmaxClassifier().fit(*data).coef_, expected)


def test_a_chunk_that_is_lost_for_good_is_an_error(client, rng, kill_at):
    X = rng.normal(size=(200, 4))
    halves = zip(np.split(X, 2), client.scheduler_info()["workers"])
    scattered = [client.scatter(half, workers=[worker]) for half, worker in halves]
    rows = da.concatenate([da.from_delayed(half, (100, 4), float) for half in scattered])
    rows = client.persist(rows)
    wait(rows)  # the fit then keeps each half where it is, so no copy survives elsewhere
    model = distributed.KNeighborsClassifier().fit(rows, X[:, 0] > 0)
    kill_at("search")
    for _ in range(2):
        with pytest.raises(RuntimeError, match="is lost"):
            model.predict(X)


def test_the_rows_never_reach_the_client(client):
    X = da.random.default_rng(0).normal(size=(400_000, 32), chunks=(100_000, 32))
    tracemalloc.start()  # the scheduler runs in this process too
    try:
        distributed.KNeighborsClassifier().fit(X, X[:, 0] > 0).predict(np.zeros((5, 32)))
        distributed.SoftmaxClassifier(1.0).fit(X, X[:, 0] > 0)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < X.blocks[0].nbytes / 4


def test_the_queries_go_to_the_rows(client, rng):
    X, (home, other) = rng.normal(size=(600, 4)), client.scheduler_info()["workers"]
    futures = client.scatter(X, workers=[home]), client.scatter(X.repeat(50, 0), workers=[other])
    rows, queries = (da.from_delayed(f, (n, 4), float) for f, n in zip(futures, (600, 30_000)))
    model = distributed.KNeighborsClassifier().fit(rows, X[:, 0] > 0)
    with get_task_stream(client) as stream:  # the rows are the smaller, and so the cheaper to move
        model.predict(queries).compute(optimize_graph=False)  # fusion drops annotations
    assert {task["worker"] for task in stream.data if "search" in str(task["key"])} == {home}


def test_a_lazy_answer_outlives_its_model_and_its_queries(client, data):
    X, y = data
    lazy = distributed.KNeighborsClassifier(1).fit(X, y).predict(X[:600].persist())
    gc.collect()
    client.submit(int, pure=False).result()  # by now the scheduler has heard what was released
    assert_array_equal(lazy.compute(), y[:600].compute())


def test_a_search_on_workers_refuses_to_be_pickled(client, data):
    model = pickle.loads(pickle.dumps(distributed.KNeighborsClassifier())).fit(*data)
    with pytest.raises(TypeError, match="cannot be saved"):
        pickle.dumps(model)


def test_a_task_keeps_within_the_threads_of_its_worker(client):
    assert client.gather(client.map(task_threads, [None, 8, -1])) == [1, 1, 1]
    assert [task_threads(None), task_threads(3)] == [1, 3]


def counted_bytes(client, most):
    """By the workers, once what was released has gone or it is plain that it will not."""
    for _ in range(100):
        total = sum(client.run(lambda dask_worker: dask_worker.state.nbytes).values())
        if total < most:
            break
        time.sleep(0.05)
    return total


@pytest.mark.parametrize("is_persisted", [False, True])
def test_each_chunk_counts_once(client, monkeypatch, is_persisted):
    gc.collect()
    X = da.random.default_rng(0).normal(size=(20_000, 100), chunks=(5000, 100))
    X, y, counts = X.persist() if is_persisted else X, np.arange(len(X)) % 2, []

    def count(model, shards, reg):
        counts.append(counted_bytes(client, 1.2 * X.nbytes))

    monkeypatch.setattr(_linear._Linear, "_fit_shards", count)
    distributed.SoftmaxClassifier().fit(X, y)
    count(distributed.KNeighborsClassifier().fit(X, y), None, None)
    assert counts == pytest.approx([X.nbytes] * 2, rel=0.2)


def test_a_warm_up_reaches_the_workers_and_no_rows_can_be_added(client, data):
    X, y = data
    model = distributed.KNeighborsClassifier().fit(X, y).warm_up()
    is_warm = dask.delayed(lambda points: bool(points.index.parts[0].engine._standing))
    assert all(dask.compute(*map(is_warm, model._parts.values)))
    assert not hasattr(model, "partial_fit")
    with pytest.raises(TypeError, match="among"):
        model.kneighbors_graph(X[:3].compute(), among=[1, 2, 3, 4, 5])
