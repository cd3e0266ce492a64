import os

import numpy as np
import pytest

from fastcls.datasets import load

NAMES = tuple("abcdefghij")
RECORDS = np.random.default_rng(0).integers(0, 256, (6, 4, 3073), dtype=np.uint8)
RECORDS[..., 0] %= 10


@pytest.fixture
def folder(tmp_path):
    for name, batch in zip([*(f"data_batch_{i}" for i in range(1, 6)), "test_batch"], RECORDS):
        batch.tofile(tmp_path / f"{name}.bin")
    (tmp_path / "batches.meta.txt").write_text("\n".join(NAMES) + "\n\n")
    return tmp_path


def test_planes_become_channels(folder):
    data = load(folder)
    for X, y, batches in [
        (data.X_train, data.y_train, RECORDS[:5]),
        (data.X_test, data.y_test, RECORDS[5:]),
    ]:
        records = batches.reshape(-1, 3073)
        assert (X.shape, X.dtype, X.flags.c_contiguous) == ((len(records), 32, 32, 3), "u1", True)
        assert np.array_equal(X[..., 1].reshape(-1, 1024), records[:, 1025:2049])
        assert np.array_equal(y, records[:, 0])
    assert data.class_names == NAMES


def test_class_names_are_optional_and_may_come_from_windows(folder):
    (folder / "batches.meta.txt").write_bytes(" \r\n".join(NAMES).encode("utf-8-sig"))
    assert load(folder).class_names == NAMES
    (folder / "batches.meta.txt").unlink()
    assert load(folder).class_names is None


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("data_batch_2.bin", b"", "truncated"),
        ("test_batch.bin", bytes(3072), "truncated"),
        ("data_batch_5.bin", bytes(3073) + b"\x0a" + bytes(3072), "image 2 has label 10"),
        ("batches.meta.txt", b"cat\ndog\n", "10 classes"),
        ("batches.meta.txt", b"\xff\xfe", "UTF-8"),
    ],
    ids=["empty", "cut", "label", "few names", "not text"],
)
def test_a_bad_file_is_named(folder, name, content, cause):
    (folder / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"{name}.*{cause}"):
        load(folder)


@pytest.mark.parametrize("name", ["data_batch_1.bin", "data_batch_5.bin", "test_batch.bin"])
def test_a_missing_file_is_named(folder, name):
    os.remove(folder / name)
    with pytest.raises(FileNotFoundError, match=name):
        load(folder)


def test_size_limit(folder, monkeypatch):
    monkeypatch.setattr("fastcls.datasets._checks.MAX_BYTES", 3073)
    with pytest.raises(ValueError, match=r"data_batch_1.*limit"):
        load(folder)


def test_wrong_arguments(folder):
    with pytest.raises(ValueError, match="no target column 'label'"):
        load(folder, target="label")
    with pytest.raises(ValueError, match=r"test_batch.*Give the folder"):
        load(folder / "test_batch.bin")
    with pytest.raises(FileNotFoundError, match="nowhere"):
        load(folder / "nowhere")
