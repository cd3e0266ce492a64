"""Opens a file that its name may say is compressed."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_BUFFER_BYTES = 2**20  # each read lets go of the GIL, and then waits to get it back


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in _OPENERS


def suffix_of(path: Path) -> str:
    """That of the contents: .csv, for table.CSV.gz."""
    return Path(path.stem if is_compressed(path) else path).suffix.lower()


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """For reading bytes."""
    with path.open("rb", buffering=_BUFFER_BYTES) as file:
        if not is_compressed(path):
            yield file
            return
        try:
            with _OPENERS[path.suffix.lower()](file) as unpacked:
                yield unpacked
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise ValueError(f"{path} is damaged, or not a {path.suffix} file: {error}") from None
