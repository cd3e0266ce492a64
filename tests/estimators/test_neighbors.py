import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neighbors
from sklearn.ensemble import BaggingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastcls
from fastcls import KNeighborsClassifier, reference
from fastcls._search.sample import draw


@pytest.mark.parametrize("weights", ["uniform", "distance", lambda d: 1 / (1 + d)])
@pytest.mark.parametrize("options", [{}, {"p": 1}, {"metric": "cosine"}])
def test_it_agrees_with_scikit_learn(rng, weights, options):
    X, y, queries = rng.normal(size=(80, 9)), rng.choice(list("abc"), 80), rng.normal(size=(20, 9))
    ours = KNeighborsClassifier(4, weights=weights, **options).fit(X, y)
    theirs = neighbors.KNeighborsClassifier(4, weights=weights, **options).fit(X, y)
    for rows in (queries, None):
        assert_array_equal(ours.predict(rows), theirs.predict(rows))
        assert_allclose(ours.predict_proba(rows), theirs.predict_proba(rows))
        for mode in ("connectivity", "distance"):
            assert_allclose(*(m.kneighbors_graph(rows, 3, mode).toarray() for m in (ours, theirs)))


def test_too_many_neighbours_names_both_numbers():
    with pytest.raises(ValueError, match=r"n_neighbors = 4 .* 3"):
        KNeighborsClassifier(4).fit(np.eye(3), [0, 1, 1]).predict(np.eye(3))


def test_a_coinciding_point_takes_the_whole_distance_vote():
    model = KNeighborsClassifier(3, weights="distance").fit([[2], [2.5], [3]], [1, 0, 0])
    assert model.predict_proba([[2]]).tolist() == [[0, 1]]


def test_a_tied_vote_goes_to_the_first_class():
    assert KNeighborsClassifier(2).fit([[0], [1]], ["b", "a"]).predict([[0]]).tolist() == ["a"]


def test_leave_one_out_drops_a_row_by_its_index():
    model = KNeighborsClassifier(2).fit(np.zeros((4, 2)), [0, 0, 1, 1])
    assert model.kneighbors(return_distance=False).tolist() == [[1, 2], [0, 2], [0, 1], [0, 1]]


@pytest.mark.filterwarnings("ignore:At temperature")
def test_softmax_weights_on_float16_equal_those_on_float64(rng):
    X, y = (100 * rng.normal(size=(60, 16))).astype(np.float16), rng.integers(0, 3, 60)
    model = KNeighborsClassifier(weights="softmax", temperature=0.01)
    half = model.fit(X, y).predict_proba(None)
    assert_array_equal(half, model.fit(X.astype(float), y).predict_proba(None))
    assert_allclose(half.sum(axis=1), 1)


def test_softmax_weights_follow_the_formula():
    model = KNeighborsClassifier(2, weights="softmax", temperature=2).fit([[0], [3]], [0, 1])
    votes = np.exp([-1 / 2, -2 / 2])
    assert_allclose(model.predict_proba([[1]])[0], votes / votes.sum())


@pytest.mark.parametrize(("weight", "shares"), [({1: 9}, [0.25, 0.75]), ("balanced", [0.5, 0.5])])
def test_class_weight_scales_the_votes(weight, shares):
    model = KNeighborsClassifier(4, class_weight=weight).fit(np.eye(4), [0, 0, 0, 1])
    assert_allclose(model.predict_proba(np.eye(4)[:1])[0], shares)


def test_feature_names_are_checked(rng):
    frame = pd.DataFrame(rng.normal(size=(10, 2)), columns=["a", "b"])
    model = KNeighborsClassifier().fit(frame, [0, 1] * 5)
    assert model.feature_names_in_.tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[["b", "a"]])


def test_a_pickle_holds_no_packing(rng):
    images, y = rng.integers(0, 256, (500, 16, 16), np.uint8), rng.integers(0, 3, 500)
    model = KNeighborsClassifier().fit(images, y)
    expected, saved = model.predict(images), pickle.dumps(model)
    assert len(saved) < 1.1 * images.nbytes
    assert_array_equal(pickle.loads(saved).predict(images), expected)


@pytest.mark.parametrize(
    ("options", "message"), [({"p": 3}, "p = 1 or 2"), ({"metric": "dice"}, "metric.*dice")]
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        KNeighborsClassifier(**options).fit(np.eye(6), [0, 1] * 3)


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["auto", "brute", "kd_tree", "ball_tree"])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("levels", [2, 12, 10**6])
def test_the_algorithm_never_changes_the_answer(rng, algorithm, metric, levels):
    X = rng.integers(0, levels, (3000, 3)) / 10
    model = KNeighborsClassifier(6, metric=metric, algorithm=algorithm).fit(X, X[:, 0] > 0)
    assert_array_equal(
        model.kneighbors(X[:600]), reference.nearest_neighbors(X[:600], X, 6, metric)
    )


@pytest.mark.slow
def test_single_queries_keep_their_answers_once_the_points_are_packed(rng):
    X = rng.normal(size=(20_000, 30)).astype(np.float32)
    model = KNeighborsClassifier().fit(X, X[:, 0] > 0)
    for query in X[:12, None] + 1:
        assert_array_equal(model.kneighbors(query), reference.nearest_neighbors(query, X, 5))


def test_standardize_equals_a_scaler_in_front(rng):
    X, y = rng.normal(size=(90, 4)) * [1, 1e4, 1e-3, 0] + 7, rng.integers(0, 3, 90)
    scaled = make_pipeline(StandardScaler(), KNeighborsClassifier()).fit(X[:60], y[:60])
    ours = KNeighborsClassifier(standardize=True).fit(X[:60], y[:60])
    assert_array_equal(ours.predict_proba(X[60:]), scaled.predict_proba(X[60:]))


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_several_outputs_agree_with_scikit_learn(rng, tmp_path, weights):
    X, y = rng.normal(size=(80, 5)), rng.integers([2, 3, 7], size=(80, 3)).astype(str)
    theirs = neighbors.KNeighborsClassifier(weights=weights).fit(X, y)
    fastcls.save(KNeighborsClassifier(weights=weights).fit(X, y), tmp_path / "model")
    ours = fastcls.load(tmp_path / "model")
    assert_array_equal(ours.predict(X + 0.3), theirs.predict(X + 0.3), strict=True)
    assert_allclose(*(np.hstack(model.predict_proba(X + 0.3)) for model in (ours, theirs)))
    assert ours.score(X + 0.3, y) == np.mean((theirs.predict(X + 0.3) == y).all(axis=1))


def test_each_output_may_have_its_class_weights():
    model = KNeighborsClassifier(2, class_weight=[{1: 3}, None]).fit([[0], [1]], [[0, 0], [1, 1]])
    assert np.hstack(model.predict_proba([[0]])).tolist() == [[0.25, 0.75, 0.5, 0.5]]
    with pytest.raises(ValueError, match="each of 3 outputs"):
        model.fit([[0], [1]], [[0, 0, 0], [1, 1, 1]])


def test_a_sample_weight_multiplies_a_vote_and_changes_no_neighbour(tmp_path):
    X, y = [[0], [1], [2], [9], [10], [11]], [0, 0, 1, 1, 1, 0]
    fastcls.save(KNeighborsClassifier(3).fit(X, y, [0, 1, 3, 0, 0, 0]), tmp_path / "model")
    model = fastcls.load(tmp_path / "model")
    assert model.kneighbors([[0]])[1].tolist() == [[0, 1, 2]]
    assert model.predict_proba([[0], [10]]).tolist() == [[1 / 4, 3 / 4]] * 2


@pytest.mark.parametrize("rule", ["distance", "softmax"])
@pytest.mark.filterwarnings("ignore:At temperature")
def test_a_coinciding_row_of_weight_zero_has_no_say(rule):
    model = KNeighborsClassifier(2, weights=rule).fit([[0], [999], [5000]], [0, 1, 0], [0, 1, 1])
    assert model.predict_proba([[0]]).tolist() == [[0, 1]]


def test_a_bag_is_voted_on_by_its_own_rows_alone(rng):
    X, y = rng.normal(size=(300, 4)), rng.integers(2, size=300)
    bagged = BaggingClassifier(KNeighborsClassifier(1), 3, max_samples=20, random_state=0).fit(X, y)
    for model, rows in zip(bagged.estimators_, bagged.estimators_samples_):
        assert_array_equal(
            model.predict(X), KNeighborsClassifier(1).fit(X[rows], y[rows]).predict(X)
        )


def test_a_row_that_is_left_out_is_not_found_again_for_its_weight():
    model = KNeighborsClassifier(1).fit([[0], [1], [5]], [0, 0, 1], [1, 0, 1])
    assert model.predict(None).tolist() == [1, 0, 0]


def test_a_temperature_that_is_far_too_low_gets_a_warning_with_a_better_one(rng):
    X, y = 1000 * rng.normal(size=(200, 5)), np.arange(200) % 2
    model = KNeighborsClassifier(weights="softmax").fit(X, y)
    with pytest.warns(UserWarning, match="nearly all of the vote") as caught:
        model.predict(None)
    assert caught[0].filename == __file__
    better = float(str(caught[0].message).split()[-1].rstrip("."))
    assert model.set_params(temperature=better).predict_proba(None).max(axis=1).mean() < 0.9


@pytest.mark.parametrize("rule", ["uniform", "distance"])
@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_among_many_classes_only_the_neighbours_are_counted(rng, monkeypatch, rule):
    X = rng.integers(40, size=(3000, 2))
    y = X[:, 0] * 20 + X[:, 1] // 3 + rng.integers(2, size=len(X))  # so that many votes tie
    class_weight = {label: 1 + label % 2 for label in y.tolist()}
    model = KNeighborsClassifier(6, weights=rule, class_weight=class_weight).fit(X, y)
    queries = rng.integers(80, size=(500, 2)) / 2
    expected = model.classes_[model.predict_proba(queries).argmax(axis=1)]
    monkeypatch.delattr("fastcls._search.vote.Vote.totals")
    assert_array_equal(model.predict(queries), expected)


@pytest.mark.parametrize(("n_rows", "cells"), [(50, np.s_[7, 0]), (5000, np.s_[:, 0])])
def test_nan_that_is_written_into_the_rows_after_the_fit(rng, n_rows, cells):
    X = rng.normal(size=(n_rows, 20))
    queries = X[:9].copy()
    model = KNeighborsClassifier(3).fit(X, np.arange(n_rows) % 2)
    X[cells] = np.nan
    with pytest.raises(ValueError, match="changed since the fit, and contains NaN"):
        model.kneighbors(queries)


def test_nan_in_the_sampled_rows_empties_no_radius_search(rng):
    X = rng.normal(size=(16_000, 48))
    queries = X[:500] + 0.01
    model = fastcls.NearestNeighbors(radius=7.0).fit(X)
    X[draw(len(X), 2), 1] = np.nan
    found = model.radius_neighbors(queries, return_distance=False)
    for query, indices in zip(queries[:5], found):
        assert sorted(indices) == np.flatnonzero(np.linalg.norm(X - query, axis=1) <= 7).tolist()


def test_a_stale_code_of_a_row_with_nan_hides_no_neighbour(rng):
    X, queries = rng.normal(size=(16_000, 48)), rng.normal(size=(2000, 48))
    model = fastcls.NearestNeighbors(n_neighbors=5).fit(X)
    nearest = model.kneighbors(queries, return_distance=False)[:, 0]
    X[nearest[:20], 0] = np.nan
    for query in queries[:20]:
        with pytest.raises(ValueError, match="changed since the fit, and contains NaN"):
            model.kneighbors([query])


def test_a_row_that_has_turned_infinite_is_not_the_nearest_by_cosine(rng):
    X = rng.normal(size=(5000, 48))
    model = fastcls.NearestNeighbors(n_neighbors=3, metric="cosine").fit(X)
    before = model.kneighbors(np.ones((1, 48)), return_distance=False)
    X[4000, 1] = np.inf
    assert model.kneighbors(np.ones((1, 48)), return_distance=False).tolist() == before.tolist()
