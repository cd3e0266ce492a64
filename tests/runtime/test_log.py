"""What the logger `fastcls` tells at DEBUG."""

import re

import numpy as np
from sklearn.datasets import load_wine

import fastcls

GAP = r"at gap (\d\.\de[-+]\d\d)"


def test_a_search_tells_its_plan_and_why(rng, debug_log):
    X = rng.integers(256, size=(3000, 40), dtype=np.uint8)
    fastcls.nearest_neighbors(X[:200], X, 3)
    assert debug_log() == [
        "search: 200 queries, 3000 × 40 points, euclidean",
        "search: the byte tiles, which are exact, "
        "since the queries and the points fit one 8-bit type",
    ]


def test_a_fit_tells_each_handover_and_ends_at_its_own_gap(rng, debug_log):
    X = rng.normal(size=(20_000, 30))
    y = X[:, 0] + rng.normal(size=20_000) > 0
    model = fastcls.LinearSVMClassifier(tol=1e-9).fit(X, y)
    text = "\n".join(debug_log())
    handovers = re.findall(rf"svm: (.*) → (.*) {GAP}", text)
    assert [each[:2] for each in handovers] == [
        ("start", "coordinate ascent"),
        ("coordinate ascent", "interior point"),
    ]
    (last_gap,) = re.findall(rf"svm: ends {GAP} after {model.n_iter_} iterations", text)
    assert float(last_gap) <= 1e-9 < float(handovers[1][2]) < 1


def test_a_fit_tells_when_and_why_it_leaves_float32(rng, debug_log):
    X = rng.normal(size=(20_000, 100))
    y = (X[:, :3] + rng.normal(size=(20_000, 3))).argmax(axis=1)
    model = fastcls.SoftmaxClassifier(1e-8, tol=1e-11).fit(X, y)
    assert debug_log()[0].endswith("in float32")
    assert len(re.findall(rf"float32 → float64 {GAP}, since \w+", "\n".join(debug_log()))) == 1
    assert model.optimality_gap_ <= 1e-11


def test_nothing_is_told_above_debug(caplog):
    X, y = load_wine(return_X_y=True)
    caplog.set_level("INFO", "fastcls")
    fastcls.SoftmaxClassifier().fit(X, y)
    fastcls.KNeighborsClassifier().fit(X, y).predict(X)
    assert [line for line in caplog.messages if "compil" not in line.lower()] == []
