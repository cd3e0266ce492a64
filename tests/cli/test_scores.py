"""What people report, against scikit-learn's metrics and the formulas in NumPy."""

import json

import numpy as np
import pytest
from sklearn import metrics

import fastcls
from fastcls._search.index import Index


@pytest.fixture
def parts(cli, rng):
    y = rng.choice(12, 900, p=np.arange(1, 13) / 78)
    X = rng.normal(size=(12, 16))[y] + rng.normal(0, 2, (900, 16))
    np.savez("d.npz", x_train=X[:700], y_train=y[:700], x_test=X[700:], y_test=y[700:])
    return X[:700], y[:700], X[700:], y[700:]


def result_of(cli, flags):
    return json.loads(cli(f"evaluate d.npz --json {flags}")[1])["results"][0]


def test_the_scores_equal_scikit_learns(cli, parts):
    X, y, X_test, y_test = parts
    result = result_of(cli, "--model softmax --set C=1")
    model = fastcls.SoftmaxClassifier(C=1).fit(X, y)
    pair = y_test, model.predict(X_test)
    top5 = metrics.top_k_accuracy_score(y_test, model.predict_proba(X_test), k=5, labels=range(12))
    assert result["balanced_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(*pair))
    assert result["macro_f1"] == pytest.approx(metrics.f1_score(*pair, average="macro"))
    assert result["top5_accuracy"] == pytest.approx(top5)
    assert "test_by_k" not in result


def test_dinov2s_protocol_takes_one_search(cli, parts, monkeypatch):
    X, y, X_test, y_test = parts
    sizes, nearest = [], Index.nearest
    monkeypatch.setattr(
        Index, "nearest", lambda self, Q, *rest: sizes.append(len(Q)) or nearest(self, Q, *rest)
    )
    flags = "--model knn --set n_neighbors=10,20,100,200 --set metric=cosine --set weights=softmax"
    result = result_of(cli, flags)
    assert sizes.count(len(X_test)) == 1

    X, X_test = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (X, X_test))
    similarities = X_test @ X.T
    order = np.argsort(-similarities, axis=1)
    weights = np.exp(np.take_along_axis(similarities, order, axis=1) / 0.07)
    expected = []
    for k in 10, 20, 100, 200:
        votes = (weights[:, :k, None] * np.eye(12)[y[order[:, :k]]]).sum(axis=1)
        hits = np.argsort(-votes, axis=1, kind="stable") == y_test[:, None]
        top1, top5 = hits[:, 0].mean(), hits[:, :5].any(axis=1).mean()
        expected.append({"n_neighbors": k, "accuracy": top1, "top5_accuracy": top5})
    assert result["test_by_k"] == expected
    assert "which did not choose k" in cli(f"evaluate d.npz {flags}")[1]


def test_a_list_of_c(cli, parts):
    result = result_of(cli, "--model softmax --set C=1e-6,0.1,1e4")
    assert [tried["params"] for tried in result["validation"]] == [
        {"C": C} for C in (1e-6, 0.1, 1e4)
    ]
    cli("fit d.npz --model softmax --set C=1e-6,0.1,1e4 -o m")
    assert fastcls.load("m").best_params_["reg"] == 1 / (2 * result["params"]["C"] * 700)


def test_rows_in_both_parts_are_counted(cli):
    X = np.array([[0, 1], [2, 3], [2, 3]], np.uint8)
    test = [[-0.0, 1], [2, 3], [2, 3], [2, 3.5]]
    np.savez("d.npz", x_train=X, y_train=[0, 1, 1], x_test=test, y_test=[0, 1, 1, 1])
    _, out, errors = cli("evaluate d.npz --json --model knn --set n_neighbors=1")
    assert json.loads(out)["n_shared_rows"] == 3
    assert "warning: Test rows that equal a training row: 3 of 4" in errors
    assert "top5_accuracy" not in out


def test_the_answer_is_short_unless_asked(cli, parts):
    short, long = (cli(f"evaluate d.npz --model knn {flag}")[1] for flag in ("", "--verbose"))
    assert [len(part.splitlines()) for part in short.split("\n\n")] == [4, 3, 3]
    for heading in "on validation rows", "right in each class", "did not choose k":
        assert (heading in short, heading in long) == (False, True)
