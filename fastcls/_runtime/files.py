"""Writes a file whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any


def draft_beside(path: Path) -> Path:
    """A new hidden name in the same folder, from where a rename is atomic."""
    return path.resolve().with_name(f".{uuid.uuid4().hex}.part")


@contextmanager
def replacing(path: Path, **text_options: Any) -> Iterator[IO[Any]]:
    """A file that takes the place of `path` once it is complete. Without options it is binary."""
    target = path.resolve()
    draft = draft_beside(path)
    if target.exists() and not target.is_file():
        raise ValueError(f"{path} is not a regular file, so it cannot be replaced.")
    try:
        with draft.open("x" if text_options else "xb", **text_options) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()
