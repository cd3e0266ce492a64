"""One table in each form; ARFF, LIBSVM and safetensors; and the names of a file's parts."""

import gzip
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from safetensors.numpy import save_file

from fastcls._schema.schema import Schema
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
        ("t.xlsx", lambda name: TABLE.to_excel(name, startrow=1, startcol=1)),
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
    assert data.y_train.tolist() == [1, 0, 1, 10]


ARFF = r"""% A comment, with 'quotes'
@RELATION pets
@attribute 'body mass' REAL
@attribute legs {2, 4}
@attribute born date "yyyy-MM-dd"
@attribute coat{'it\'s red, dark', "grün"}
@attribute class {cat, finch}

@data
4.5, 4, 2020-01-01, 'it\'s red, dark', cat
% another
?,2,2021-01-01,"grün",'finch' % and one's remark
"""


def test_arff():
    Path("t.arff").write_text(ARFF, "utf-8")
    data = load("t.arff")
    assert data.X_train.fillna({"body mass": -1}).to_dict("list") == {
        "body mass": [4.5, -1],
        "legs": ["4", "2"],
        "coat": ["it's red, dark", "grün"],
    }
    assert data.y_train.tolist() == ["cat", "finch"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("?,2,", "tall,2,", "row 12, column 'body mass' has 'tall'"),
        ("?,2,", "{0 1},", "row 12 is sparse"),
        ("?,2,", "2,", "row 12 has 4 cells"),
        ("REAL", "relational", "line 3 is no ARFF attribute"),
    ],
)
def test_a_bad_arff_file_is_named(old, new, cause):
    Path("t.arff").write_text(ARFF.replace(old, new), "utf-8")
    with pytest.raises(ValueError, match=f"t.arff: {cause}"):
        load("t.arff")


def test_arff_parted_by_blanks_with_a_class_named_null():
    head = "@attribute x numeric\n@attribute class {null, 'an alt'}\n@data\n"
    Path("t.arff").write_text(head + "1.5\tnull\n2  'an alt'\n")
    assert load("t.arff").y_train.tolist() == ["null", "an alt"]


def test_gzipped_libsvm():
    Path("rows.gz").write_bytes(gzip.compress(b"1 1:2\n0 2:3\n"))
    assert load("rows.gz").X_train.toarray().tolist() == [[2, 0], [0, 3]]


def test_half_of_a_part_is_unused():
    np.savez("d.npz", x_train=np.eye(2), y_train=[0, 1], x_val=np.eye(2), test_labels=[0])
    assert load("d.npz").notes == ("Unused arrays: x_val, test_labels.",)


@pytest.mark.parametrize("name", ["heart", "a.t", "a.txt", "a.libsvm"])
def test_libsvm_under_any_name(tmp_path, name):
    (tmp_path / name).write_text("# rows\n-1\n+1 1:0.5 3:2 \n-1 2:1e1\n")
    data = load(name)
    assert data.X_train.toarray().tolist() == [[0, 0, 0], [0.5, 0, 2], [0, 10, 0]]
    assert data.y_train.tolist() == [-1, 1, -1]


def test_new_libsvm_rows_are_numbered_and_cut_as_the_training_rows(tmp_path):
    (tmp_path / "new").write_text("1 1:5 9:7\n")
    for first_index, row in (0, [0, 5, 0]), (1, [5, 0, 0]):
        data = read("new", Request(row_shape=(3,), schema=Schema(first_index=first_index)))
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
        read("new", Request(row_shape=(2,), schema=Schema(first_index=0)))
    (tmp_path / "new").write_text("# zero-based\n1 1:5 2:6\n")
    assert load("new").X_train.toarray().tolist() == [[0, 5, 6]]
    with pytest.raises(ValueError, match="training rows were read from 1"):
        read("new", Request(row_shape=(3,), schema=Schema(first_index=1)))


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
