"""Columns of text, from the file to the saved model."""

import io
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer

import fastcls
from fastcls._schema.terms import terms_of

N = 120


def phrases(words, length, separator=" "):
    rng = np.random.default_rng(0)
    return [separator.join(rng.choice(words, length)) for _ in range(N)]


WORDS = ["pay", "card", "my", "late", "why", "is", "the", "bill", "wrong", "help", "now", "fee"]
NAMES = ["Ada", "Owen", "Maria", "Lopez", "Chen", "Patel", "Ivan", "Berg", "Kim", "Noor", "Diaz"]
HAN = list("我们的账单为什么错了请帮助退款银行卡")
THAI = ["บัตร", "เงิน", "ทำไม", "ผิด", "ช่วย", "ฉัน", "จ่าย", "ค่า"]
ROLES = {
    "sentences": ("c", phrases(WORDS, 8), "text"),
    "short messages": ("c", phrases(WORDS, 3), "text"),
    "two words, called a review": ("review", phrases(WORDS, 2), "text"),
    "headlines": ("c", [each.title() for each in phrases(WORDS, 7)], "text"),
    "subjects of mail": ("subject", phrases(WORDS, 5), "text"),
    "short subjects": ("Subject", [t.capitalize() for t in phrases(WORDS, 3)], "text"),
    "subjects who are people": ("subject", phrases(NAMES, 3), "unused"),
    "customers in lower case": ("customer", [t.lower() for t in phrases(NAMES, 4)], "unused"),
    "mostly empty": ("c", [t * (i % 5 == 0) for i, t in enumerate(phrases(WORDS, 6))], "text"),
    "Chinese": ("c", phrases(HAN, 9, ""), "text"),
    "Thai": ("c", phrases(THAI, 8, ""), "text"),
    "people": ("c", phrases(NAMES, 3), "unused"),
    "passengers": ("c", [t.replace(" ", ", Mr. ", 1) for t in phrases(NAMES, 3)], "unused"),
    "people in lower case": ("full_name", [t.lower() for t in phrases(NAMES, 4)], "unused"),
    "Chinese names": ("c", phrases(HAN, 3, ""), "unused"),
    "streets": ("c", [f"{i} {t} Road, Leeds" for i, t in enumerate(phrases(NAMES, 2))], "unused"),
    "links": ("c", [f"https://example.com/{t}" for t in phrases(WORDS, 6, "/")], "unused"),
    "ids of words": ("ticket_id", phrases(WORDS, 4), "unused"),
    "a survey's answers": (
        "c",
        phrases(["I do not agree at all", "I agree in part"], 1),
        "category",
    ),
}


@pytest.mark.parametrize("kind", ROLES)
def test_prose_is_told_from_names(kind, rng):
    name, cells, role = ROLES[kind]
    table = pd.DataFrame({name: cells, "x": rng.normal(size=N)})
    assert fastcls.TableEncoder().fit(table).roles_[name] == role
    assert fastcls.TableEncoder(text=[name]).fit(table).roles_[name] == "text"


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("Win $5, NOW!", ["win", "$", "5", ",", "now", "!"]),
        ("Cafe\u0301 ＯＫ 👍", ["café", "ok", "👍"]),
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
        ("ok退款了。", ["ok", "。", "退", "款", "了", "退款", "款了"]),
        ("ผิด", ["ผ", "ิ", "ด", "ผิ", "ิด", "ผิด"]),
        (" \x08\n", []),
    ],
)
def test_terms(text, terms):
    assert terms_of(text) == terms


def test_the_features_are_scikit_learns_and_stay_sparse(messages):
    train, new = messages[:150], messages[150:].assign(message=lambda t: t.message + " unheard")
    encoder = fastcls.TableEncoder().fit(train, train.label)
    theirs = TfidfVectorizer(sublinear_tf=True).fit(train.message)
    names = [f"message: {word}" for word in theirs.get_feature_names_out()]
    assert encoder.get_feature_names_out().tolist() == ["hour", *names]
    for each in encoder, pickle.loads(pickle.dumps(encoder)):
        X = each.transform(new)
        assert sparse.issparse(X)
        assert_allclose(X[:, 1:].toarray(), theirs.transform(new.message).toarray(), atol=1e-15)


def test_an_empty_text_is_not_everybodys_neighbour():
    texts = [*phrases(WORDS, 8), "", None, "NULL"]
    X = fastcls.TableEncoder().fit_transform(pd.DataFrame({"text": texts}))
    assert_allclose(X.multiply(X).sum(axis=1), 1)
    assert X[:, [-1]].toarray().ravel().tolist() == [0] * N + [1] * 3


@pytest.mark.parametrize("model", ["knn", "svm", "softmax", "net"])
def test_a_saved_model_gives_one_answer(cli, report, messages, model):
    messages[:150].to_csv("train.csv", index=False)
    new = messages[150:].assign(message=["", "12", *messages.message[152:]])
    new.to_csv("new.csv", index=False)
    (before,) = report(f"evaluate train.csv --test new.csv --model {model}")["results"]
    assert all(each["n_predicted"] for each in before["per_class"])
    assert before["accuracy"] > 0.85 or model == "knn"  # which weighs the five idle words too
    cli(f"fit train.csv --model {model} -o m")
    (after,) = report("score m new.csv")["results"]
    for key in {"n_right", "per_class", "roc_auc", "average_precision", "log_loss"} & before.keys():
        assert after[key] == before[key]
    predicted = pd.read_csv(io.StringIO(cli("predict m new.csv")[1])).prediction
    assert sum(predicted == new.label.to_numpy()) == before["n_right"]
    loaded = fastcls.load("m")
    assert_array_equal(loaded.predict(pd.read_csv("new.csv")), predicted)
    assert clone(loaded[0]).fit(messages).roles_["message"] == "text"
    assert all(array.dtype != object for array in np.load("m").values())


def test_the_vocabulary_is_that_of_the_training_rows(report, cli):
    rows = [f"the only word{i} of this row,{i % 2}" for i in range(40)]
    Path("t.csv").write_text("\n".join(["text,label", *rows]))
    found = report("evaluate t.csv --model knn --folds 4")
    assert found["columns"][0] == {"name": "text", "role": "text"}
    assert found["n_features"] == 5 + found["n_train"] == 35


def test_text_is_never_taken_for_the_labels(report, messages):
    messages[["label", "message"]].set_axis(["kind", "b"], axis=1).to_csv("t.csv", index=False)
    assert report("evaluate t.csv --text b --model knn")["target"] == "kind"


def test_copies_of_a_text_stay_together_however_many(report, cli, rng):
    table = pd.DataFrame({"text": phrases(WORDS, 8), "label": rng.integers(2, size=N)})
    pd.concat([table] * 4 + [table.assign(text=table.text.str.upper())]).to_csv(
        "t.csv", index=False
    )
    found = report("evaluate t.csv --model knn --set n_neighbors=1")
    assert found["n_shared_rows"] == 0
    assert found["results"][0]["accuracy"] < 0.75


def test_the_rows_of_one_text_stay_together_whatever_else_differs(report, cli, rng):
    table = pd.DataFrame({"text": phrases(WORDS, 8), "label": rng.integers(2, size=N)})
    pd.concat([table] * 4).assign(x=rng.normal(0, 1e-3, 4 * N)).to_csv("t.csv", index=False)
    found = report("evaluate t.csv --model knn --set n_neighbors=1 --set standardize=false")
    assert found["results"][0]["accuracy"] < 0.75


@pytest.mark.parametrize("stock", ["", "thank you"])
def test_empty_and_stock_texts_are_tested_like_any_others(report, cli, stock):
    table = pd.DataFrame({"text": phrases(WORDS, 8) + [stock] * 80, "label": [0, 1] * 100})
    table.to_csv("t.csv", index=False)
    (result,) = report("evaluate t.csv --model knn --folds 4")["results"]
    assert [fold["n_test"] for fold in result["folds"]] == [50] * 4


def test_a_column_of_names_alone_and_new_rows_without_text(cli, messages):
    pd.DataFrame({"who": phrases(NAMES, 3), "label": [0, 1] * 60}).to_csv("t.csv", index=False)
    assert "'who' is left out (names or ids). Keep a column with" in cli("evaluate t.csv")[2]
    cli("fit m.csv --model svm --set reg=0.01 -o m")
    messages.assign(message="").to_csv("new.csv", index=False)
    assert "column 'message' is empty in every row" in cli("predict m new.csv")[2]


def test_much_text_gets_a_progress_bar_and_no_net(cli, messages, monkeypatch):
    monkeypatch.setattr("fastcls._schema.vocabulary._TEXTS_PER_STEP", 60)
    monkeypatch.setattr("fastcls.cli._for_text._MOST_NET_CELLS", 1000)
    _, out, err = cli("evaluate m.csv")
    assert "Learning message [" in err
    assert ("\nnet " in out, "is left to --model net" in out) == (False, True)
