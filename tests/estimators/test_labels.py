"""Labels that look like numbers, rare classes, and groups."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.ensemble import BaggingClassifier
from sklearn.metrics import cohen_kappa_score, f1_score, get_scorer_names, make_scorer
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline

import fastcls


@pytest.mark.parametrize(
    ("labels", "class_weight"),
    [
        (["10", "20"], {"20": 6}),
        (["10", "20"], {20: 6}),
        ([10, 20], {"20": 6}),
        ([10.0, 20.0], {"10": 1, "20": 6, "unused": 2}),
        (["0.0", "1.0"], {1: 6}),
        (["007", "7"], {7: 6}),
        (["01", "1"], {"1": 6, 1: 9}),
        (["false", "true"], {True: 6}),
    ],
)
def test_a_class_weight_finds_its_class_as_text_or_as_a_number(labels, class_weight):
    model = fastcls.KNeighborsClassifier(3, class_weight=class_weight)
    model.fit([[0], [1], [2]], np.repeat(labels, [2, 1]))
    assert model.predict_proba([[0]]).tolist() == [[0.25, 0.75]]


def test_a_key_that_names_no_class_or_two_is_refused():
    for labels in ["10", "20"], ["01", "1.0"]:
        with pytest.raises(ValueError, match="names 1, which is not a class"):
            fastcls.KNeighborsClassifier(1, class_weight={1: 2}).fit([[0], [1]], labels)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("classes", [[0, 1], [2, 10], [1, 2, 10]])
def test_every_named_scorer_scores_text_as_it_does_numbers(rng, classes):
    codes = np.arange(60) % len(classes)
    X, y, n_scored = rng.normal(size=(60, 2)) + codes[:, None], np.array(classes)[codes], 0
    for scoring in get_scorer_names():
        model = fastcls.SoftmaxClassifierCV([0.01], cv=2, scoring=scoring, tol=1e-9)
        try:
            expected = model.fit(X, y).best_score_
        except ValueError:  # it is for another kind of target
            continue
        n_scored += 1
        assert model.fit(X, y.astype(str)).best_score_ == pytest.approx(expected, 1e-3), scoring
    assert n_scored > 40


@pytest.mark.parametrize(
    ("labels", "options", "positive"),
    [
        (["0", "1"], {}, "1"),
        (["1", "2"], {}, "1"),
        (["1", "2"], {"pos_label": 2}, "2"),
        (["no", "yes"], {}, "yes"),
    ],
)
def test_the_positive_class(rng, labels, options, positive):
    X, y = rng.normal(size=(60, 2)), np.array(labels)[(np.arange(60) % 3 > 0).astype(int)]
    model = fastcls.KNeighborsClassifierCV([3], scoring=make_scorer(f1_score, **options))
    named = make_scorer(f1_score, pos_label=positive)
    expected = cross_val_score(fastcls.KNeighborsClassifier(3), X, y, scoring=named).mean()
    assert model.fit(X, y).best_score_ == pytest.approx(expected)


@pytest.mark.parametrize("kind", [fastcls.SoftmaxClassifier, fastcls.LinearSVMClassifier])
def test_a_bag_may_lack_the_rare_class(rng, kind):
    X, y = rng.normal(size=(40, 2)), np.arange(40) == 0
    X[0] = 9
    bagged = BaggingClassifier(kind(), 20, random_state=0).fit(X, y)
    lacking = [
        m for m, rows in zip(bagged.estimators_, bagged.estimators_samples_) if 0 not in rows
    ]
    assert lacking
    assert not any(model.predict(X).any() for model in lacking)
    assert not bagged.predict(X[1:]).any()


@pytest.mark.parametrize("kind", [fastcls.KNeighborsClassifierCV, fastcls.SoftmaxClassifierCV])
def test_groups_are_routed_to_a_splitter_that_wants_them(rng, kind):
    X, y, groups = rng.normal(size=(60, 2)), np.arange(60) % 2, np.arange(60) // 5
    expected = kind([3], cv=GroupKFold(3)).fit(X, y, groups).best_score_
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(kind([3], cv=GroupKFold(3))).fit(X, y, groups=groups)
        outer = cross_val_score(kind([3]), X, y, cv=GroupKFold(2), params={"groups": groups})
    assert_allclose(pipeline[-1].best_score_, expected)
    assert np.isfinite(outer).all()


def test_a_metric_that_depends_on_the_order_of_the_labels(rng):
    codes = np.arange(90) % 3
    X, y = rng.normal(size=(90, 1)) + codes[:, None], np.array([1, 2, 10])[codes]
    kappa = make_scorer(cohen_kappa_score, weights="quadratic")
    model = fastcls.KNeighborsClassifierCV([1], scoring=kappa)
    assert model.fit(X, y.astype(str)).best_score_ == model.fit(X, y).best_score_
