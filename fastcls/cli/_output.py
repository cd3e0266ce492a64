"""Checks a path before the work whose result goes there."""

import os
import zipfile
from pathlib import Path

from fastcls._runtime.files import draft_beside
from fastcls.datasets import Dataset, _images


def check(path: Path, *inputs: str | None) -> None:
    """Refuse a path that cannot be written, or that is among the inputs."""
    if path.exists():
        if not path.is_file() or not os.access(path, os.W_OK):
            raise ValueError(f"Cannot write {path}: it is not a writable file.")
        # An earlier model or table of predictions in a data folder is no part of the data.
        may_be_data = path.suffix.lower() != ".csv" and not zipfile.is_zipfile(path)
        for source in (Path(name).expanduser().resolve() for name in inputs if name):
            is_inside = may_be_data and source in path.resolve().parents
            if is_inside or (source.exists() and path.samefile(source)):
                raise ValueError(
                    f"{path} is an input, and would be overwritten. Choose another -o."
                )
    draft = draft_beside(path)
    try:
        draft.touch(exist_ok=False)  # on Windows, tempfile would try 2³¹ names before giving up
        draft.unlink()
    except OSError as error:
        raise ValueError(f"Cannot write {path}: {error.strerror}.") from None


def make_folder(plots: Path, source: str, data: Dataset, model_name: str) -> None:
    """For a model's pictures, which must not end up among the images of `source`."""
    if plots.is_file():
        raise ValueError(f"--plots {plots} is not a folder.")
    if data.ids_train is not None and not data.feature_names:  # a folder of images
        for part in _images.parts(Path(source).expanduser()):
            if plots.resolve().is_relative_to(part.resolve()):
                raise ValueError(
                    f"--plots {plots} is within {part}, so the next run would read the pictures "
                    "as data. Choose a folder outside it."
                )
    plots.mkdir(parents=True, exist_ok=True)
    check(plots / f"{model_name}-confusion.png")
