"""The types and settings of pandas, NumPy and scikit-learn that are easily lost on the way."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_array_equal
from scipy import sparse

import fastcls
from fastcls import distributed

CLASSIFIERS = [
    fastcls.KNeighborsClassifier(1),
    fastcls.KNeighborsClassifierCV([1], cv=2, scoring="f1_macro"),
    fastcls.SoftmaxClassifier(),
    fastcls.TwoLayerNetClassifier(random_state=0),
    distributed.KNeighborsClassifier(1),
]
X = np.tile([[-9.0], [9.0]], (10, 1))


@pytest.mark.parametrize("model", CLASSIFIERS, ids=lambda model: type(model).__name__)
@pytest.mark.parametrize(
    ("pair", "dtype", "kind"),
    [
        ([2**60 + 1, 2**60 + 2], "Int64", "i"),
        ([2**60 + 1, 2**60 + 2], "int64[pyarrow]", "i"),
        ([2**63 + 1, 2**63 + 2], "UInt64", "u"),
        ([False, True], "boolean", "b"),
        (["a", "b"], "string", "O"),
        ([2**60 + 1, 2**60 + 2], "category", "i"),
    ],
)
def test_nullable_labels_keep_their_values(model, pair, dtype, kind):
    y = pd.Series(pair * 10, dtype=dtype)
    assert model.fit(X, y).classes_.dtype.kind == kind
    assert model.predict(X).tolist() == pair * 10
    assert (model.score(X, y), model.score(-X, y)) == (1, 0)


def test_nullable_labels_in_a_frame():
    y = pd.DataFrame({"id": [2**60 + 1, 2**60 + 2] * 10, "is": [False, True] * 10}).convert_dtypes()
    model = fastcls.KNeighborsClassifier(1).fit(X, y)
    assert model.predict(X[:2]).tolist() == [[2**60 + 1, False], [2**60 + 2, True]]
    assert model.score(X, y) == 1
    with pytest.warns(UserWarning, match="column-vector"):
        assert model.fit(X, y[["id"]]).classes_.tolist() == [2**60 + 1, 2**60 + 2]


@pytest.mark.parametrize("dtype", ["Int64", "boolean", "string", "category"])
def test_a_missing_label_is_refused_with_its_row(dtype):
    y = pd.Series([0, 1, None, 1], dtype=object).astype(dtype)
    for labels in y, pd.DataFrame({"first": y, "second": 1}):
        with pytest.raises(ValueError, match=r"missing label \(the first bad row is 2\)"):
            fastcls.KNeighborsClassifier(1).fit(X[:4], labels)


@pytest.fixture
def dummies(rng):
    """As `get_dummies` leaves a table: a dense column among sparse truth values."""
    table = pd.DataFrame({"age": rng.normal(size=4000), "town": rng.integers(1000, size=4000)})
    return pd.get_dummies(table, columns=["town"], sparse=True), table.age > 0


def test_a_sparse_frame_gives_the_matrixs_fit_and_is_never_dense(dummies):
    frame, y = dummies
    matrix = sparse.csr_array(frame.to_numpy(float))
    expected = fastcls.SoftmaxClassifier().fit(matrix, y).decision_function(matrix)
    # A frame's wider indices need kernels of their own, and compiling them would count.
    fastcls.SoftmaxClassifier().fit(frame, y).decision_function(frame)
    tracemalloc.start()
    try:
        model = fastcls.SoftmaxClassifier().fit(frame, y)
        scores = model.decision_function(frame)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert_array_equal(scores, expected)
    assert model.feature_names_in_.tolist() == frame.columns.tolist()
    assert peak < 8 * frame.size / 4


def test_a_fill_value_other_than_zero_is_a_value():
    values = {"ones": [1, 1, 5], "gaps": [2.0, 0, 3], "zeros": [0, 4, 0]}
    fills = {"ones": 1, "gaps": np.nan, "zeros": 0}
    frame = pd.DataFrame({k: pd.arrays.SparseArray(values[k], fill_value=fills[k]) for k in values})
    search = fastcls.NearestNeighbors(n_neighbors=1).fit(frame)
    distances, indices = search.kneighbors(pd.DataFrame(values))
    assert (distances.ravel().tolist(), indices.ravel().tolist()) == ([0, 0, 0], [0, 1, 2])
    frame["gaps"] = pd.arrays.SparseArray([2.0, np.nan, 3])
    with pytest.raises(ValueError, match=r"sparse column 'gaps'\. If 0 is meant, pass X\.fillna"):
        search.fit(frame)
    assert search.fit(frame.fillna(0)).kneighbors(pd.DataFrame(values))[0].max() == 0


@pytest.mark.skipif(not hasattr(np.dtypes, "StringDType"), reason="needs NumPy 2")
def test_numpys_variable_strings(tmp_path):
    y = np.array(["né", "b\0"] * 10, "T")
    for model in CLASSIFIERS:
        assert model.fit(X, y).score(X, y) == 1
    model = fastcls.KNeighborsClassifier(1).fit(X, y)
    for classes in model.classes_, model.classes_.astype("T"):  # as an earlier pickle may hold
        model.classes_ = classes
        fastcls.save(model, tmp_path / "knn.model")
        assert fastcls.load(tmp_path / "knn.model").predict(X).tolist() == y.tolist()


@pytest.mark.skipif("sparse_interface" not in sklearn.get_config(), reason="is in 1.9 and later")
@pytest.mark.parametrize(
    ("interface", "kind"), [("sparray", sparse.csr_array), ("spmatrix", sparse.csr_matrix)]
)
def test_graphs_follow_scikit_learns_sparse_interface(interface, kind):
    search = fastcls.NearestNeighbors(n_neighbors=1).fit(X)
    with sklearn.config_context(sparse_interface=interface):
        graphs = [
            search.kneighbors_graph(X),
            search.radius_neighbors_graph(X),
            fastcls.KNeighborsTransformer(n_neighbors=1).fit_transform(X),
        ]
    assert {type(graph) for graph in graphs} == {kind}
