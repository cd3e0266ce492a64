"""`partial_fit` of the neighbours: the answers of one fit, at a cost that follows the batch."""

import copy
import pickle
import sys
import threading
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal, assert_equal
from scipy import sparse

import fastcls
from fastcls import KNeighborsClassifier, NearestNeighbors, reference
from fastcls._input import maps
from fastcls._search import parts
from fastcls._search.index import Index


@pytest.fixture
def small_parts(monkeypatch):
    """Parts stay apart however few their rows, as large ones do."""
    monkeypatch.setattr(parts, "_LEAST_VALUES", 0)


@given(
    lengths=st.lists(st.integers(1, 40), min_size=1, max_size=7),
    metric=st.sampled_from(["euclidean", "cosine", "manhattan", "inner_product", "jaccard"]),
    seed=st.integers(0, 99),
)
def test_any_batches_give_the_references_answers(lengths, metric, seed):
    rng = np.random.default_rng(seed)
    top = 2 if metric == "jaccard" else 4
    X = rng.integers(top, size=(sum(lengths), 3)).astype(float)  # with many ties
    queries = rng.integers(top, size=(4, 3)).astype(float)
    search = NearestNeighbors(metric=metric)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parts, "_LEAST_VALUES", 0)
        for stop, length in zip(np.cumsum(lengths), lengths):
            batch = X[stop - length : stop]
            search.partial_fit(sparse.csr_array(batch) if rng.random() < 0.3 else batch)
            k = min(6, stop)
            expected = reference.nearest_neighbors(queries, X[:stop], k, metric)
            assert_array_equal(search.kneighbors(queries, k), expected)
            radii = expected[0][:, -1]
            is_within = reference.pairwise_distances(queries, X[:stop], metric) <= radii[:, None]
            found = search.radius_neighbors(queries, radii)[1]
            assert_array_equal(np.concatenate(found), np.nonzero(is_within)[1])


def test_rows_outside_the_earlier_codes_and_type(rng, debug_log):
    batches = [
        rng.integers(0, 256, (6000, 64)).astype(np.uint8),
        rng.normal(100, 1e4, (1500, 64)).astype(np.float32),
        rng.normal(0, 1e-3, (1100, 64)).astype(np.float32),
    ]
    queries = np.vstack([batch[:40] for batch in batches]).astype(np.float32) + 0.25
    search = NearestNeighbors()
    for n_batches, batch in enumerate(batches, 1):
        search.partial_fit(batch)
        expected = reference.nearest_neighbors(queries, np.vstack(batches[:n_batches]), 5)
        assert_array_equal(search.kneighbors(queries), expected)
    assert len(search._index.parts) > 1
    assert any("8-bit filter" in line for line in debug_log())
    assert_array_equal(search.kneighbors(), NearestNeighbors().fit(np.vstack(batches)).kneighbors())


def test_wide_sparse_batches_are_searched_by_their_lists(rng, small_parts, debug_log):
    X = sparse.csr_array(sparse.random(1300, 40_000, 0.0005, random_state=0))
    search = NearestNeighbors(n_neighbors=20, metric="cosine")
    for start, stop in (0, 1060), (1060, 1290), (1290, 1300):  # the last is shorter than k
        search.partial_fit(X[start:stop]).kneighbors(X[:70])
    expected = NearestNeighbors(n_neighbors=20, metric="cosine").fit(X).kneighbors(X[:70])
    assert_array_equal(search.kneighbors(X[:70]), expected)
    assert len(search._index.parts) == 3
    assert "posting lists" in debug_log()[-1]


@pytest.mark.parametrize(
    "options",
    [{}, {"weights": "distance", "class_weight": "balanced"}, {"standardize": True}],
    ids=str,
)
@pytest.mark.parametrize("n_outputs", [1, 2])
def test_new_classes_and_weights_vote_as_in_one_fit(rng, small_parts, tmp_path, options, n_outputs):
    X = rng.normal(size=(120, 4)) * [1, 10, 100, 1]
    known = ["m", "n"], ["z", "m"], ["a long name", "n"], ["b", "z"]
    y = np.concatenate([rng.choice(names, (30, n_outputs)) for names in known]).squeeze()
    weights = np.concatenate([np.ones(30), rng.random(30), np.zeros(30), np.ones(30)])
    model = KNeighborsClassifier(**options)
    for stop in 30, 60, 90, 120:
        batch = slice(stop - 30, stop)
        given = weights[batch] if stop in (60, 90) else None
        model.partial_fit(X[batch], y[batch].tolist(), sample_weight=given)
        whole = KNeighborsClassifier(**options).fit(X[:stop], y[:stop], weights[:stop])
        assert_equal(model.classes_, whole.classes_)
        assert_equal(model.predict_proba(X + 0.1), whole.predict_proba(X + 0.1))
        fastcls.save(model, tmp_path / "model")
        if stop == 60:
            model = fastcls.load(tmp_path / "model")
    assert_equal(pickle.loads(pickle.dumps(model))._state(), whole._state())


def test_named_classes_have_their_columns_from_the_start():
    model = KNeighborsClassifier(1, class_weight={"rare": 5})
    model.partial_fit([[0], [9]], ["usual", "usual"], classes=["usual", "rare"])
    assert model.predict_proba([[1]]).tolist() == [[0, 1]]
    assert model.partial_fit([[2]], ["other"]).predict_proba([[3]]).tolist() == [[1, 0, 0]]


def test_a_batch_is_copied_since_a_stream_may_write_over_it():
    buffer = np.zeros((1, 1))
    search = NearestNeighbors()
    model = KNeighborsClassifier()
    for value in range(3):
        buffer[:] = value
        search.partial_fit(buffer)
        model.partial_fit(buffer, [value])
    for each in search, model:
        assert each.kneighbors([[0]], 3)[0].tolist() == [[0, 1, 2]]


def test_two_copies_of_a_model_grow_apart():
    model = KNeighborsClassifier(1).fit([[0], [1]], [0, 1]).partial_fit([[2]], [0])
    other = copy.copy(model)
    model.partial_fit([[9]], [0])
    other.partial_fit([[9]], [1])
    assert (model.predict([[9]]), other.predict([[9]])) == (0, 1)


def test_an_addition_copies_nothing_of_the_earlier_rows_or_labels(rng):
    X = rng.normal(size=(200_000, 2))
    y = rng.integers(3, size=len(X))
    model = KNeighborsClassifier(class_weight="balanced").fit(X, y, np.ones(len(X)))
    model.partial_fit(X[:10], y[:10]).predict(X[:1])
    first = model._index.parts[0]
    tracemalloc.start()
    try:
        model.partial_fit(X[:10], y[:10] + 1)  # with a new last class
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    model.predict(X[:1])
    assert peak < len(X) / 8
    assert model._index.parts[0] is first


def test_the_parts_stay_few_and_a_row_is_seldom_copied(small_parts, monkeypatch):
    copied = []
    joined = parts.joined
    monkeypatch.setattr(parts, "joined", lambda *all_: copied.append(joined(*all_)) or copied[-1])
    search = NearestNeighbors(n_neighbors=1)
    for value in range(500):
        search.partial_fit([[float(value)]]).kneighbors([[0.0]])
        assert len(search._index.parts) <= 1 + np.log(500) / np.log(1 + parts._LEAD)
    assert sum(map(len, copied)) < 500 * parts._LEAD * np.log(500) / np.log(1 + parts._LEAD)


@pytest.mark.parametrize(
    ("X", "y", "cause"),
    [
        ([[1, 2, 3]], ["c"], "X has 3 features"),
        ([[1, np.nan]], ["c"], "NaN"),
        ([[1, 2]], ["c", "d"], "1 rows, but y has 2"),
        ([[1, 2]], [7], "all text or all numbers"),
        ([[1, 2]], [["c", "d"]], "2 outputs, but the model has 1"),
        ([[1, 2]], pd.Series([None]), "missing"),
        ([[1, 2]], ["c"], "interrupted"),
    ],
)
def test_a_bad_batch_or_an_interrupt_leaves_the_model_as_it_was(monkeypatch, X, y, cause):
    def interrupt(*_):
        raise KeyboardInterrupt("interrupted")

    model = KNeighborsClassifier(1).fit([[0, 0]], ["a"]).partial_fit([[5, 5]], ["b"])
    before = copy.deepcopy(model._state())
    with monkeypatch.context() as patch:
        patch.setattr(Index, "plus", interrupt)  # the last step
        with pytest.raises((ValueError, KeyboardInterrupt), match=cause):
            model.partial_fit(X, y)
    assert_equal(model._state(), before)
    assert model.partial_fit([[9, 9]], ["a"]).predict([[4, 4], [8, 8]]).tolist() == ["b", "a"]


@pytest.mark.parametrize("first_call", ["fit", "partial_fit"])
def test_a_chosen_k_stays(rng, first_call):
    X = rng.normal(size=(60, 2))
    y = X[:, 0] > 0
    model = getattr(fastcls.KNeighborsClassifierCV([7]), first_call)(X[:40], y[:40])
    model.partial_fit(X[40:], y[40:])
    assert_array_equal(model.predict_proba(X), KNeighborsClassifier(7).fit(X, y).predict_proba(X))


@pytest.fixture
def restless_threads():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(usual)


def test_threads_that_search_see_the_rows_before_or_after_a_batch(small_parts, restless_threads):
    """Each batch is the nearest so far, and has a new class that sorts first."""
    n_batches = 150
    model = KNeighborsClassifier(3).fit([[1000.0]] * 3, [1000] * 3)
    model.predict([[0.0]])
    answers = []
    is_done = threading.Event()

    def search():
        while not is_done.is_set():
            answers.append((model.predict_proba([[0.0]])[0], model.kneighbors_graph([[0.0]])))

    threads = [threading.Thread(target=search) for _ in range(2)]
    for thread in threads:
        thread.start()
    try:
        for value in range(999, 999 - n_batches, -1):
            n_answers = len(answers)
            model.partial_fit([[float(value)]] * 3, [value] * 3)
            while len(answers) == n_answers and all(thread.is_alive() for thread in threads):
                is_done.wait(1e-4)
        assert all(thread.is_alive() for thread in threads)
    finally:
        is_done.set()
        for thread in threads:
            thread.join()
    for shares, graph in answers:
        assert shares[0] == shares.sum() == 1
        assert graph.indices.tolist() == list(range(graph.shape[1] - 3, graph.shape[1]))


def test_threads_that_add_lose_no_batch(restless_threads):
    model = KNeighborsClassifier(1)

    def add(first):
        for value in range(first, 300, 3):
            model.partial_fit([[float(value)]], [value])

    threads = [threading.Thread(target=add, args=[first]) for first in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert model.predict(np.arange(300.0)[:, None]).tolist() == list(range(300))


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_a_batch_is_stored_like_the_earlier_rows_if_that_loses_nothing(rng, layout):
    X = rng.normal(size=(9, 3)).astype(np.float32)
    search = NearestNeighbors().fit(layout(X))
    search.partial_fit(X[:1].tolist()).partial_fit(sparse.csr_array(X[:1].astype(float)))
    rows = search._state()["rows"]
    assert (type(rows), rows.dtype) == (type(layout(X)), np.float32)
    assert search.partial_fit([[0.1, 0, 0]]).kneighbors([[0.1, 0, 0]], 1)[0] == 0


@pytest.mark.parametrize("change", [{"metric": "cosine"}, {"standardize": True}], ids=str)
def test_a_changed_parameter_applies_to_all_the_rows(rng, change):
    X = rng.normal(size=(40, 3)) * [1, 5, 50]
    y = np.arange(40) % 2
    model = KNeighborsClassifier().fit(X[:30], y[:30]).set_params(**change)
    expected = KNeighborsClassifier(**change).fit(X, y).kneighbors(X)
    assert_array_equal(model.partial_fit(X[30:], y[30:], classes={0, 1}).kneighbors(X), expected)


def test_a_large_map_is_copied_too(monkeypatch, tmp_path):
    monkeypatch.setattr(maps, "CHUNK", 64)
    buffer = np.memmap(tmp_path / "batch", float, "w+", shape=(100, 1))
    search = NearestNeighbors()
    for value in range(3):
        buffer[:] = value
        search.partial_fit(buffer)
    assert search.kneighbors([[0], [1], [2]], 1)[1].ravel().tolist() == [0, 100, 200]
