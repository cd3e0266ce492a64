"""Checks a path before the work whose result goes there."""

import os
import zipfile
from pathlib import Path

from fastcls._runtime.files import draft_beside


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
