"""The decorators that own every compiler option."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import overload

from fastcls._runtime import cache, forks
from fastcls._runtime.numba_private import (
    NO_REFERENCE_COUNTS,
    CompactCompiler,
    PartCompiler,
    global_compiler_lock,
)

F = TypeVar("F", bound=Callable[..., Any])

# No fastmath: results must not depend on the optimiser.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True} | NO_REFERENCE_COUNTS
_PART = _OPTIONS | {"no_cpython_wrapper": True, "pipeline_class": PartCompiler}

forks.guarded_lock(global_compiler_lock)  # a child must not inherit a half-finished compilation


def jit(function: F) -> F:
    """Make a kernel: serial, free of the GIL, compiled at its first call and cached on disk."""
    return _kernel(function, _OPTIONS)


def compact_jit(function: F) -> F:
    """The same, compiled sooner. For a long kernel whose hot loops are written on vectors."""
    return _kernel(function, _OPTIONS | {"pipeline_class": CompactCompiler})


def _kernel(function: F, options: dict[str, Any]) -> F:
    if numba.config.DISABLE_JIT:
        return cast(F, _refuse)
    kernel = numba.njit(**options)(_name_variant(function))
    cache.attach(kernel, f"{function.__module__}.{function.__qualname__}")
    return kernel


def _refuse(*_: Any) -> None:
    raise ValueError(
        "NUMBA_DISABLE_JIT is set, but fastcls's kernels use vector instructions that only run "
        "compiled. Unset it, or use the plain NumPy functions in fastcls.reference."
    )


def part(function: F) -> F:
    """Make a part of a kernel, which Python cannot call."""
    return numba.njit(**_PART)(_name_variant(function))


def inline(function: F) -> F:
    """Make a part that is always inlined, so that it may take and return vectors."""
    return numba.njit(forceinline=True, **_PART)(_name_variant(function))


def by_layout(dense: F, sparse: Callable[..., Any]) -> F:
    """Make one part of two. It is `dense` if its first argument is an array, and else `sparse`."""

    def either(*args: Any) -> Any:
        raise NotImplementedError("Only a kernel can call a part.")

    @overload(either, jit_options=_PART | {"forceinline": True}, strict=False)
    def choose(*args: Any) -> Callable[..., Any]:
        chosen: Any = dense if isinstance(args[0], numba.types.Array) else sparse
        return chosen.py_func

    return cast(F, either)


def _name_variant(function: F) -> F:
    """Name a closure after what it closes over, or one variant would run in place of another."""
    if function.__closure__:
        values = (cell.cell_contents for cell in function.__closure__)
        variant = ",".join(getattr(value, "__qualname__", None) or str(value) for value in values)
        function.__qualname__ = f"{function.__qualname__.replace('.<locals>', '')}[{variant}]"
    return function
