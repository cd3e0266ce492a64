"""IDX, the format of MNIST: bytes 0, 0, type and ndim, big-endian sizes, then the array."""

import gzip
import math
import re
import zlib
from io import BufferedIOBase
from pathlib import Path

import numpy as np
from numpy import ndarray

from fastcls.datasets._checks import as_codes, check_size
from fastcls.datasets._dataset import Dataset

FILE_NAME = re.compile(r"(train|t10k)-(images[-.]idx3|labels[-.]idx1)-ubyte(\.gz)?")
_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_CHUNK = 2**20  # bytes that are read at once


def read(folder: Path) -> Dataset:
    X_train, y_train = _part(folder, "train")
    X_test, y_test = _part(folder, "t10k")
    if X_test.shape[1:] != X_train.shape[1:]:
        raise ValueError(
            f"{_find(folder, 't10k-images', 3)} has images of shape {X_test.shape[1:]}, "
            f"but the training images have {X_train.shape[1:]}."
        )
    # The format does not state its classes, so the training labels define their range.
    n_classes = max(int(y_train.max()), 0) + 1
    y_train = as_codes(_find(folder, "train-labels", 1), y_train, n_classes)
    y_test = as_codes(_find(folder, "t10k-labels", 1), y_test, n_classes)
    return Dataset(X_train, y_train, X_test, y_test)


def _part(folder: Path, part: str) -> tuple[ndarray, ndarray]:
    X_path = _find(folder, f"{part}-images", 3)
    y_path = _find(folder, f"{part}-labels", 1)
    X = _array(X_path)
    y = _array(y_path)
    if X.ndim < 2:
        raise ValueError(f"{X_path} should hold images, but its shape, {X.shape}, suits labels.")
    if X.dtype.kind == "f" and not np.isfinite(X).all():
        raise ValueError(f"{X_path} contains NaN or infinity.")
    if y.ndim != 1 or y.dtype.kind == "f":
        raise ValueError(f"{y_path} should list integer labels, not {y.dtype} of shape {y.shape}.")
    if len(X) != len(y):
        raise ValueError(f"{X_path} has {len(X):,} images, but {y_path} has {len(y):,} labels.")
    return X, y


def _find(folder: Path, stem: str, ndim: int) -> Path:
    # MNIST's archives unpack to names with a dot before "idx".
    paths = [folder / f"{stem}{mark}idx{ndim}-ubyte{end}" for end in ("", ".gz") for mark in "-."]
    for path in paths:
        if path.is_file():
            return path
    raise FileNotFoundError(f"{paths[0]} is missing, with or without .gz.")


def _array(path: Path) -> ndarray:
    with path.open("rb") as file:
        if not file.peek(2).startswith(b"\x1f\x8b"):  # browsers may unpack a .gz and keep its name
            return _decode(path, file)
        try:
            return _decode(path, gzip.GzipFile(fileobj=file))
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"{path} is truncated or damaged: {error}.") from None


def _decode(path: Path, file: BufferedIOBase) -> ndarray:
    dtype, shape = _header(path, file)
    start = file.tell()
    size = math.prod(shape) * dtype.itemsize
    check_size(path, size)
    # Seeking measures a gzip stream without keeping it, so a false header allocates nothing.
    end = file.seek(start + size + 1) if isinstance(file, gzip.GzipFile) else path.stat().st_size
    if end != start + size:
        held = f"{end - start:,}" if end < start + size else "more"
        raise ValueError(
            f"{path} is truncated or damaged: its header claims {size:,} bytes of data, "
            f"but it holds {held}."
        )
    file.seek(start)
    data = np.empty(size, np.uint8)
    for at in range(0, size, _CHUNK):  # gzip makes a copy of all that one call reads
        file.readinto(data[at : at + _CHUNK].data)
    return data.view(dtype).reshape(shape).astype(dtype.newbyteorder("="), copy=False)


def _header(path: Path, file: BufferedIOBase) -> tuple[np.dtype, tuple[int, ...]]:
    magic = file.read(4)
    if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in _TYPES or not 1 <= magic[3] <= 4:
        raise ValueError(f"{path} is not an IDX file of images or labels.")
    sizes = file.read(4 * magic[3])
    if len(sizes) < 4 * magic[3]:
        raise ValueError(f"{path} is truncated: it ends within its header.")
    shape = tuple(np.frombuffer(sizes, ">u4").tolist())
    if 0 in shape:
        raise ValueError(f"{path} is empty: its shape is {shape}.")
    return np.dtype(_TYPES[magic[2]]), shape
