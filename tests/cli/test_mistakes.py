import io
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastcls
import fastcls.cli


@pytest.fixture
def files(cli, table, photos):
    cli("fit t.csv --id key --model knn -o m --set n_neighbors=1")
    Path("cut").write_bytes(Path("m").read_bytes()[:-100])
    np.savez("foreign.npz", X=np.eye(3), y=[0, 1, 1])
    header = json.dumps({"format": "fastcls", "version": 7}).encode()
    np.savez("newer.npz", header=np.frombuffer(header, np.uint8))
    Path("short.csv").write_text("key,size\na,1\n")
    fastcls.save(fastcls.KNeighborsClassifier(1).fit(pd.DataFrame({"size": [1]}), [0]), "plain")
    Path("hole.csv").write_text("key,size,noise\na,1,2\nb,,2\n")
    Path("word.csv").write_text("key,size,noise\na,1,2\nb,1,loud\n")
    Path("one.csv").write_text("x,label\n1,a\n2,a\n")
    Path("other.csv").write_text("size,noise,label\n1,2,cat\n")
    Path("photos/dark/0.png").write_text("no picture")


@pytest.mark.parametrize(
    ("line", "causes"),
    [
        ("predict absent new.csv", ["absent"]),
        ("predict cut new.csv", ["cut", "model file"]),
        ("predict t.csv m", ["t.csv", "model file"]),
        ("predict foreign.npz new.csv", ["foreign.npz", "model file"]),
        ("predict newer.npz new.csv", ["newer.npz", "Upgrade"]),
        ("predict m short.csv", ["short.csv", "'noise'"]),
        ("predict plain hole.csv", ["hole.csv", "row 3", "'size'", "empty"]),
        ("predict m word.csv", ["word.csv", "row 3", "'noise'", "loud"]),
        ("predict m foreign.npz", ["foreign.npz", "(3,)", "(2,)"]),
        ("predict m new.csv -o nowhere/out.csv", ["Cannot write", "out.csv"]),
        ("predict m new.csv -o new.csv", ["new.csv", "overwritten"]),
        ("fit t.csv --model knn -o t.csv", ["t.csv", "overwritten"]),
        ("fit t.csv --model knn -o photos", ["Cannot write photos"]),
        ("fit t.csv --model knn -o m --target kind", ["t.csv", "'kind'"]),
        ("fit t.csv --model knn -o m --id name", ["t.csv", "'name'"]),
        ("fit one.csv --model knn -o m", ["one.csv", "two classes"]),
        ("fit t.csv --model knn -o m --set n_neighbors=41", ["t.csv", "41", "only 40"]),
        ("fit photos --model knn -o m", ["0.png"]),
        ("evaluate t.csv --plots t.csv", ["t.csv", "not a folder"]),
        ("evaluate t.csv --id key --test other.csv", ["'cat'", "training labels"]),
        ("evaluate t.csv --set solver=adam", ["solver", "'adam'"]),  # before kNN has trained
        ("evaluate t.csv --drop weight", ["t.csv", "no column 'weight'"]),
        ("evaluate t.csv --drop label --target label", ["'label' is dropped"]),
        ("evaluate foreign.npz --categorical a", ["foreign.npz", "not a table"]),
        ("evaluate t.csv --model softmax --set C=0,1", ["--set C", "above 0"]),
        ("evaluate foreign.npz --model svm --set standardize=true", ["only for a table"]),
        ("evaluate --target label", ["need DATA"]),
    ],
)
def test_one_message_and_no_file_harmed(cli, files, line, causes):
    before = {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}
    status, out, err = cli(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert [cause for cause in causes if cause not in err] == []
    assert {path: path.read_bytes() for path in Path().iterdir() if path.is_file()} == before


def test_labels_beside_an_npy_are_not_overwritten(cli):
    Path("d").mkdir()
    np.save("d/X.npy", np.eye(2))
    np.save("d/y.npy", [0, 1])
    assert cli("fit d/X.npy --target y.npy --model knn --set n_neighbors=1 -o d/y.npy")[0] == 2
    assert np.load("d/y.npy").tolist() == [0, 1]


def test_training_images_do_not_stand_in_for_an_unlabelled_test_part(cli, photos):
    shutil.copytree("photos", "set/train")
    shutil.copytree("photos/dark", "set/test")
    status, out, err = cli("evaluate photos --test set --model knn")
    assert (status, out) == (2, "")
    assert "set: test/ has no labels" in err


def test_plots_do_not_become_a_class(cli, photos):
    status, _, err = cli("evaluate photos --model knn --plots photos/p")
    assert (status, Path("photos/p").exists()) == (2, False)
    assert "within photos" in err


def test_output_is_utf8_whatever_the_locale(cli, monkeypatch):
    Path("t.csv").write_text("x,label\n1,猫\n2,é\n", "utf-8")
    cli("fit t.csv --model knn -o m --set n_neighbors=1")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", out := io.TextIOWrapper(io.BytesIO(), "cp1252"))
        assert cli("predict m t.csv")[0] == 0
    assert out.buffer.getvalue().decode().split() == ["prediction", "猫", "é"]


def test_an_svm_has_no_probabilities(cli, table):
    cli("fit t.csv --id key --model svm -o m --set reg=0.1")
    status, out, err = cli("predict m new.csv --proba")
    assert (status, out) == (2, "")
    assert "no probabilities for --proba. Use --scores" in err


@pytest.mark.parametrize(
    ("module", "arguments", "extra"),
    [
        ("matplotlib.figure", "--plots p", "plot"),
        ("pandas", "t.csv", "tables"),
        ("PIL.Image", "photos", "images"),
    ],
)
def test_a_missing_extra(cli, table, photos, monkeypatch, module, arguments, extra):
    monkeypatch.setitem(sys.modules, module, None)
    for name in [name for name in sys.modules if name.startswith("fastcls") and "plot" in name]:
        monkeypatch.delitem(sys.modules, name)
    for package, name in (fastcls, "plot"), (fastcls.cli, "_plots"):
        monkeypatch.delitem(vars(package), name, raising=False)
    status, out, err = cli(f"evaluate {arguments}")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert f'pip install ".[{extra}]"' in err
