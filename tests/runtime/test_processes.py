"""Callers that share a process, copy it, or start new ones."""

import multiprocessing
import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_equal
from threadpoolctl import threadpool_info

import fastcls
from fastcls._search.scanners.bytes import ByteScanner

pytestmark = pytest.mark.slow


def test_many_threads_call_at_once(rng):
    X, y = rng.standard_normal((3000, 90), np.float32), np.arange(3000) % 3
    y[X[:, 0] > 0] = 0
    shared = fastcls.KNeighborsClassifier().fit(X, y)
    net = {"max_iter": 30, "n_iter_no_change": 1, "random_state": 0}
    calls = [
        lambda: shared.kneighbors(X[:300]),
        lambda: fastcls.SoftmaxClassifier().fit(X, y).coef_,
        lambda: fastcls.TwoLayerNetClassifier(200, **net).fit(X, y).params_,
    ]
    calls[1]()
    blas_before = threadpool_info()
    with ThreadPoolExecutor(12) as pool:
        results = list(pool.map(lambda call: call(), calls * 4))
    assert_equal(results, [call() for call in calls] * 4)
    assert threadpool_info() == blas_before


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_child_searches_after_its_parent_did(python, method):
    if method not in multiprocessing.get_all_start_methods():
        pytest.skip(f"this system cannot {method}")
    program = f"""
        import multiprocessing, threading, numpy as np, fastcls
        X = np.random.default_rng(0).integers(256, size=(2000, 64), dtype=np.uint8)
        expected, done = fastcls.nearest_neighbors(X, X, 3), threading.Event()

        def keep_the_pool_busy():
            while not done.is_set():
                fastcls.nearest_neighbors(X, X, 3, n_jobs=2)

        threading.Thread(target=keep_the_pool_busy, daemon=True).start()
        with multiprocessing.get_context({method!r}).Pool(2) as pool:
            done.set()
            found = pool.starmap_async(fastcls.nearest_neighbors, [(X, X, 3)] * 4).get(100)
        print(np.array_equal(found, [expected] * 4))
    """
    assert python(program) == "True"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_fits_though_another_thread_was_setting_blas(python):
    program = """
        import os, signal, threading, time
        from fastcls._runtime import blas

        def hold():
            with blas._lock:
                time.sleep(0.3)

        threading.Thread(target=hold).start()
        time.sleep(0.05)
        if os.fork() == 0:
            signal.alarm(30)
            with blas.single_threaded():
                os._exit(0)
        print(os.wait()[1])
    """
    assert python(program) == "0"


def test_the_workers_of_a_grid_search_share_the_cores(python):
    program = """
        import joblib, numpy as np, fastcls
        from sklearn.model_selection import GridSearchCV

        def scores(model, X, y):
            return {"right": model.score(X, y), "threads": model._threads}

        X, y = np.random.default_rng(0).integers(256, size=(200, 9), dtype="u1"), [0, 1] * 100
        alone, shared = (
            GridSearchCV(
                fastcls.KNeighborsClassifier(), {"n_neighbors": [1, 3]},
                scoring=scores, refit=False, n_jobs=n_jobs,
            ).fit(X, y).cv_results_ for n_jobs in (1, 2)
        )
        assert (alone["mean_test_right"] == shared["mean_test_right"]).all()
        print((shared["mean_test_threads"] <= max(1, joblib.cpu_count() // 2)).all())
    """
    assert python(program) == "True"


def test_a_system_without_fork_or_affinity(python):
    program = """
        import os, numba, numpy as np
        for name in ("fork", "register_at_fork", "sched_getaffinity"):
            vars(os).pop(name, None)
        import fastcls
        print(fastcls.nearest_neighbors([[0.9]], [[0.0], [1.0]], 1)[1].item())
    """
    assert python(program) == "1"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_inherits_no_lazy_value_half_made_and_no_limit(python):
    program = """
        import os, signal, threading, numpy as np
        from threadpoolctl import threadpool_info
        import fastcls
        from fastcls._search import rows
        from fastcls._runtime import blas

        X = np.random.default_rng(0).normal(size=(50, 4))
        model = fastcls.KNeighborsClassifier(metric="cosine").fit(X, X[:, 0] > 0)
        parent = os.getpid()
        inside, forked, before = threading.Event(), threading.Event(), threadpool_info()
        parallel_map = rows.parallel_map

        def pause(*args):  # while the points' norms are being made
            if os.getpid() == parent:
                inside.set()
                forked.wait()
            return parallel_map(*args)

        def predict_during_a_fit():
            with blas.single_threaded():
                model.predict(X)

        rows.parallel_map = pause
        threading.Thread(target=predict_during_a_fit).start()
        inside.wait()
        if os.fork() == 0:
            signal.alarm(100)
            model.predict(X)
            os._exit(threadpool_info() != before)
        forked.set()
        print(os.wait()[1])
    """
    assert python(program) == "0"


def test_first_predictions_from_many_threads_pack_the_points_once(rng, monkeypatch):
    X, packings = rng.integers(256, size=(5000, 40), dtype=np.uint8), []
    pack = ByteScanner.__init__

    def slow_pack(*args):
        packings.append(time.sleep(0.1))
        pack(*args)

    monkeypatch.setattr(ByteScanner, "__init__", slow_pack)
    model = fastcls.KNeighborsClassifier().fit(X, X[:, 0] > 99)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(model.predict, [X[:200]] * 4))
    assert len(packings) == 1


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_waits_for_a_late_import_that_logs(python):
    program = """
        import faulthandler, os, threading, time
        from fastcls._runtime import forks
        import logging

        def late_import():
            with forks.importing():
                inside.set()
                time.sleep(0.3)
                logging.getLogger("a library")

        faulthandler.dump_traceback_later(20, exit=True)
        inside = threading.Event()
        threading.Thread(target=late_import).start()
        inside.wait()
        if os.fork() == 0:
            os._exit(0)
        print(os.wait()[1])
    """
    assert python(program) == "0"
