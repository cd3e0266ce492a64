"""The few LLVM idioms that vectors, steps and tiles are built from."""

from typing import Any

from llvmlite import ir

from fastcls._runtime.numba_private import cgutils

Builder = Any
Value = Any

I8, I16, I32, I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))


def call(builder: Builder, name: str, result: Any, *args: Value) -> Value:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def call_lanewise(builder: Builder, name: str, *args: Value) -> Value:
    """Call one of LLVM's generic intrinsics whose operands and result are one vector type."""
    kind = args[0].type
    return call(builder, f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}", kind, *args)


def pick(builder: Builder, vector: Value, lanes: Any, second: Value = None) -> Value:
    """The given lanes of `vector`, which `second` continues."""
    order = ir.Constant(ir.VectorType(I32, len(lanes)), list(lanes))
    return builder.shuffle_vector(vector, vector if second is None else second, order)


def splat(builder: Builder, scalar: Value, lanes: int) -> Value:
    single = builder.insert_element(ir.VectorType(scalar.type, 1)(ir.Undefined), scalar, I32(0))
    return pick(builder, single, [0] * lanes)


def add(builder: Builder, a: Value, b: Value) -> Value:
    return builder.add(a, b) if isinstance(a.type.element, ir.IntType) else builder.fadd(a, b)


def add_pairs(builder: Builder, vector: Value) -> Value:
    """Half as many lanes: each the sum of two neighbours."""
    lanes = vector.type.count
    return add(builder, *(pick(builder, vector, range(first, lanes, 2)) for first in (0, 1)))


def sum_each(builder: Builder, vectors: list[Value]) -> Value:
    """One lane for each of 2ⁿ vectors: the sum of its lanes."""
    count = len(vectors)
    while len(vectors) > 1:
        both = range(2 * vectors[0].type.count)
        pairs = zip(vectors[::2], vectors[1::2])
        vectors = [pick(builder, a, both, b) for a, b in pairs]
        if len(both) * len(vectors) > count:  # or else each lane is already a whole sum
            vectors = [add_pairs(builder, vector) for vector in vectors]
    (sums,) = vectors
    while sums.type.count > count:
        sums = add_pairs(builder, sums)
    return sums


def convert(builder: Builder, vector: Value, element: Any, signed: bool = True) -> Value:
    """Convert each lane's value to another type, as a C cast would."""
    source = vector.type.element
    kind = ir.VectorType(element, vector.type.count)
    if source == element:
        return vector
    match isinstance(source, ir.IntType), isinstance(element, ir.IntType):
        case True, True if element.width < source.width:
            return builder.trunc(vector, kind)
        case True, True:
            return (builder.sext if signed else builder.zext)(vector, kind)
        case True, False:
            return (builder.sitofp if signed else builder.uitofp)(vector, kind)
        case False, True if element.width < I32.width:  # which may be meant as unsigned
            return convert(builder, convert(builder, vector, I32), element)
        case False, True:
            return builder.fptosi(vector, kind)
    return (builder.fpext if element == ir.DoubleType() else builder.fptrunc)(vector, kind)


def load(builder: Builder, pointer: Value, kind: Any) -> Value:
    return builder.load(builder.bitcast(pointer, kind.as_pointer()), align=1)


def store(builder: Builder, pointer: Value, value: Value) -> None:
    builder.store(value, builder.bitcast(pointer, value.type.as_pointer()), align=1)


def offset(builder: Builder, pointer: Value, index: Value, stride: Value) -> Value:
    """The address `index` strides on; a stride is in bytes."""
    return builder.gep(builder.bitcast(pointer, I8.as_pointer()), [builder.mul(index, stride)])


def prefetch(builder: Builder, pointer: Value) -> None:
    """Ask for a line to be read into the second-level cache. Any address is safe."""
    line = builder.bitcast(pointer, I8.as_pointer())
    call(builder, "llvm.prefetch.p0", ir.VoidType(), line, I32(0), I32(2), I32(1))
