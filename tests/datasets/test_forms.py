"""Workbooks, Parquet, LIBSVM and safetensors, and the names of a file's parts."""

import sys

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from safetensors.numpy import save_file

from fastcls.datasets import load
from fastcls.datasets._read import read
from fastcls.datasets._request import Request

TABLE = pd.DataFrame(
    {
        "size": [1.234, None, 0.1, 7],
        "colour": ['red,\t"dark"\nish', "blue", None, "blue"],
        "ok": [True, False, True, True],
        "label": [1, 0, 1, 10],
    }
)


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("t.xlsx", lambda name: TABLE.to_excel(name, index=False)),
        ("t.xlsx", lambda name: TABLE.to_excel(name, startrow=3)),
        ("t.xlsx", lambda name: TABLE.to_excel(name, index=False, startrow=2, startcol=2)),
        ("t.parquet", TABLE.to_parquet),
        ("t.parquet", TABLE.set_axis([7, 3, 9, 1]).to_parquet),
        ("t.parquet", TABLE.convert_dtypes().astype({"colour": "category"}).to_parquet),
    ],
)
def test_each_form_of_a_table_equals_its_csv(name, write):
    TABLE.to_csv("t.csv", index=False)
    write(name)
    data = load(name)
    assert_frame_equal(data.X_train, load("t.csv").X_train, check_exact=True)
    assert data.y_train.tolist() == ["1", "0", "1", "10"]


def test_a_workbook_may_have_notes_but_one_table():
    book = openpyxl.Workbook()
    book.active.append(["Please cite us"])
    for title in "first", "second":
        sheet = book.create_sheet(title)
        for row in ["Title"], [], ["a", "label"], [1, title], ["#DIV/0!", "b"], [3, "b"]:
            sheet.append(row)
    book.save("t.xlsx")
    with pytest.raises(ValueError, match=r"2 sheets with data: 'first', 'second'\. Hide"):
        load("t.xlsx")
    book["first"].sheet_state = "hidden"
    book.save("t.xlsx")
    with pytest.raises(ValueError, match="row 5, column 'a' has '#DIV/0!'"):
        load("t.xlsx")
    book["second"]["A5"] = 2
    book.save("t.xlsx")
    data = load("t.xlsx")
    assert data.y_train.tolist() == ["second", "b", "b"]
    assert "Read the sheet 'second'" in data.notes[0]


def test_limits_of_a_workbook(monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD100000"] = 1
    book.save("t.xlsx")
    with pytest.raises(ValueError, match="spans over 67,108,864 cells"):
        load("t.xlsx")
    monkeypatch.setattr("fastcls.datasets._tables.workbook.MOST_XML_BYTES", 1000)
    with pytest.raises(ValueError, match="would decode to"):
        load("t.xlsx")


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


def test_parquets_index_is_no_label_and_its_categories_stay_such():
    frame = TABLE.assign(zip=pd.Categorical(["02139", "10001"] * 2)).rename(
        columns={"label": "kind"}
    )
    frame[["ok", "colour", "zip", "kind"]].set_index(["colour", "ok"]).to_parquet("t.parquet")
    roles = {column.name: column.role for column in load("t.parquet").columns}
    assert roles == {"zip": "category", "kind": "target", "colour": "id", "ok": "unused"}


def test_half_of_a_part_is_unused():
    np.savez("d.npz", x_train=np.eye(2), y_train=[0, 1], x_val=np.eye(2), test_labels=[0])
    assert load("d.npz").notes == ("Unused arrays: x_val, test_labels.",)


def test_a_small_parquet_file_that_decodes_to_much_is_refused(monkeypatch):
    pq.write_table(pa.table({"a": np.zeros(10**6), "label": np.zeros(10**6)}), "t.parquet")
    monkeypatch.setattr("fastcls.datasets._checks.MAX_BYTES", 10**7)
    with pytest.raises(ValueError, match="would decode to 16,000,000 bytes"):
        load("t.parquet")


@pytest.mark.parametrize("name", ["heart", "a.t", "a.txt", "a.libsvm"])
def test_libsvm_under_any_name(tmp_path, name):
    (tmp_path / name).write_text("# rows\n-1\n+1 1:0.5 3:2 \n-1 2:1e1\n")
    data = load(name)
    assert data.X_train.toarray().tolist() == [[0, 0, 0], [0.5, 0, 2], [0, 10, 0]]
    assert data.y_train.tolist() == [-1, 1, -1]


def test_new_libsvm_rows_are_numbered_and_cut_as_the_training_rows(tmp_path):
    (tmp_path / "new").write_text("1 1:5 9:7\n")
    for first_index, row in (0, [0, 5, 0]), (1, [5, 0, 0]):
        data = read("new", Request(row_shape=(3,), first_index=first_index))
        assert data.X_train.toarray().tolist() == [row]
        assert "are ignored" in data.notes[0]


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("# Column indices are zero-based\n1 1:5\n", [0, 5, 0]),
        ("# One-based\r\n1 1:5\r\n", [5, 0, 0]),
        ("1 0:4 1:5\n", [4, 5, 0]),
        ("1 1:5 3:6\n", [5, 0, 6]),
    ],
)
def test_libsvm_rows_that_show_their_numbering_to_a_model_that_has_none(tmp_path, text, row):
    (tmp_path / "new").write_bytes(text.encode())
    assert read("new", Request(row_shape=(3,))).X_train.toarray().tolist() == [row]


def test_libsvm_rows_whose_numbering_is_in_doubt_are_refused(tmp_path):
    (tmp_path / "new").write_text("1 1:5 2:6\n")
    with pytest.raises(ValueError, match='Start it with the line "# zero-based" or'):
        read("new", Request(row_shape=(3,)))
    with pytest.raises(ValueError, match="Start it with the line"):
        read("new", Request(row_shape=(2,), first_index=0))
    (tmp_path / "new").write_text("# zero-based\n1 1:5 2:6\n")
    assert load("new").X_train.toarray().tolist() == [[0, 5, 6]]
    with pytest.raises(ValueError, match="training rows were read from 1"):
        read("new", Request(row_shape=(3,), first_index=1))


@pytest.mark.parametrize(
    ("text", "cause"),
    [("1 1:2\n1 2:x\n", "not a LIBSVM file"), ("1 2000000000:1\n", "limit"), ("1 1:1e999", "NaN")],
)
def test_a_bad_libsvm_file_is_named(tmp_path, text, cause):
    (tmp_path / "rows").write_text(text)
    with pytest.raises(ValueError, match=f"rows.*{cause}"):
        load("rows")


@pytest.mark.parametrize("name", ["d.npz", "d.safetensors"])
def test_features_and_labels_and_a_validation_part(name):
    def saved(**arrays):
        np.savez(name, **arrays) if name == "d.npz" else save_file(arrays, name)
        return load(name)

    X, y = np.eye(3, dtype=np.float16), np.arange(3)
    data = saved(features=X, labels=y, paths=y)
    assert_array_equal(data.X_train, X, strict=True)
    assert (data.target, data.notes) == ("labels", ("Unused arrays: paths.",))
    data = saved(x_train=X, y_train=y, x_val=X[:1], y_val=y[:1])
    assert data.y_test.tolist() == [0]
    assert "validation part, x_val, is the test part" in data.notes[0]
    parts = {"train": 3, "val": 1, "test": 2}
    arrays = {f"{part}_images": X[:n] for part, n in parts.items()}
    data = saved(**arrays, **{f"{part}_labels": y[:n] for part, n in parts.items()})
    assert (len(data.y_test), data.notes) == (2, ("Unused arrays: val_images, val_labels.",))


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [
        ("t.xlsx", "openpyxl", "excel"),
        ("t.parquet", "pyarrow.parquet", "parquet"),
        ("t.safetensors", "safetensors", "safetensors"),
    ],
)
def test_damage_and_a_missing_extra_are_named(tmp_path, monkeypatch, name, module, extra):
    (tmp_path / name).write_text("a,b\n1,2\n")
    with pytest.raises(ValueError, match=f"{name} is damaged, or not a"):
        load(name)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=rf'pip install "\.\[{extra}\]"'):
        load(name)


def test_a_refusal_lists_the_forms(tmp_path):
    (tmp_path / "t.ods").write_bytes(b"PK")
    with pytest.raises(ValueError, match=r"\.csv.*Excel.*Parquet, LIBSVM.*safetensors.*images"):
        load("t.ods")
