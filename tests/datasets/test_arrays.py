import io
import tracemalloc
import zipfile

import numpy as np
import pytest

from fastcls.datasets import load
from fastcls.datasets._read import read
from fastcls.datasets._request import Request

X, Y = np.arange(24, dtype="u1").reshape(4, 2, 3), np.array([3, 1, 2, 1])
PARTS = {"x_train": X, "y_train": Y, "x_test": X[:2], "y_test": Y[:2]}


@pytest.fixture
def npz(tmp_path):
    def npz(save=np.savez, **arrays):
        save(tmp_path / "d.npz", **arrays)
        return tmp_path / "d.npz"

    return npz


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("case", [str.lower, str.capitalize])
def test_npz_with_a_test_part(npz, save, case):
    arrays = PARTS | {"y_train": Y[:, None]}
    data = load(npz(save, **{case(name): array for name, array in arrays.items()}))
    assert data.X_train.dtype == "u1"
    for got, expected in zip(vars(data).values(), [*PARTS.values(), None]):
        assert np.array_equal(got, expected)


@pytest.mark.parametrize("dtype", ["U", "S"])
def test_npz_with_text_labels(npz, dtype):
    data = load(npz(X=X, y=np.array(["a", "007", "NA", "a"], dtype)))
    assert np.array_equal(data.X_train, X)
    assert (data.y_train.tolist(), data.X_test) == (["a", "007", "NA", "a"], None)


def test_npz_labels_by_target(npz):
    assert np.array_equal(load(npz(X=X, y=Y, Fine=-Y), target="Fine").y_train, -Y)


def test_npz_to_predict_needs_no_labels(npz):
    predict = Request(needs_labels=False)
    assert np.array_equal(read(npz(anything=X), predict).X_train, X)
    assert np.array_equal(read(npz(x_train=X, x_test=X[:2]), predict).X_test, X[:2])
    assert np.array_equal(read(npz(x_test=X, y_test=Y), predict).X_train, X)


@pytest.mark.parametrize("part", ["train", "test"])
def test_npz_of_one_part(npz, part):
    data = load(npz(**{f"X_{part}": X, f"y_{part}": Y}))
    assert np.array_equal(data.X_train, X)
    assert (data.y_train.tolist(), data.X_test) == (Y.tolist(), None)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"data": X, "y": Y}, "no array 'x'; it has data, y"),
        ({"X": X}, "no array 'y'"),
        ({"X": X, "x": X, "y": Y}, "differ only in case"),
        ({"X": Y, "y": Y}, "rows of numbers"),
        ({"X": X[:0], "y": Y[:0]}, "rows of numbers"),
        ({"X": X, "y": Y[:3]}, "4 labels"),
        ({"X": X, "y": np.eye(4)}, "4 labels"),
        ({"X": X, "y": Y.astype(object)}, r"'y' holds Python objects.*astype\(str\)"),
        ({"X": np.where(X == 8, np.nan, X), "y": Y}, "row 2, column 3 is NaN"),
        ({"X": X, "y": [1, 2, np.nan, 1]}, "'y': row 3"),
        (PARTS | {"x_test": X[:2, :1]}, "x_test has shape"),
        (PARTS | {"y_test": ["a", "b"]}, "is text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_npz_is_named(npz, arrays, cause):
    with pytest.raises(ValueError, match=rf"d\.npz.*{cause}"):
        load(npz(**arrays))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_damaged_npz_is_refused_or_read_right(npz, save):
    path = npz(save, X=X, y=Y)
    whole, messages = path.read_bytes(), []
    for at in range(0, len(whole), 2):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :])
        try:
            data = load(path)
        except ValueError as error:
            messages.append(str(error))
        else:
            assert (data.X_train.tolist(), data.y_train.tolist()) == (X.tolist(), Y.tolist())
    assert len(messages) > len(whole) // 4
    assert all("d.npz" in message for message in messages)


@pytest.mark.parametrize(("rows", "cause"), [(2**40, "limit is 16 GiB"), (2**20, "shorter than")])
def test_a_false_header_allocates_nothing(tmp_path, rows, cause):
    header = io.BytesIO()
    fields = {"descr": "|u1", "fortran_order": False, "shape": (rows, 1000)}
    np.lib.format.write_array_header_1_0(header, fields)
    with zipfile.ZipFile(tmp_path / "d.npz", "w") as archive:
        archive.writestr("X.npy", header.getvalue())
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=rf"d\.npz.*{cause}"):
            load(tmp_path / "d.npz")
        assert tracemalloc.get_traced_memory()[1] < 2**21
    finally:
        tracemalloc.stop()


@pytest.fixture
def npy(tmp_path):
    np.save(tmp_path / "X.npy", X.astype("f2"))
    np.save(tmp_path / "labels.npy", Y[:, None])
    return tmp_path / "X.npy"


def test_npy_is_mapped_with_labels_beside_it_or_by_path(npy):
    for target in ["labels.npy", str(npy.with_name("labels.npy"))]:
        data = load(npy, target=target)
        assert isinstance(data.X_train, np.memmap)
        assert (data.X_train.dtype, data.X_train.flags.writeable) == ("f2", False)
        assert (data.X_train.tolist(), data.y_train.tolist()) == (X.tolist(), Y.tolist())
    assert read(npy, Request(needs_labels=False)).y_train is None


def test_npy_needs_its_labels(npy):
    with pytest.raises(ValueError, match=r"X\.npy has no labels"):
        load(npy)
    with pytest.raises(FileNotFoundError, match=r"y\.npy: no such file"):
        load(npy, target="y.npy")
    with pytest.raises(ValueError, match=r"X\.npy should hold 4 labels"):
        load(npy, target="X.npy")


def test_a_cut_npy_is_refused(npy):
    whole = npy.read_bytes()
    for size in [0, 5, 9, 50, len(whole) - 1]:
        npy.write_bytes(whole[:size])
        with pytest.raises(ValueError, match=r"X\.npy is damaged"):
            load(npy, target="labels.npy")


@pytest.mark.parametrize("name", ["X", "unused"])
def test_every_member_is_checked_to_its_end(tmp_path, name):
    path = tmp_path / "data.npz"
    np.savez(path, **{"X": np.eye(99), "y": np.arange(99) % 2, name: np.ones((99, 98))})
    whole = bytearray(path.read_bytes())
    whole[whole.rindex(b"NUMPY", 0, whole.index(b"(99, 98)")) + 7] ^= 16  # the header's length
    path.write_bytes(whole)
    with pytest.raises(ValueError, match=rf"data\.npz is damaged.*{name}\.npy"):
        load(path)
