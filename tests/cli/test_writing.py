"""What the command writes: whole or not at all, with each label in one cell."""

import csv
import errno
import os
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import fastcls

LABELS = ["a\r=1+1", "b;=2+2", "c\t=3", 'd"e', "f,g", "h\nk", "", "\udcff"]


@pytest.fixture
def model(cli):
    np.save("X.npy", X := np.eye(len(LABELS)))
    fastcls.save(fastcls.KNeighborsClassifier(1).fit(X, np.array(LABELS, object)), "m")


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_label_is_one_cell_whatever_the_reader_splits_at(cli, model, delimiter):
    assert cli("predict m X.npy -o out.csv")[0] == 0
    with open("out.csv", newline="", encoding="utf-8") as file:
        rows = list(csv.reader(file, delimiter=delimiter))
    assert rows == [[label] for label in ["prediction", *LABELS[:-1], "\\udcff"]]


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("predict m X.npy -o out.csv", "out.csv"),
        ("fit t.csv --id key --model knn -o earlier.npz", "earlier.npz"),
        ("evaluate t.csv --id key --model knn --plots .", "knn-confusion.png"),
    ],
)
def test_a_full_disk_keeps_the_earlier_file_and_names_it(
    cli, model, table, monkeypatch, line, name
):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    Path(name).write_text("earlier")
    before = sorted(os.listdir())
    monkeypatch.setattr(os, "fsync", fail)
    status, _, errors = cli(line)
    assert (status, Path(name).read_text(), sorted(os.listdir())) == (2, "earlier", before)
    assert f"{name}: No space" in errors


def test_one_long_label_or_id_does_not_pad_the_others(cli):
    def run(length):
        rows = [f"{i},{i % 2},{'ab'[i % 2]}" for i in range(4000)]
        rows.append(f"{'i' * length},5,{'w' * length}")
        Path("t.csv").write_text("\n".join(["id,x,label", *rows]))
        assert cli("evaluate t.csv --model knn --set n_neighbors=1")[0] == 0
        assert cli("fit t.csv --model knn --set n_neighbors=1 -o m")[0] == 0
        assert cli("predict m t.csv -o out.csv")[0] == 0

    run(1)  # which loads the kernels and the libraries
    tracemalloc.start()
    run(5000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6  # one padded array takes 80 MB


@pytest.mark.parametrize("setting", ["scoring=f1", "class_weight={1:3}", "class_weight={'1':3}"])
def test_a_table_of_zeros_and_ones(cli, setting):
    Path("t.csv").write_text("\n".join(["x,label", *(f"{i % 2},{i % 2}" for i in range(40))]))
    status, printed, _ = cli(f"evaluate t.csv --model knn --set {setting}")
    assert status == 0
    assert "10/10" in printed
