"""Lets threads take turns inside a kernel, where a Python lock would cost more than the work."""

from typing import Any

from llvmlite import ir as llvm
from numba import types

from fastcls._simd import cpu, ir
from fastcls._simd.ir import Builder, Value
from fastcls._simd.memory import address_of
from fastcls._simd.vector import emitter


@emitter
def replace(_: Any, counters: Any, index: Any, old: Any, new: Any) -> Any:
    """Set an int64 to `new` if it is `old`, and say whether it was. Earlier writes go with it."""

    def emit(context: Any, builder: Builder, _: Any, args: Any) -> Value:
        counter = address_of(context, builder, counters, *args[:2])
        return builder.extract_value(builder.cmpxchg(counter, *args[2:], "seq_cst"), 1)

    return types.boolean(counters, types.intp, types.int64, types.int64), emit


@emitter
def peek(_: Any, counters: Any, index: Any) -> Any:
    """Read an int64 that another thread sets, after a pause that suits a loop that waits for it."""

    def emit(context: Any, builder: Builder, _: Any, args: Any) -> Value:
        if "avx2" in cpu.FEATURES:
            ir.call(builder, "llvm.x86.sse2.pause", llvm.VoidType())
        return builder.load_atomic(address_of(context, builder, counters, *args), "acquire", 8)

    return types.int64(counters, types.intp), emit
