"""Categories and gaps, from the file to a saved model and back."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import fastcls

NUMBERS = ["mass", "age"]


@pytest.fixture
def frame(cli, rng):
    frame = pd.DataFrame(
        {
            "row": range(120),
            "mass": rng.normal(4000, 500, 120).round(),
            "colour": rng.choice(["red", "blue", "green"], 120),
            "age": rng.normal(5, 1, 120),
            "doors": rng.choice(["2", "4", "5more"], 120),
            "name": [f"animal {i}" for i in range(120)],
        }
    )
    frame["label"] = np.where((frame.mass > 4000) ^ (frame.colour == "red"), "yes", "no")
    frame.loc[::9, "mass"] = frame.loc[::11, "colour"] = None
    frame.to_csv("t.csv", index=False)
    return frame


def predicted(cli, line):
    assert cli(f"predict {line} -o out.csv")[0] == 0
    return pd.read_csv("out.csv")


@pytest.mark.parametrize(
    ("name", "estimator"),
    [
        ("knn --set n_neighbors=5", fastcls.KNeighborsClassifier(5)),
        ("softmax --set C=1 --set tol=1e-12", fastcls.SoftmaxClassifier(C=1, tol=1e-12)),
    ],
)
def test_the_model_equals_a_scikit_learn_pipeline(cli, frame, name, estimator):
    encoder = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), NUMBERS),
        (MissingIndicator(error_on_new=False), NUMBERS),
        (OneHotEncoder(handle_unknown="ignore"), ["colour", "doors"]),
    )
    pipeline = make_pipeline(encoder, estimator).fit(frame, frame.label)
    new = frame[:30].assign(mass=frame.mass + 77)
    new.loc[1, "colour"], new.loc[2, "age"] = "purple", None
    new.to_csv("new.csv", index=False)
    assert cli(f"fit t.csv --model {name} -o m")[0] == 0
    shares = predicted(cli, "m new.csv --proba").filter(like="proba_")
    assert_allclose(shares, pipeline.predict_proba(new), atol=1e-5)


@pytest.mark.parametrize("name", ["knn", "svm --set reg=0.01", "softmax", "net"])
def test_a_loaded_model_reads_a_dataframe_as_the_command_reads_a_file(cli, frame, name):
    cli(f"fit t.csv --model {name} -o m")
    new = frame[frame.doors != "5more"].iloc[:, ::-1]  # whose doors pandas will read as numbers
    new.assign(colour=new.colour.str.upper()).to_csv("new.csv", index=False)
    expected = predicted(cli, "m new.csv").prediction
    fastcls.save(pickle.loads(pickle.dumps(fastcls.load("m"))), "again")
    model = fastcls.load("again")
    assert_array_equal(model.predict(pd.read_csv("new.csv")), expected)
    assert_array_equal(model.predict(new[["mass", "colour", "age", "doors"]].to_numpy()), expected)
    with pytest.raises(ValueError, match="no column 'age'"):
        model.predict(new.drop(columns="age"))
    with pytest.raises(ValueError, match=r"row \d, column 'age' has 'old'"):
        model.predict(new.assign(age="old"))
    assert_array_equal(model.predict(pa.Table.from_pandas(new)), expected)
    with pytest.raises(ValueError, match="no column 'mass'"):
        model.predict(new[["mass", "colour", "age", "doors"]].add_suffix("_cm"))


@pytest.mark.parametrize("name", ["knn --set n_neighbors=3", "svm --set reg=0.01", "net"])
def test_a_clone_learns_from_the_dataframe_what_the_command_did_from_the_file(cli, frame, name):
    frame.round(3).to_csv("t.csv", index=False)  # since pandas 2 misreads a 17th digit
    cli(f"fit t.csv --model {name} --categorical doors -o m")
    model, table = fastcls.load("m"), pd.read_csv("t.csv")
    again = clone(model).fit(table, table.label.to_numpy())
    fresh = fastcls.TableEncoder().fit(table, table.label)
    assert_array_equal(again.predict(table), model.predict(table))
    assert_array_equal(fresh.transform(table), model[0].transform(table))
    assert fresh.roles_ == model[0].roles_
    assert len(model[:-1].get_feature_names_out()) == model[-1].n_features_in_


@pytest.mark.parametrize("name", ["knn", "svm", "softmax", "net"])
def test_a_model_of_a_numeric_table_takes_raw_arrays(cli, table, name):
    cli(f"fit t.csv --id key --model {name} -o m")
    model, X = fastcls.load("m"), np.array([[0.05, 500], [1.05, 9e4]])
    assert model.predict(X).tolist() == ["=1+1", "$x$"]
    if hasattr(model[-1], "coef_"):
        raw = model[-1].coef_ / model[0].scale_
        bias = model[-1].intercept_ - raw @ model[0].mean_
        assert_allclose(X @ raw[0] + bias, model.decision_function(X))


def test_the_decisions_are_said(cli, frame):
    frame.assign(label=frame.label.mask(frame.row < 3)).to_csv("t.csv", index=False)
    flags = "t.csv --model knn --drop age --id name"
    report = json.loads(cli(f"evaluate {flags} --json")[1])
    roles = ["unused", "number", "category", "unused", "category", "id", "target"]
    assert report["columns"] == [{"name": n, "role": r} for n, r in zip(frame, roles)]
    assert (report["target"], report["n_train"] + report["n_test"]) == ("label", 117)
    for line in f"evaluate {flags}", f"fit {flags} -o m":
        out = cli(line)[1]
        assert "Labels: label.\nNumbers: mass.\nCategories: colour, doors.\nIds: name.\n" in out
        assert "Left out: row (counts the rows), age (dropped)." in out
        assert "Left out 3 rows of t.csv with no label" in out


def test_the_test_rows_teach_the_encoder_nothing(cli, frame):
    reports = []
    for changes in {}, {"mass": 1e9, "colour": ["purple", "red"] * 60, "age": [None, 9] * 60}:
        frame.assign(**changes).to_csv("test.csv", index=False)
        reports.append(json.loads(cli("evaluate t.csv --test test.csv --model knn --json")[1]))
    assert reports[0]["results"][0]["validation"] == reports[1]["results"][0]["validation"]
    assert [report["n_features"] for report in reports] == [10, 10]
    assert [report["n_shared_rows"] for report in reports] == [120, 0]


def test_rare_categories_past_the_hundredth_are_not_kept(cli):
    towns = [f"town{i}" for i in range(2000)] * 2 + ["zurich"] * 9
    pd.DataFrame({"town": towns, "label": np.arange(4009) % 2}).to_csv("t.csv", index=False)
    assert "fewer than 3 rows" in cli("fit t.csv --model softmax --set C=1 -o m")[1]
    names = fastcls.load("m")[0].get_feature_names_out()
    assert (len(names), names[-1]) == (100, "town = zurich")


@pytest.mark.parametrize("values", [np.arange(120) / 7 % 5, np.arange(120) % 40 * 25 + 2700])
def test_a_measurement_is_no_label_unless_named(cli, frame, values):
    frame.drop(columns="label").assign(price=values).to_csv("t.csv", index=False)
    status, _, errors = cli("evaluate t.csv")
    assert (status, errors.count("\n")) == (2, 1)
    assert "'price' would be the labels, but it looks like a measurement" in errors
    assert cli("fit t.csv --target price --model knn --set n_neighbors=1 -o m")[0] == 0


def test_files_without_a_header(cli, frame):
    frame = frame[["label", "mass", "name", "colour"]]
    frame.to_csv("t.data", index=False, header=False, encoding="utf-16")
    flags = "--no-header --encoding utf-16"
    cli(f"fit t.data {flags} --target 1 --model knn -o m")
    expected = predicted(cli, f"m t.data {flags}").prediction
    assert (expected == frame.label).mean() > 0.8
    for columns in ["mass", "name", "colour"], ["mass", "colour"]:
        frame[columns].to_csv("new.csv", index=False, header=False, na_rep="?")
        assert_array_equal(predicted(cli, "m new.csv --no-header").prediction, expected)
        assert_array_equal(fastcls.load("m").predict(pd.read_csv("new.csv", header=None)), expected)
    assert "--no-header" in cli("predict m new.csv")[2]
    table = pd.read_csv("t.data", header=None, encoding="utf-16")
    assert clone(fastcls.load("m")).fit(table, table[0])[0].roles_["2"] == "number"


def test_pixels_and_embeddings_keep_their_scale(cli, rng):
    X, y = rng.integers(0, 256, (40, 50)), np.arange(40) % 2
    pd.DataFrame(X).add_prefix("p").assign(label=y).to_csv("t.csv", index=False)
    vectors = pd.DataFrame({"v": list(X[:, :3] * [1, 10, 100]), "label": y})
    vectors.to_parquet("t.parquet")
    for name in "t.csv", "t.parquet":
        assert "share one scale" in cli(f"fit {name} --model knn --set n_neighbors=1 -o m")[1]
    assert_array_equal(fastcls.load("m").predict(vectors), y)
    assert_array_equal(predicted(cli, "m t.parquet").prediction, y)


def test_a_libsvm_file_from_start_to_end(cli):
    Path("rows").write_text("".join(f"{i % 2} {i % 2 * 2}:{i + 50}\n" for i in range(24)))
    Path("new").write_text("1 2:60\n")
    assert "100.00%" in cli("evaluate rows --model knn --plots p")[1]
    cli("fit rows --model knn -o m")
    assert cli("predict m new")[1] == "prediction\n1\n"


@pytest.mark.slow
def test_the_pictures_of_a_table_name_its_categories(cli, frame):
    assert cli("evaluate t.csv --model knn --model softmax --plots p")[0] == 0
    cli("fit t.csv --model softmax -o m")
    labels = fastcls.plot.weights(fastcls.load("m")).axes[0].get_yticklabels()
    assert {"mass is missing", "colour = red"} < {label.get_text() for label in labels}


def test_a_last_column_of_text_is_no_label(cli, frame):
    frame.drop(columns="label").to_csv("t.csv", index=False)
    assert (
        "'name' would be the labels, but it looks like ids" in cli("fit t.csv --model knn -o m")[2]
    )


def test_merged_spellings_and_blank_rows_are_said(cli):
    Path("t.csv").write_text("gene,2020,label\nAA,1,a\n,,\nAa,9,b\n")
    assert "'AA' and 'Aa' are one" in cli("fit t.csv --model knn --set n_neighbors=1 -o m")[1]
    assert "Blank rows get no prediction: 1" in cli("predict m t.csv")[2]
    assert fastcls.load("m").predict(pd.DataFrame({2020: [8], "gene": ["aa"]})).tolist() == ["b"]


def test_a_table_is_tested_on_arrays(cli, table):
    np.savez("test.npz", features=[[0.05, 5], [1.05, 5]], labels=["=1+1", "$x$"])
    assert "2/2" in cli("evaluate t.csv --id key --test test.npz --model knn")[1]


@pytest.mark.parametrize("model", ["knn", "svm --set reg=1e-4", "softmax --set C=10", "net"])
def test_common_categories_count_however_many(cli, rng, model):
    code = rng.permutation(np.arange(6000) % 600)
    table = pd.DataFrame({"sku": [f"s{i}" for i in code], "label": code % 2})
    table.to_csv("t.csv", index=False)
    assert cli(f"fit t.csv --model {model} -o m")[0] == 0
    assert fastcls.load("m")[0].transform(table).nnz == 6000
    assert (predicted(cli, "m t.csv").prediction == table.label).mean() > 0.95


def test_many_categories_are_searched_by_posting_lists(cli, debug_log):
    codes = np.arange(1800) % 600
    pd.DataFrame({"sku": codes, "label": codes % 2}).to_csv("t.csv", index=False)
    cli("fit t.csv --categorical sku --model knn --set n_neighbors=1 -o m")
    assert_array_equal(fastcls.load("m").predict(pd.read_csv("t.csv")[["sku"]]), codes % 2)
    assert any("posting lists" in line for line in debug_log())


def test_a_metric_of_bits_gets_a_tables_flags_as_they_are(cli, rng):
    X = rng.random((80, 8)) < 0.3
    pd.DataFrame(1 * X).add_prefix("f").assign(label=X[:, :3].any(1)).to_csv("t.csv", index=False)
    assert cli("fit t.csv --model knn --set metric=jaccard -o m")[0] == 0
    assert_array_equal(fastcls.load("m")[0].transform(pd.read_csv("t.csv").iloc[:, :8]), X)


def test_flags_among_per_cents_are_scaled_but_the_corners_of_images_are_not(cli, rng):
    X = rng.integers(0, 101, (400, 50))
    for share, note in (0.5, "are standardised"), (0.005, "share one scale"):
        X[:, :3] = rng.random((400, 3)) < share
        pd.DataFrame(X).add_prefix("f").assign(label=X[:, 9] > 50).to_csv("t.csv", index=False)
        assert note in cli("fit t.csv --model knn --set n_neighbors=1 -o m")[1]


@pytest.mark.parametrize("form", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize("classes", [(0, 1), (False, True), (-1.0, 1.0), ("no", "yes"), ("+", "-")])
def test_a_loaded_model_scores_its_own_table(cli, form, classes):
    table = pd.DataFrame({"x": np.arange(20) / 7, "label": np.repeat(classes, 10)})
    getattr(table, f"to_{form.replace('xlsx', 'excel')}")(f"t.{form}", index=False)
    cli(f"fit t.{form} --model knn --set n_neighbors=1 -o m")
    assert fastcls.load("m").score(table, table.label) == 1
    assert predicted(cli, f"m t.{form}").prediction.tolist() == table.label.tolist()


@pytest.mark.parametrize(
    ("trained", "tested"),
    [("0.5 1.0", "0,5 1"), ("<=50K >50K", "<=50K. >50K."), ("true false", "1 0"), ("07 b", "7 B")],
)
def test_test_labels_match_however_they_are_spelled(cli, trained, tested):
    for name, labels in ("t.csv", trained), ("test.csv", tested):
        rows = [f"{place}.5;{label}" for place, label in enumerate(labels.split())]
        Path(name).write_text("\n".join(["x;label", *rows]))
    assert "2/2" in cli("evaluate t.csv --test test.csv --model knn --set n_neighbors=1")[1]


@pytest.mark.parametrize("labels", [" no| yes", "no|Yes|yes|No", "01|02", "0.5|1.5"])
def test_a_loaded_model_scores_labels_as_pandas_reads_them(cli, labels):
    rows = [f"{place / 2},{label}" for place, label in enumerate(labels.split("|"))]
    Path("t.csv").write_text("\n".join(["x,label", *rows]))
    cli("fit t.csv --model knn --set n_neighbors=1 -o m")
    table = pd.read_csv("t.csv")
    assert fastcls.load("m").score(table, table.label) == 1
    assert fastcls.load("m").score(table[:2], table.label[1::-1]) == 0
