"""Files of arrays: npz and safetensors, or a memory-mapped npy of features and one of labels."""

import math
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
from numpy import ndarray
from numpy.lib import format as npy

from fastcls.datasets._checks import check_size, library_errors, require
from fastcls.datasets._dataset import NO_LABELS, Dataset
from fastcls.datasets._parts import as_features, as_labels, read_parts
from fastcls.datasets._request import Request

_NUMPY = "a NumPy file of numbers or strings"
_SAFETENSORS = "a safetensors file"


def read_npy(path: Path, request: Request) -> Dataset:
    request.refuse_columns(path, takes_target=True)
    X = as_features(path, _mapped(path))
    if not request.needs_labels:
        return Dataset(X, NO_LABELS)
    if request.target is None:
        raise ValueError(f"{path} has no labels. Name the .npy file of labels as the target.")
    given = Path(request.target).expanduser()
    source = given if given.is_file() else path.parent / given
    if not source.is_file():
        raise FileNotFoundError(
            f"{given}: no such file. The target for {path} is a .npy of labels."
        )
    check_size(source, source.stat().st_size)
    y = as_labels(source, np.array(_mapped(source)), len(X))
    return Dataset(X, y, target=request.target)


def read_npz(path: Path, request: Request) -> Dataset:
    with library_errors(path, _NUMPY):
        archive = zipfile.ZipFile(path)
    with archive:
        _check_members(path, archive)
        names = [name.removesuffix(".npy") for name in archive.namelist()]
        return read_parts(path, names, partial(_member, path, archive), request)


def read_safetensors(path: Path, request: Request) -> Dataset:
    safetensors = require(path, "safetensors", "safetensors", "safetensors")
    check_size(path, path.stat().st_size)
    with library_errors(path, _SAFETENSORS):
        file = safetensors.safe_open(path, framework="numpy")

    def get(name: str) -> ndarray:
        kind = file.get_slice(name).get_dtype()
        if kind.startswith(("BF16", "F8_", "F6_", "F4")):
            raise ValueError(f"{path}: NumPy has no {kind}. Save {name!r} as float16 or float32.")
        with library_errors(path, _SAFETENSORS):
            return file.get_tensor(name)

    with file:
        return read_parts(path, file.keys(), get, request)


def _check_members(path: Path, archive: zipfile.ZipFile) -> None:
    """NumPy may stop short of a member's end, which is where its CRC is checked."""
    for member in archive.infolist():
        check_size(path, member.file_size)
    with library_errors(path, _NUMPY):
        if damaged := archive.testzip():
            raise zipfile.BadZipFile(f"{damaged} fails its checksum.")


def _mapped(path: Path) -> ndarray:
    with library_errors(path, _NUMPY):
        return npy.open_memmap(path, mode="r")


def _member(path: Path, archive: zipfile.ZipFile, name: str) -> ndarray:
    member = name if name in archive.namelist() else f"{name}.npy"
    with library_errors(path, _NUMPY), archive.open(member) as file:
        if npy.read_magic(file) == (1, 0):
            shape, _, dtype = npy.read_array_header_1_0(file)
        else:
            shape, _, dtype = npy.read_array_header_2_0(file)
    if dtype.hasobject:  # as a pandas column of text gives
        raise ValueError(
            f"{path}: {name!r} holds Python objects, which are unsafe to "
            "load. Save it with .astype(str) or .astype(float)."
        )
    size = math.prod(shape) * dtype.itemsize
    check_size(path, size)
    with library_errors(path, _NUMPY), archive.open(member) as file:
        if size > archive.getinfo(member).file_size:
            raise EOFError(f"{member} is shorter than its header claims.")
        return npy.read_array(file, allow_pickle=False)
