"""CIFAR-100, and the Python pickles of both data sets."""

import os
import pickle
import struct
from functools import partial

import numpy as np
import pytest

from fastcls.datasets import load

PLANES = np.random.default_rng(0).integers(0, 256, (3, 3072), dtype=np.uint8)
IMAGES = np.stack([PLANES[:, at : at + 1024].reshape(3, 32, 32) for at in (0, 1024, 2048)], -1)
NAMES = tuple(f"class_{i}" for i in range(100))


def python_2(value):
    """The opcodes of cPickle's protocol 2, whose strings are bytes."""

    def ops(value):
        match value:
            case str():
                return ops(value.encode())
            case bytes():
                return b"T" + struct.pack("<i", len(value)) + value
            case int():
                return b"J" + struct.pack("<i", value)
            case list():
                return b"](" + b"".join(map(ops, value)) + b"e"
            case dict():
                return b"}(" + b"".join(ops(k) + ops(v) for k, v in value.items()) + b"u"
        empty = b"cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b\x87R"
        shape = b"".join(map(ops, value.shape)) + b"\x86"
        dtype = b"cnumpy\ndtype\nU\x02u1K\x00K\x01\x87R(K\x03U\x01|NNN" + ops(-1) * 2 + b"K\x00tb"
        return empty + b"(K\x01" + shape + dtype + b"\x89" + ops(value.tobytes()) + b"tb"

    return b"\x80\x02" + ops(value) + b"."


def write_100(folder, dumps=python_2):
    for name, rows in [("train", slice(2)), ("test", slice(2, 3))]:
        labels = {"fine_labels": [99, 0, 42][rows], "coarse_labels": [19, 1, 2][rows]}
        (folder / name).write_bytes(dumps({"data": PLANES[rows], **labels}))
    meta = {"fine_label_names": list(NAMES), "coarse_label_names": list(NAMES[:20])}
    (folder / "meta").write_bytes(dumps(meta))
    return folder


def assert_100(data):
    assert (data.X_train.dtype, data.class_names) == ("u1", NAMES)
    assert np.array_equal(data.X_train, IMAGES[:2])
    assert np.array_equal(data.X_test, IMAGES[2:])
    assert (data.y_train.tolist(), data.y_test.tolist()) == ([99, 0], [42])


def test_cifar_100_binary_gives_the_fine_labels(tmp_path):
    records = np.hstack([np.array([[19, 99], [1, 0], [2, 42]], "u1"), PLANES])
    records[:2].tofile(tmp_path / "train.bin")
    records[2:].tofile(tmp_path / "test.bin")
    (tmp_path / "fine_label_names.txt").write_text("\n".join(NAMES))
    assert_100(load(tmp_path))


@pytest.mark.parametrize("protocol", [None, 2, 3, 4, 5])
def test_cifar_100_pickles_from_python_2_and_3(tmp_path, protocol):
    dumps = partial(pickle.dumps, protocol=protocol) if protocol else python_2
    assert_100(load(write_100(tmp_path, dumps)))


def test_cifar_10_pickles(tmp_path):
    for i, name in enumerate([*(f"data_batch_{i}" for i in range(1, 6)), "test_batch"]):
        batch = {"batch_label": name, "data": PLANES, "labels": [i, 9, 0], "filenames": ["a"] * 3}
        (tmp_path / name).write_bytes(python_2(batch))
    (tmp_path / "batches.meta").write_bytes(python_2({"label_names": list(NAMES[:10])}))
    data = load(tmp_path)
    assert np.array_equal(data.X_train, np.concatenate([IMAGES] * 5))
    assert np.array_equal(data.X_test, IMAGES)
    assert (data.y_train[::3].tolist(), data.y_test.tolist()) == ([0, 1, 2, 3, 4], [5, 9, 0])
    assert data.class_names == NAMES[:10]


def test_fortran_order_and_an_array_of_labels(tmp_path):
    batch = {"data": np.asfortranarray(PLANES[:2]), "fine_labels": np.array([99, 0], ">i2")}
    for protocol in (4, 5):
        (write_100(tmp_path) / "train").write_bytes(pickle.dumps(batch, protocol))
        assert_100(load(tmp_path))


def test_a_pickle_that_names_a_function_is_refused_and_not_run(tmp_path):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    (write_100(tmp_path) / "train").write_bytes(pickle.dumps({"data": Maker()}))
    with pytest.raises(ValueError, match=r"train.*mkdir, and only arrays are admitted"):
        load(tmp_path)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (pickle.dumps({"data": np.load}), "numpy.*load, and only arrays"),
        (pickle.dumps({"data": PLANES.astype(object)}), "not of integers"),
        (pickle.dumps([1, 2]), "not a CIFAR pickle"),
        (python_2({"data": PLANES})[:-100], "damaged"),
        (b"", "damaged"),
        (python_2({"data": PLANES[:, :9], "labels": [1, 2, 3]}), "lacks uint8 data"),
        (python_2({"data": PLANES, "labels": [1, 2]}), "label for each of 3 images"),
        (python_2({"data": PLANES, "labels": [1, 2, 100]}), "image 3 has label 100"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_pickle_is_named(tmp_path, content, cause):
    (write_100(tmp_path) / "train").write_bytes(content)
    with pytest.raises(ValueError, match=f"train.*{cause}"):
        load(tmp_path)
