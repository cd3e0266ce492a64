"""Which rows train, validate and test, and what is decided about them for the user."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastcls.cli._splits import stratified


@pytest.fixture
def knn(cli):
    return lambda arguments: json.loads(cli(f"evaluate --json --model knn {arguments}")[1])


def test_each_class_gives_its_share_and_a_lone_row_trains():
    y = np.repeat([0, 1, 2], [40, 8, 1])
    train, held = stratified.hold_out(y, 0.25)
    assert np.bincount(y[held]).tolist() == [10, 2]
    assert sorted([*train, *held]) == list(range(49))
    folds = stratified.folds(y, 4)
    assert [np.bincount(y[held]).tolist() for _, held in folds] == [[10, 2]] * 4
    assert sorted(np.concatenate([held for _, held in folds])) == list(range(48))


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 15)), min_size=2, max_size=60))
def test_no_split_parts_a_group(rows):
    y, groups = np.array(rows).T
    try:
        splits = [stratified.hold_out(y, 0.25, groups), *stratified.folds(y, 5, groups)]
    except ValueError:
        assert len(set(groups)) <= len(set(y))
        return
    for train, held in splits:
        assert sorted([*train, *held]) == list(range(len(y)))
        assert min(len(train), len(held)) > 0
        assert set(groups[train]).isdisjoint(groups[held])


def test_unscaled_columns_are_standardised_aloud(knn, table):
    scaled, raw = knn("t.csv --id key"), knn("t.csv --id key --set standardize=false")
    assert (scaled["n_train"], scaled["n_test"], scaled["n_features"]) == (30, 10, 2)
    assert scaled["results"][0]["accuracy"] == 1 > raw["results"][0]["accuracy"]
    assert ["are standardised" in str(report["notes"]) for report in (scaled, raw)] == [True, False]


def test_a_test_table_in_another_order_with_a_new_label(cli, table):
    Path("test.csv").write_text("label,noise,size\n$x$,5,1.05\n=1+1,5,0.05\nnew,5,0.05\n")
    _, out, err = cli("evaluate t.csv --id key --test test.csv --model knn --json")
    (result,) = json.loads(out)["results"]
    counts = {"class": "=1+1", "n_test": 1, "n_predicted": 2, "n_right": 1}
    assert (result["n_right"], result["per_class"][1]) == (2, counts)
    assert result["interval"] == pytest.approx([0.0942993, 0.9915962])
    assert "warning: Test rows whose label, such as 'new'" in err


def test_the_test_rows_choose_nothing(knn, rng):
    np.savez("train.npz", X=rng.random((30, 2)), kind=np.arange(30) % 2)
    results = []
    for label in 0, 1:
        np.savez("test.npz", X=np.eye(2), kind=[label, label])
        results += knn("train.npz --target kind --test test.npz")["results"]
    assert results[0]["validation"] == results[1]["validation"]
    assert results[0]["accuracy"] + results[1]["accuracy"] == 1


def test_numbered_classes_are_in_numerical_order(knn):
    Path("n.csv").write_text("x,label\n" + "1,10\n5,2\n" * 4)
    assert [row["class"] for row in knn("n.csv")["results"][0]["per_class"]] == ["2", "10"]
