"""The measures of two classes, and what `score` and `predict` make of a saved model."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics

import fastcls


@pytest.fixture
def new(cli, rng):
    """In train.csv and new.csv a tenth are fraud, which is the first class. Returns the latter."""
    is_fraud = np.arange(900) % 10 == 0
    table = pd.DataFrame(rng.normal(size=(900, 3)) + is_fraud[:, None], columns=list("abc"))
    table["label"] = np.where(is_fraud, "fraud", "ok")
    table[:600].to_csv("train.csv", index=False)
    table[600:].to_csv("new.csv", index=False)
    return pd.read_csv("new.csv")


def predictions(cli, flags):
    return pd.read_csv(io.StringIO(cli(f"predict m new.csv {flags}")[1]))


@pytest.mark.parametrize("model", ["knn", "svm", "softmax", "net"])
@pytest.mark.parametrize(("flag", "positive"), [("", "fraud"), ("--positive OK", "ok")])
def test_each_measure_equals_scikit_learns(cli, report, new, model, flag, positive):
    cli(f"fit train.csv --model {model} {flag} -o m")
    loaded = fastcls.load("m")
    is_positive, is_flagged = new.label == positive, loaded.predict(new) == positive
    expected = {
        "precision": metrics.precision_score(is_positive, is_flagged),
        "recall": metrics.recall_score(is_positive, is_flagged),
    }
    if model == "svm":
        scores = loaded.decision_function(new) * (1 if positive == "ok" else -1)
    else:
        scores = loaded.predict_proba(new)[:, int(positive == "ok")]
        expected["log_loss"] = metrics.log_loss(new.label, loaded.predict_proba(new))
    expected["roc_auc"] = metrics.roc_auc_score(is_positive, scores)
    expected["average_precision"] = metrics.average_precision_score(is_positive, scores)
    for line in f"evaluate train.csv --test new.csv --model {model} {flag}", "score m new.csv":
        found = report(line)
        (result,) = found["results"]
        assert (found["positive"], found["n_train"], result["model"]) == (positive, 600, model)
        assert {key: result[key] for key in expected} == pytest.approx(expected, rel=1e-12)
        assert ("log_loss" in result) == (model != "svm")
        assert found["baseline_average_precision"] == pytest.approx(is_positive.mean())


def test_log_loss_of_many_classes(cli, report, rng):
    X, y = rng.normal(size=(90, 4)), np.arange(90) % 3
    np.savez("d.npz", X=X, y=y)
    model = fastcls.KNeighborsClassifier(2).fit(X + 0.5, y)  # some probabilities are 0
    fastcls.save(model, "m")
    found = report("score m d.npz")
    assert found["results"][0]["log_loss"] == pytest.approx(
        metrics.log_loss(y, model.predict_proba(X))
    )
    assert (found["positive"], found["n_train"]) == (None, None)
    assert "roc_auc" not in found["results"][0]


@pytest.mark.parametrize("flags", ["", "--folds 3"])
def test_the_measures_that_matter_lead_within_a_terminal(cli, new, flags):
    settings = "--set class_weight=balanced --set metric=manhattan --set weights=distance"
    _, *tables = cli(f"evaluate train.csv --model knn {settings} {flags}")[1].split("\n\n")
    assert tables[0].split()[:5] == ["model", "avg", "precision", "ROC", "AUC"]
    assert max(len(line) for table in tables for line in table.splitlines()) <= 80


def test_the_choice_of_reg_serves_the_rare_class(report, new):
    """The larger reg never predicts it, and is the more accurate."""
    flags = "--model softmax --set reg=100,0.001"
    assert report(f"evaluate train.csv {flags}")["results"][0]["recall"] > 0


def test_an_undefined_measure_is_no_zero(cli, report, new):
    cli("fit train.csv --model softmax --set reg=100 -o m")
    assert report("score m new.csv")["results"][0]["precision"] is None
    new[new.label == "ok"].to_csv("ok.csv", index=False)
    (result,) = report("score m ok.csv")["results"]
    assert [result[key] for key in ("roc_auc", "average_precision", "recall")] == [None] * 3
    _, out, err = cli("score m ok.csv")
    assert "softmax   undefined      undefined  undefined  undefined" in out
    assert "None of 270 test rows is of the class 'fraud'" in err


def test_a_label_that_the_model_never_saw(cli, report, new):
    cli("fit train.csv --model softmax --set C=1 -o m")
    new.assign(label=["odd", *new.label[1:].str.upper()]).to_csv("odd.csv", index=False)
    (result,) = report("score m odd.csv")["results"]
    assert result["n_right"] == sum(fastcls.load("m").predict(new)[1:] == new.label[1:])
    assert result["log_loss"] is None
    assert "such as 'odd', is not a training label count as wrong: 1" in cli("score m odd.csv")[2]


def test_a_threshold_moves_the_positive_class(cli, new):
    cli("fit train.csv --model knn --set n_neighbors=10 -o m")
    found = predictions(cli, "--proba --threshold 0.2")
    assert (found.proba_fraud == 0.2).any()
    assert_array_equal(found.prediction == "fraud", found.proba_fraud >= 0.2)
    other = predictions(cli, "--threshold 0.9 --positive ok")
    assert_array_equal(other.prediction == "ok", found.proba_ok >= 0.9)


def test_scores(cli, new):
    cli("fit train.csv --model svm --set reg=0.01 -o m")
    found = predictions(cli, "--scores")
    assert_allclose(found.score_ok, fastcls.load("m").decision_function(new), 1e-12)
    assert_array_equal(found.score_fraud, -found.score_ok)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("evaluate train.csv --positive spam", "--positive spam: the classes are 'fraud' and 'ok'"),
        ("evaluate --positive 3", "--positive needs two classes, but there are 10"),
        ("predict svm new.csv --threshold 0.3", "SVM, which has no probabilities for --threshold"),
        ("predict knn new.csv --threshold 30", "a probability from 0 to 1, got '30'"),
        ("predict knn new.csv --threshold 0.3", "does not tell which class is positive"),
        ("predict three new.csv --threshold 0.3", "needs two classes, but three has 3"),
        ("predict knn new.csv --scores", "no linear model"),
        ("score svm bare.csv", "has no column 'label'"),
        ("score three new.csv", "are none of the training labels"),
    ],
)
def test_a_mistake_is_named(cli, new, line, cause):
    cli("fit train.csv --model svm --set reg=0.01 -o svm")
    X = new[["a", "b", "c"]]
    fastcls.save(fastcls.KNeighborsClassifier().fit(X, new.label), "knn")
    fastcls.save(fastcls.KNeighborsClassifier().fit(X, np.arange(300) % 3), "three")
    Path("bare.csv").write_text(X.to_csv(index=False))
    status, _, err = cli(line)
    assert status == 2
    assert cause in err
