"""NumPy's files: an npz of features and labels, or a memory-mapped npy of each."""

import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError

import numpy as np
from numpy import ndarray
from numpy.lib import format as npy

from fastcls.datasets._checks import check_size
from fastcls.datasets._dataset import NO_LABELS, Dataset
from fastcls.datasets._request import Request

_DAMAGE = (
    ValueError,
    OSError,  # a damaged offset makes a seek fail
    EOFError,
    RuntimeError,
    SyntaxError,
    TokenError,
    zipfile.BadZipFile,
    zlib.error,
)


def read_npy(path: Path, request: Request) -> Dataset:
    _refuse_id(path, request)
    X = _features(path, _mapped(path))
    if not request.needs_labels:
        return Dataset(X, NO_LABELS)
    if request.target is None:
        raise ValueError(f"{path} has no labels. Name the .npy file of labels as the target.")
    given = Path(request.target).expanduser()
    for source in filter(Path.is_file, [given, path.parent / given]):
        check_size(source, source.stat().st_size)
        return Dataset(X, _labels(source, np.array(_mapped(source)), len(X)))
    raise FileNotFoundError(f"{given}: no such file. The target for {path} is a .npy of labels.")


def read_npz(path: Path, request: Request) -> Dataset:
    _refuse_id(path, request)
    with _reading(path):
        archive = zipfile.ZipFile(path)
    with archive:
        _check_members(path, archive)
        members = {name.lower().removesuffix(".npy"): name for name in archive.namelist()}
        if len(members) < len(archive.namelist()):
            raise ValueError(f"{path} has arrays whose names differ only in case. Rename one.")

        def array(key: str) -> tuple[str, ndarray]:
            if key not in members:
                raise ValueError(
                    f"{path} has no array {key!r}; it has {', '.join(members) or 'none'}. "
                    "Save X and y, or x_train, y_train, x_test and y_test."
                )
            return f"{path}, array {key!r}", _member(path, archive, members[key])

        def part(x: str, y: str) -> tuple[ndarray, ndarray]:
            X = _features(*array(x))
            return X, _labels(*array(y), len(X)) if request.needs_labels else NO_LABELS

        if len(members) == 1 and not request.needs_labels:
            return Dataset(_features(*array(*members)), NO_LABELS)
        if "x_train" not in members:
            end = "_test" if "x" not in members and "x_test" in members else ""
            return Dataset(*part(f"x{end}", (request.target or f"y{end}").lower()))
        if request.target is not None and request.needs_labels:
            raise ValueError(f"{path} has its labels in y_train, so it takes no target.")
        X, y = part("x_train", "y_train")
        if not members.keys() & {"x_test", "y_test"}:
            return Dataset(X, y)
        X_test, y_test = part("x_test", "y_test")
    if X_test.shape[1:] != X.shape[1:]:
        raise ValueError(f"{path}: x_test has shape {X_test.shape}, but x_train has {X.shape}.")
    if y is not None and y_test is not None and (y.dtype.kind == "U") != (y_test.dtype.kind == "U"):
        raise ValueError(f"{path}: one of y_train and y_test is text, and the other is numbers.")
    return Dataset(X, y, X_test, y_test)


def _check_members(path: Path, archive: zipfile.ZipFile) -> None:
    """NumPy may stop short of a member's end, which is where its CRC is checked."""
    for member in archive.infolist():
        check_size(path, member.file_size)
    with _reading(path):
        if damaged := archive.testzip():
            raise zipfile.BadZipFile(f"{damaged} fails its checksum.")


def _refuse_id(path: Path, request: Request) -> None:
    if request.id is not None and request.needs_labels:
        raise ValueError(f"{path} is not a table, so it has no id column {request.id!r}.")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise
    except _DAMAGE as error:
        raise ValueError(
            f"{path} is damaged, or not a NumPy file of numbers or strings: {error}"
        ) from None


def _mapped(path: Path) -> ndarray:
    with _reading(path):
        return npy.open_memmap(path, mode="r")


def _member(path: Path, archive: zipfile.ZipFile, name: str) -> ndarray:
    with _reading(path), archive.open(name) as file:
        old = npy.read_magic(file) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)
    if dtype.hasobject:  # as a pandas column of text gives
        raise ValueError(
            f"{path}: {name.removesuffix('.npy')!r} holds Python objects, which are unsafe to "
            "load. Save it with .astype(str) or .astype(float)."
        )
    size = math.prod(shape) * dtype.itemsize
    check_size(path, size)
    with _reading(path), archive.open(name) as file:
        if size > archive.getinfo(name).file_size:
            raise EOFError(f"{name} is shorter than its header claims.")
        return npy.read_array(file, allow_pickle=False)


def _features(source: Path | str, X: ndarray) -> ndarray:
    if X.ndim < 2 or not X.size or X.dtype.kind not in "buif":
        raise ValueError(f"{source} should hold rows of numbers, not {X.dtype} of shape {X.shape}.")
    _check_finite(source, X)
    return X


def _labels(source: Path | str, y: ndarray, n_rows: int) -> ndarray:
    if y.shape not in [(n_rows,), (n_rows, 1)] or y.dtype.kind not in "buifSU":
        raise ValueError(
            f"{source} should hold {n_rows:,} labels, one a row, not {y.dtype} of shape {y.shape}."
        )
    _check_finite(source, y)
    try:
        return np.char.decode(y.ravel(), "utf-8") if y.dtype.kind == "S" else y.ravel()
    except UnicodeDecodeError:
        raise ValueError(f"{source} has labels that are not UTF-8 text.") from None


def _check_finite(source: Path | str, array: ndarray) -> None:
    step = max(1, 2**20 // array[:1].size)  # in blocks: a mapped file may be larger than memory
    for start in range(0, len(array) if array.dtype.kind == "f" else 0, step):
        finite = np.isfinite(array[start : start + step])
        if not finite.all():
            row, column = divmod(int(finite.argmin()), array[:1].size)
            raise ValueError(
                f"{source}: row {start + row + 1}, column {column + 1} is NaN or infinite."
            )
