"""kNN on a sparse matrix of labels."""

import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import fastcls
from fastcls import KNeighborsClassifier
from fastcls._search import sizes


@pytest.mark.parametrize("weights", ["uniform", "distance", "softmax", np.sqrt])
@pytest.mark.parametrize("class_weight", [None, "balanced", {1: 3}], ids=str)
def test_it_votes_as_the_dense_labels_do(rng, monkeypatch, weights, class_weight):
    monkeypatch.setattr(sizes, "VOTE_TOTALS", 500)
    X = rng.integers(6, size=(90, 3)).astype(float)
    Y = (rng.random((90, 7)) < 0.3).astype(int)
    queries = X[:40] + 0.5  # with tied distances, and so tied votes
    sample_weight = rng.integers(3, size=len(X))
    options = {"weights": weights, "class_weight": class_weight, "temperature": 1}
    expected = KNeighborsClassifier(4, **options).fit(X, Y, sample_weight)
    model = KNeighborsClassifier(4, **options).fit(X, sparse.csc_matrix(Y), sample_weight)
    assert_array_equal(model.classes_, range(7))
    assert_array_equal(model.predict(queries).toarray(), expected.predict(queries))
    shares = np.column_stack([each[:, 1] for each in expected.predict_proba(queries)])
    assert_array_equal(model.predict_proba(queries).toarray(), shares)
    for truth in Y[:40], sparse.csr_array(Y[:40]):
        assert model.score(queries, truth) == expected.score(queries, truth)


def test_it_grows_and_is_saved(rng, tmp_path):
    X = rng.normal(size=(60, 3))
    Y = sparse.csr_array(rng.random((60, 9)) < 0.2)
    model = KNeighborsClassifier(class_weight="balanced").partial_fit(X[:20], Y[:20])
    fastcls.save(model.partial_fit(X[20:30], Y[20:30].toarray()), tmp_path / "model")
    model = fastcls.load(tmp_path / "model").partial_fit(X[30:], Y[30:])
    expected = KNeighborsClassifier(class_weight="balanced").fit(X, Y).predict_proba(X).toarray()
    for each in model, pickle.loads(pickle.dumps(model)):
        assert_array_equal(each.predict_proba(X).toarray(), expected)
    with pytest.raises(ValueError, match="y has 8 columns, but the model has 9 labels"):
        model.partial_fit(X, Y[:, :8])


def test_a_million_labels_are_never_made_dense(rng):
    X = rng.normal(size=(500, 2))
    own = rng.integers(10**6, size=len(X))
    Y = sparse.csr_array((np.ones(len(X)), (np.arange(len(X)), own)), (len(X), 10**6))
    model = KNeighborsClassifier(1).fit(X, Y)
    model.predict(X)
    tracemalloc.start()
    try:
        predicted = model.predict(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert_array_equal(predicted.indices, own)
    assert peak < 10**6


def test_rows_with_no_labels():
    Y = sparse.csr_array(([0, 1], ([0, 2], [0, 1])), (3, 2))  # one stored zero
    model = KNeighborsClassifier(2).fit([[0], [1], [9]], Y)
    assert model.predict([[0]]).nnz == 0
    assert_allclose(model.predict_proba([[0], [9]]).toarray(), [[0, 0], [0, 0.5]])


@pytest.mark.parametrize(
    ("labels", "options", "cause"),
    [
        ([[0, 2], [1, 0]], {}, "only 0 and 1, but y has 2"),
        ([[0, np.nan], [1, 0]], {}, "but y has nan"),
        ([[0, 1]], {}, "2 rows, but y has 1"),
        ([[0, 1], [1, 0]], {"class_weight": {0: 0}}, "above zero"),
        ([[0, 1], [1, 0]], {"class_weight": [None, None]}, "one dict"),
    ],
)
def test_bad_labels_are_named(labels, options, cause):
    with pytest.raises(ValueError, match=cause):
        KNeighborsClassifier(1, **options).fit([[0], [1]], sparse.csr_array(labels))
