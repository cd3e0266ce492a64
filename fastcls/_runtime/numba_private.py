"""All that fastcls takes from Numba's private API. tests/runtime/test_private_apis.py watches it.

The cache and the compiler of parts check for what they need, and stand aside if it is gone.
"""

import gc
import pickle
from typing import Any

from numba.core import cgutils, codegen
from numba.core.compiler import Compiler, CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.serialize import dumps
from numba.core.typing.templates import AbstractTemplate, infer_global

__all__ = ["AbstractTemplate", "cgutils", "global_compiler_lock", "infer_global"]  # passed on

# Kernels allocate nothing, and threads would contend for the count of every array that they slice.
NO_REFERENCE_COUNTS = {"_nrt": False}
_HOOKS = ("_optimize_final_module", "_get_module_for_linking", "_finalize_final_module")


def target() -> tuple[str, str, str]:
    """The compiler's triple, CPU name and features."""
    return cpu_target.target_context.codegen().magic_tuple()


def serialize(compiled: Any) -> bytes:
    return dumps(compiled._reduce())


def load_registries(context: Any) -> None:
    """Of Numba's functions and attributes. Any that an exception skips are lost for good."""
    context.refresh()


def deserialize(payload: bytes, context: Any) -> Any:
    return CompileResult._rebuild(context, *pickle.loads(payload))


def replace_cache(dispatcher: Any, cache: Any) -> None:
    """Unless Numba's own cache has other methods for loading and saving than this one."""

    def methods(each: Any) -> set[str]:
        return {name for name in dir(each) if name.endswith("_overload")}

    if methods(cache) == methods(getattr(dispatcher, "_cache", None)):
        dispatcher._cache = cache


def can_defer_parts() -> bool:
    return all(hasattr(codegen.JITCodeLibrary, hook) for hook in _HOOKS)


class _PartLibrary(codegen.JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._shared_module = self._get_module_for_linking().clone()
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"  # which LLVM does not emit
        super()._finalize_final_module()


class _CompactLibrary(codegen.JITCodeLibrary):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.enable_object_caching()  # as Numba does for a library of its own making

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.add_function_attribute("optsize")
        super()._optimize_final_module()


class _CompilerWithLibrary(Compiler):
    library: type

    def compile_extra(self, function: Any) -> Any:
        if can_defer_parts():
            self.state.library = self.library(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class PartCompiler(_CompilerWithLibrary):
    """Leaves a part as plain IR until a kernel links it in, which cuts the first wait by a third.

    Numba would optimise it and emit its machine code, and again for each level of callers.
    """

    library = _PartLibrary


class CompactCompiler(_CompilerWithLibrary):
    """Tells LLVM to unroll and vectorise no loop at the cost of more code."""

    library = _CompactLibrary

    def compile_extra(self, function: Any) -> Any:
        """Collecting garbage meanwhile would take a tenth of the time."""
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()
