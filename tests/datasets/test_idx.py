import gzip
import struct
import tracemalloc

import numpy as np
import pytest

from fastcls.datasets import load

CODES = {"u1": 0x08, "i1": 0x09, "i2": 0x0B, "i4": 0x0C, "f4": 0x0D, "f8": 0x0E}
X, Y = np.arange(24, dtype="u1").reshape(4, 2, 3), np.array([0, 1, 2, 1], "u1")
IMAGES, LABELS = "t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte"


def header(*shape, code=0x08):
    return struct.pack(f">xxBB{len(shape)}I", code, len(shape), *shape)


def idx(array):
    kind = array.dtype.str[1:]
    return header(*array.shape, code=CODES[kind]) + array.astype(f">{kind}").tobytes()


def write(folder, images=X, pack=bytes, mark="-", end=""):
    for part, rows in [("train", slice(None)), ("t10k", slice(2))]:
        (folder / f"{part}-images{mark}idx3-ubyte{end}").write_bytes(pack(idx(images[rows])))
        (folder / f"{part}-labels{mark}idx1-ubyte{end}").write_bytes(pack(idx(Y[rows])))
    return folder


@pytest.fixture(params=[bytes, gzip.compress], ids=["plain", "gzip"])
def pack(request):
    return request.param


@pytest.mark.parametrize(("mark", "end"), [("-", ""), ("-", ".gz"), (".", "")])
@pytest.mark.parametrize("dtype", CODES)
def test_reads_every_type_under_every_name(tmp_path, dtype, pack, mark, end):
    data = load(write(tmp_path, X.astype(dtype), pack, mark, end))
    assert data.X_train.dtype == dtype
    for got, expected in zip(vars(data).values(), [X, Y, X[:2], Y[:2], None]):
        assert np.array_equal(got, expected)


def test_reads_colour_images_larger_than_one_read(tmp_path, pack):
    images = np.random.default_rng(0).integers(0, 256, (4, 300, 300, 3), dtype="u1")
    assert np.array_equal(load(write(tmp_path, images, pack)).X_train, images)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (IMAGES, b"<html>", "not an IDX file"),
        (IMAGES, idx(X[:2]) + b"\0", "holds more"),
        (IMAGES, idx(Y[:2]), "should hold images"),
        (IMAGES, idx(X[:2, :1]), "training images have"),
        (IMAGES, idx(X[:2] * np.nan), "NaN"),
        (IMAGES, header(0, 2, 3), "empty"),
        (IMAGES, header(*[2**32 - 1] * 3), "limit is 16 GiB"),
        (LABELS, idx(X[:2]), "integer labels"),
        (LABELS, idx(Y[:2] / 2), "integer labels"),
        (LABELS, idx(Y[:3]), "3 labels"),
        (LABELS, idx(np.array([0, 3], "u1")), "image 2 has label 3"),
        (LABELS, idx(np.array([-1, 0], "i1")), "image 1 has label -1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named(tmp_path, pack, name, content, cause):
    (write(tmp_path) / name).write_bytes(pack(content))
    with pytest.raises(ValueError, match=f"{name}.*{cause}"):
        load(tmp_path)


def test_a_cut_at_any_byte_is_refused(tmp_path, pack):
    path = write(tmp_path, pack=pack) / IMAGES
    whole = path.read_bytes()
    for size in range(len(whole)):
        path.write_bytes(whole[:size])
        with pytest.raises(ValueError, match=IMAGES):
            load(tmp_path)


@pytest.mark.parametrize("position", [12, -6], ids=["data", "checksum"])
def test_damaged_gzip(tmp_path, position):
    content = bytearray(gzip.compress(idx(X[:2])))
    content[position] ^= 0xFF
    (write(tmp_path) / IMAGES).write_bytes(content)
    with pytest.raises(ValueError, match=IMAGES):
        load(tmp_path)


def test_a_false_header_allocates_nothing(tmp_path, pack):
    (write(tmp_path) / IMAGES).write_bytes(pack(header(1000, 1000, 1000) + bytes(2**23)))
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=f"{IMAGES}.*claims 1,000,000,000"):
            load(tmp_path)
        assert tracemalloc.get_traced_memory()[1] < 2**21
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", [IMAGES, "train-labels-idx1-ubyte"])
def test_a_missing_file_is_named(tmp_path, name):
    (write(tmp_path) / name).unlink()
    with pytest.raises(FileNotFoundError, match=name):
        load(tmp_path)
