"""Picks the reader for a path."""

import os
import warnings
from collections.abc import Callable
from pathlib import Path

from fastcls.datasets import _arrays, _cifar, _idx, _images, _libsvm
from fastcls.datasets._dataset import Dataset
from fastcls.datasets._request import Request
from fastcls.datasets._tables import labels, parquet, text, workbook

_READERS = {
    ".npz": _arrays.read_npz,
    ".npy": _arrays.read_npy,
    ".safetensors": _arrays.read_safetensors,
    **dict.fromkeys(parquet.SUFFIXES, parquet.read),
    **dict.fromkeys(workbook.SUFFIXES, workbook.read),
    **dict.fromkeys(_libsvm.SUFFIXES, _libsvm.read),
}
_FORMS = (
    f"delimited text ({', '.join(text.SUFFIXES)}), Excel (.xlsx), Parquet, LIBSVM, .npz, .npy, "
    ".safetensors, and folders of images, CIFAR batches or IDX files"
)


def load(
    path: str | os.PathLike[str],
    *,
    target: str | None = None,
    header: bool = True,
    encoding: str = "utf-8",
) -> Dataset:
    """Read a data set as it was published or saved.

    Parameters
    ----------
    path : str or path
        Delimited text such as CSV; an Excel, Parquet, LIBSVM, npz, npy or safetensors file; or a
        folder of images, CIFAR batches or IDX files.
    target : str, optional
        A table's column of labels: by default the one called label, class, target or y, or else
        the last. Also the array of labels in an npz, or the npy file of labels for an npy.
    header : bool, default True
        Whether a text table or a sheet names its columns. If not, they are "1", "2" and so on.
    encoding : str, default "utf-8"
        Of a text table.

    Returns
    -------
    Dataset
        Rows without a label are left out, with a warning.

    Raises
    ------
    OSError, ValueError
        If a file is missing, damaged, ambiguous or past a limit of size. The message names it.

    Examples
    --------
    >>> from pathlib import Path
    >>> from fastcls import datasets
    >>> _ = Path("pets.csv").write_text("kg;legs;label\\n4,5;4;cat\\n0,1;2;finch\\n")
    >>> data = datasets.load("pets.csv")
    >>> data.feature_names, data.X_train.tolist(), data.y_train.tolist()
    (['kg', 'legs'], [[4.5, 4.0], [0.1, 2.0]], ['cat', 'finch'])
    """
    data = read(path, Request(target=target, header=header, encoding=encoding))
    if data.n_unlabelled:
        warnings.warn(describe_unlabelled(path, data), stacklevel=2)
    return data


def describe_unlabelled(path: str | os.PathLike[str], data: Dataset) -> str:
    rows = "1 row" if data.n_unlabelled == 1 else f"{data.n_unlabelled:,} rows"
    return f"Left out {rows} of {path} with no label in {data.target!r}."


def read(path: str | os.PathLike[str], request: Request) -> Dataset:
    path = Path(path).expanduser()
    if not path.exists():
        raise FileNotFoundError(f"{path}: no such file or folder.")
    data = _reader_for(path)(path, request)
    if data.columns and request.needs_labels:
        labels.warn_of_twins(path, data)
    return data


def is_table(path: Path) -> bool:
    return path.is_file() and _reader_for(path) in (text.read, workbook.read, parquet.read)


def _reader_for(path: Path) -> Callable[[Path, Request], Dataset]:
    suffix = path.suffix.lower()
    if path.is_dir() or suffix in _images.SUFFIXES:
        return _read_images
    if not path.is_file():  # a pipe cannot be read again after the sample
        raise ValueError(f"{path} is not a regular file. Save the data to one.")
    if suffix in _READERS:
        return _READERS[suffix]
    if _libsvm.is_libsvm(path):
        return _libsvm.read
    if suffix in text.SUFFIXES:
        return text.read
    raise ValueError(
        f"{path} is not a known data set. fastcls reads {_FORMS}. "
        "Give the folder that holds CIFAR or IDX files, unpack an archive, and save another kind "
        "of workbook as .xlsx."
    )


def _read_images(path: Path, request: Request) -> Dataset:
    request.refuse_columns(path)
    names = os.listdir(path) if path.is_dir() else []
    for reader in (_cifar, _idx):
        if any(reader.FILE_NAME.fullmatch(name) and (path / name).is_file() for name in names):
            return reader.read(path)
    return _images.read(path, request)
