import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import ThreadpoolController, threadpool_limits

import fastcls
from fastcls._runtime import blas
from fastcls._runtime.pool import checkpoint, parallel_map


def limits():
    found = ThreadpoolController().select(user_api="blas").info()
    return {library["num_threads"] for library in found}


@pytest.fixture(autouse=True)
def _needs_threads():
    blas._libraries()
    if not limits():
        pytest.skip("threadpoolctl does not control this BLAS")
    if limits() == {1}:
        pytest.skip("BLAS has only one thread here")


@pytest.fixture
def other_thread():
    with ThreadPoolExecutor(1) as pool:
        yield lambda call, *args: pool.submit(call, *args).result()


def test_the_pools_threads_have_the_limit_too():
    both = threading.Barrier(2, timeout=30)

    def task(_):
        both.wait()
        return limits()

    before = limits()
    with blas.single_threaded():
        assert parallel_map(task, range(2), 2) == [{1}, {1}]
    assert limits() == before


def test_a_fit_while_another_thread_is_inside_a_limit(rng, other_thread):
    X = rng.normal(size=(3000, 300)) @ rng.normal(size=(300, 300))
    model, y = fastcls.SoftmaxClassifier(n_jobs=2), X[:, :3].argmax(axis=1)
    expected, before = model.fit(X, y).coef_, limits()
    limit = other_thread(lambda: threadpool_limits(3).__enter__())
    inside = other_thread(limits)
    assert_array_equal(model.fit(X, y).coef_, expected)
    assert other_thread(limits) == inside
    other_thread(limit.__exit__, None, None, None)
    assert limits() == before


def test_a_limit_that_ends_during_a_fit(other_thread):
    before = limits()
    limit = other_thread(lambda: threadpool_limits(1).__enter__())
    with blas.single_threaded():
        other_thread(limit.__exit__, None, None, None)
        checkpoint()
        assert limits() == {1}
    assert limits() == before


def test_fits_that_overlap(other_thread):
    before, first = limits(), blas.single_threaded()
    other_thread(first.__enter__)
    with blas.single_threaded():
        other_thread(first.__exit__, None, None, None)
        assert limits() == {1}
    assert limits() == other_thread(limits) == before
