"""A disk cache of compiled kernels that is never stale and needs no lock.

Numba's own cache misses a change to a callee in another file, and processes that compile at once
can corrupt its shared index. Here each kernel is one file, named by all that its code depends on,
checksummed, and renamed into place.
"""

import hashlib
import os
import sys
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import numpy as np

from fastcls._runtime import interrupts, numba_private
from fastcls._runtime.log import log

TARGET: list[str] = []  # what the code depends on that LLVM does not report, such as the CPU path


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


_PACKAGE = Path(__file__).parents[1]
_COMPILED = "*/kernels", "_kernels", "_simd", "_runtime"  # a kernel imports nothing else of ours
_SOURCES = [
    _digest(path.read_bytes())
    for folder in _COMPILED
    for path in sorted(_PACKAGE.glob(f"{folder}/**/*.py"))
]
_SETTINGS = [getattr(numba.config, name, None) for name in ("OPT", "BOUNDSCHECK")]
_BUILD = _digest(
    repr((_SOURCES, _SETTINGS, numba.__version__, np.__version__, sys.version)).encode()
)


def folder() -> Path:
    """Where the kernels of this build of fastcls are kept."""
    home = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or "~/.cache"
    return Path(os.path.expanduser(numba.config.CACHE_DIR or home), "fastcls", _BUILD)


class KernelCache:
    """Stands in for a dispatcher's cache. Any fault is a miss, which costs one compilation."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.cache_path = folder()

    def _path(self, signature: Any) -> Path:
        return self.cache_path / _digest(
            repr((self.name, signature, TARGET, numba_private.target())).encode()
        )

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(Exception):
            with interrupts.deferred():  # Numba comes here first, also when it has to compile
                numba_private.load_registries(context)
            path = self._path(signature)
            checksum, _, payload = path.read_bytes().partition(b"\n")
            if checksum.decode() == _digest(path.name.encode() + payload):
                return numba_private.deserialize(payload, context)
        log.info("Compiling a kernel for this CPU (first use only): %s", self.name)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            path = self._path(signature)
            payload = numba_private.serialize(compiled)
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            draft = path.with_suffix(f".{uuid.uuid4().hex}")
            try:
                draft.write_bytes(_digest(path.name.encode() + payload).encode() + b"\n" + payload)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)


def attach(dispatcher: Any, name: str) -> None:
    """Cache the dispatcher on disk, unless Numba's API has changed or there are no sources."""
    if _SOURCES:
        numba_private.replace_cache(dispatcher, KernelCache(name))
