import csv
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import fastcls


@pytest.mark.parametrize("model", ["knn", "svm", "softmax", "net"])
def test_columns_match_by_name_and_formulas_stay_text(cli, table, model):
    fixed = "" if model == "knn" else "--set reg=0.001"
    assert cli(f"fit t.csv --id key --model {model} -o m {fixed}")[0] == 0
    assert cli("predict m new.csv")[:2] == (0, "key,prediction\n'=2+2,'=1+1\n007,$x$\n")


def test_probabilities_go_to_a_file(cli, table):
    cli("fit t.csv --id key --model knn -o m --set n_neighbors=3")
    assert cli("predict m new.csv --proba -o out.csv")[:2] == (0, "")
    assert Path("out.csv").read_text().splitlines() == [
        "key,prediction,proba_$x$,proba_=1+1",
        "'=2+2,'=1+1,0.0,1.0",
        "007,$x$,1.0,0.0",
    ]


def test_new_rows_need_no_ids(cli, table):
    cli("fit t.csv --id key --model knn -o m --set n_neighbors=3")
    Path("bare.csv").write_text("size,noise\n1.05,7\n")
    assert cli("predict m bare.csv")[:2] == (0, "prediction\n$x$\n")


def test_a_model_saved_from_python_and_negative_labels(cli):
    X = pd.DataFrame({"a": [0.0, 9.0], "b": [9.0, 0.0]})
    fastcls.save(fastcls.KNeighborsClassifier(1).fit(X, [-1, 1]), "m")
    Path("new.csv").write_text("b,a\n8,1\n")
    assert cli("predict m new.csv")[:2] == (0, "prediction\n-1\n")


def test_new_images_are_resized_and_named(cli, photos):
    cli("fit photos --model knn -o m")
    Path("new").mkdir()
    Image.new("L", (20, 9), 190).save("new/a.png")
    Image.new("RGB", (3, 3)).save("new/b.JPG")
    assert cli("predict m new")[:2] == (0, "path,prediction\na.png,light\nb.JPG,dark\n")


def test_fit_leaves_out_the_test_part_and_predict_takes_it(cli):
    np.savez("d.npz", x_train=[[0.0], [9.0]], y_train=[3, 4], x_test=[[8.0]], y_test=[3])
    cli("fit d.npz --model knn -o m --set n_neighbors=1")
    assert cli("predict m d.npz")[:2] == (0, "prediction\n4\n")


@pytest.mark.slow
@pytest.mark.parametrize("model", ["knn", "softmax --set reg=0.1,0.01", "net --set hidden_size=4"])
def test_a_mapped_file_is_not_copied(cli, rng, model, monkeypatch):
    monkeypatch.setattr("fastcls.cli._training._MOST_VALIDATION_ROWS", 20)
    y = np.arange(40_000) % 2
    X = rng.random((len(y), 250))
    X += y[:, None]
    np.save("X.npy", X)
    np.save("y.npy", y)
    np.save("new.npy", X[:20] if model == "knn" else X)
    settings = "--set n_jobs=1" + " --set max_iter=2" * (model != "knn")
    lines = f"fit X.npy --target y.npy --model {model} {settings} -o m", "predict m new.npy -o p"
    cli(lines[0])  # loading the kernels takes memory too
    for line in lines:
        tracemalloc.start()
        status, peak = cli(line)[0], tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        own_rows = X.nbytes * (model == "knn" and line.startswith("predict"))  # the model's
        assert status == 0
        assert peak - own_rows < X.nbytes / 2
    with open("p") as file:
        predicted = [int(row["prediction"]) for row in csv.DictReader(file)]
    assert predicted == y[: 20 if model == "knn" else None].tolist()


def test_a_saved_search_is_no_classifier(cli):
    fastcls.save(fastcls.NearestNeighbors().fit(np.eye(3)), "m")
    np.save("X.npy", np.eye(3))
    status, _, errors = cli("predict m X.npy")
    assert status == 2
    assert "m is not a classifier" in errors
