"""Parquet's vectors, categories, indexes and class labels, and its folders."""

import json
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

from fastcls.datasets import load

TABLE = pd.DataFrame({"x": np.arange(24) / 4, "site": ["a b", "c"] * 12, "kind": [0, 0, 1] * 8})


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def roles(data):
    return {column.name: column.role for column in data.columns}


def test_a_column_of_vectors(rng):
    X = rng.normal(size=(600, 3)).astype(np.float32)
    columns = {"kind": np.arange(600) % 2, "image": [{"bytes": b"x"}] * 600, "v": list(X)}
    pq.write_table(pa.table(columns), "t.parquet", row_group_size=100)
    data = load("t.parquet")
    assert_array_equal(data.X_train, X, strict=True)
    assert [column[:2] for column in data.columns] == [
        ("kind", "target"),
        ("image", "unused"),
        ("v", "number"),
    ]
    for row, vector, found in (500, X[0, :2], "2 numbers"), (0, None, "no vector"):
        columns["v"][row] = vector
        pq.write_table(pa.table(columns), "t.parquet")
        with pytest.raises(ValueError, match=f"row {row + 1}, column 'v' has {found}"):
            load("t.parquet")


def test_a_small_parquet_file_that_decodes_to_much_is_refused(monkeypatch):
    pq.write_table(pa.table({"a": np.zeros(10**6), "label": np.zeros(10**6)}), "t.parquet")
    monkeypatch.setattr("fastcls.datasets._checks.MAX_BYTES", 10**7)
    with pytest.raises(ValueError, match="would decode to 16,000,000 bytes"):
        load("t.parquet")


def test_tensors_and_decimals():
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(8.0).reshape(2, 2, 2))
    prices = [Decimal("1.250"), Decimal("980.000")]
    pq.write_table(pa.table({"t": tensors, "price": prices, "label": [0, 1]}), "t.parquet")
    assert load("t.parquet").X_train.tolist() == [[0, 1, 2, 3, 1.25], [4, 5, 6, 7, 980]]


def test_an_index_is_no_feature_and_categories_stay_such():
    frame = TABLE.assign(zip=pd.Categorical([2139, 10001] * 12), ok=True)
    frame[["ok", "site", "zip", "kind"]].set_index(["site", "ok"]).to_parquet("t.parquet")
    found = roles(load("t.parquet"))
    assert found == {"zip": "category", "kind": "target", "site": "id", "ok": "unused"}
    pq.write_table(pa.table({**TABLE, "__index_level_0__": [5, 9] * 12}), "t.parquet")
    assert load("t.parquet").feature_names == ["x", "site"]


def test_class_labels_have_names_and_minus_one_is_none():
    features = {"mood": {"names": ["neg", "pos"], "_type": "ClassLabel"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(pa.table({"mood": [1, -1, 0], "x": [0.5, 1, 2]}, metadata=metadata), "t.pq")
    with pytest.warns(UserWarning, match="Left out 1 row"):
        data = load("t.pq")
    assert (data.y_train.tolist(), data.class_names) == ([1, 0], ("neg", "pos"))


def test_a_folder_of_parts_is_read_in_the_order_of_their_numbers():
    Path("d").mkdir()
    Path("d/_SUCCESS").touch()
    for number in range(12):
        TABLE[2 * number : 2 * number + 2].to_parquet(f"d/part.{number}.parquet")
    TABLE[:0].to_parquet("d/a.parquet")
    data = load("d")
    assert data.X_train["x"].tolist() == TABLE.x.tolist()
    TABLE.drop(columns="site").to_parquet("d/other.parquet")
    with pytest.raises(ValueError, match="has the column 'site'"):
        load("d")


def test_the_folders_names_hold_a_column():
    TABLE.to_parquet("d.parquet", partition_cols=["site"])
    with pytest.raises(ValueError, match=r"keeps 'site' in its folders' names.*--target"):
        load("d.parquet")
    X = load("d.parquet", target="kind").X_train.sort_values("x")
    assert X.to_dict("list") == TABLE[["x", "site"]].to_dict("list")


def test_files_named_for_a_test_part_are_one():
    Path("d").mkdir()
    for name, rows in ("train-0", TABLE[:9]), ("train-1", TABLE[9:20]), ("test-0", TABLE[20:]):
        rows.to_parquet(f"d/{name}.parquet")
    data = load("d")
    assert (len(data.y_train), data.X_test["x"].tolist()) == (20, TABLE.x[20:].tolist())
    TABLE.to_parquet("d/extra.parquet")
    with pytest.raises(ValueError, match="not parts of one table"):
        load("d")
