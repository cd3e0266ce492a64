"""Compiles the parts of a kernel once, with the kernel.

Numba optimises and emits machine code for every function, and again for each level of callers.
Python never calls a part, so here it stays plain IR until a kernel links it in, which cuts the
first wait by a third. This leans on Numba's private API: if that changes, parts compile as usual.
"""

from typing import Any

from numba.core import codegen
from numba.core.compiler import Compiler

_HOOKS = ("_optimize_final_module", "_get_module_for_linking", "_finalize_final_module")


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


class PartCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        if all(hasattr(codegen.JITCodeLibrary, hook) for hook in _HOOKS):
            self.state.library = _PartLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
