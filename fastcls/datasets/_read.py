"""Picks the reader for a path."""

import os
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

from fastcls._schema.features import Reading
from fastcls.datasets import _arrays, _cifar, _idx, _images, _libsvm, _streams
from fastcls.datasets._dataset import Dataset
from fastcls.datasets._request import Request
from fastcls.datasets._tables import arff, delimited, parquet, parquet_files, workbook

_READERS = {
    ".npz": _arrays.read_npz,
    ".npy": _arrays.read_npy,
    ".safetensors": _arrays.read_safetensors,
    **dict.fromkeys(parquet_files.SUFFIXES, parquet.read),
    **dict.fromkeys(workbook.SUFFIXES, workbook.read),
}
_TEXT_READERS = {".arff": arff.read, **dict.fromkeys(_libsvm.SUFFIXES, _libsvm.read)}
_FORMS = (
    f"delimited text ({', '.join(delimited.SUFFIXES)}), ARFF, Excel (.xlsx), Parquet, LIBSVM, "
    ".npz, .npy, .safetensors, and folders of images, CIFAR batches or IDX files"
)


def load(
    path: str | os.PathLike[str],
    *,
    target: str | None = None,
    header: bool = True,
    encoding: str = "utf-8",
    sheet: str | None = None,
    missing: Sequence[str] | None = None,
    decimal: str | None = None,
    categorical: Sequence[str] = (),
    numbers: Sequence[str] = (),
    text: Sequence[str] = (),
    drop: Sequence[str] = (),
) -> Dataset:
    """Read a data set as it was published or saved.

    Parameters
    ----------
    path : str or path
        Delimited text such as CSV; an ARFF, Excel, Parquet, LIBSVM, npz, npy or safetensors file;
        or a folder of Parquet files, images, CIFAR batches or IDX files.
    target : str, optional
        A table's column of labels: by default the one called label, class, target or y, or else
        the last. Also the array of labels in an npz, or the npy file of labels for an npy.
    header : bool, default True
        Whether a text table or a sheet names its columns. If not, they are "1", "2" and so on.
    encoding : str, default "utf-8"
        Of a text table.
    sheet : str, optional
        Of a workbook. By default the one that holds a table, or that has the target.
    missing : sequence of str, optional
        The words and numbers that mean a gap, in place of the usual ones such as `NULL`.
    decimal : {".", ","}, optional
        The decimal mark in cells such as `1,250`, where the others do not settle it.
    categorical : sequence of str, default ()
        A table's columns of categories, such as numbered codes.
    numbers : sequence of str, default ()
        Its columns of numbers, even if they look like row numbers, ids or dates.
    text : sequence of str, default ()
        Its columns of free text, even if they look like names or categories.
    drop : sequence of str, default ()
        Its columns to leave out.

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
    request = Request(
        target=target,
        header=header,
        encoding=encoding,
        sheet=sheet,
        reading=Reading(None if missing is None else _as_names(missing), decimal),
        categorical=_as_names(categorical),
        numbers=_as_names(numbers),
        text=_as_names(text),
        drop=_as_names(drop),
    )
    data = read(path, request)
    if data.n_unlabelled:
        warnings.warn(describe_unlabelled(path, data), stacklevel=2)
    return data


def _as_names(names: Sequence[object]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(map(str, names))


def describe_unlabelled(path: str | os.PathLike[str], data: Dataset) -> str:
    rows = "1 row" if data.n_unlabelled == 1 else f"{data.n_unlabelled:,} rows"
    return f"Left out {rows} of {path} with no label in {data.target!r}."


def read(path: str | os.PathLike[str], request: Request) -> Dataset:
    path = Path(path).expanduser()
    if not path.exists():
        raise FileNotFoundError(f"{path}: no such file or folder.")
    if request.sheet is not None and not is_workbook(path):
        raise ValueError(f"{path} is not a workbook, so it has no sheet {request.sheet!r}.")
    return _reader_for(path)(path, request)


def is_workbook(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() in workbook.SUFFIXES


def is_table(path: Path) -> bool:
    return path.exists() and _reader_for(path) in (
        delimited.read,
        arff.read,
        workbook.read,
        parquet.read,
    )


def _reader_for(path: Path) -> Callable[[Path, Request], Dataset]:
    suffix = path.suffix.lower()
    if path.is_dir() and _holds_parquet(path):
        return parquet.read
    if path.is_dir() or suffix in _images.SUFFIXES:
        return _read_images
    if not path.is_file():  # a pipe cannot be read again after the sample
        raise ValueError(f"{path} is not a regular file. Save the data to one.")
    if suffix in _READERS:
        return _READERS[suffix]
    suffix = _streams.suffix_of(path)
    if suffix in _TEXT_READERS:
        return _TEXT_READERS[suffix]
    if _libsvm.is_libsvm(path):
        return _libsvm.read
    if suffix in delimited.SUFFIXES:
        return delimited.read
    raise ValueError(
        f"{path} is not a known data set. fastcls reads {_FORMS}. "
        "Give the folder that holds CIFAR or IDX files, unpack an archive, and save another kind "
        "of workbook as .xlsx."
    )


def _holds_parquet(folder: Path) -> bool:
    """And no images, which a Parquet file may only describe."""
    found = False
    for file in parquet_files.walk(folder):
        if file.suffix.lower() in _images.SUFFIXES:
            return False
        found = found or file.suffix.lower() in parquet_files.SUFFIXES
    return found


def _read_images(path: Path, request: Request) -> Dataset:
    request.refuse_columns(path)
    names = os.listdir(path) if path.is_dir() else []
    for reader in (_cifar, _idx):
        if any(reader.FILE_NAME.fullmatch(name) and (path / name).is_file() for name in names):
            return reader.read(path)
    return _images.read(path, request)
