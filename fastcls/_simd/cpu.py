"""The table of CPU paths. One is chosen, once, from the features of the compiler's target.

The target, not the host: an instruction that the target lacks would abort the process.
"""

import ctypes
import sys
from dataclasses import dataclass
from typing import Any

from numba import config
from numpy import float32, float64, int8, int16, int32, int64, uint8

from fastcls._runtime import cache, numba_private
from fastcls._simd import steps
from fastcls._simd.steps import Step

LANES = 16  # of the vectors outside a tile, on every path
PANEL = 64  # a multiple of every tile's columns
_AT_HWCAP = 16  # Linux's key for the CPU's features
_HWCAP_ASIMDDP = 1 << 20  # the dot product's bit among them


@dataclass(frozen=True)
class Path:
    name: str
    needs: set[str]
    register_bits: int
    product_tile: tuple[int, int]  # rows × vectors of floats
    difference_tile: tuple[int, int]  # which needs more spare registers
    byte_dot: Step
    byte_l1: Step
    code_dot: Step  # for the 8-bit filter, which rounds so that the totals cannot overflow


_MANY_STEPS = 2**14  # of byte products, after which a 32-bit total could overflow


def _step(
    accumulate: Any,
    a: type,
    b: type,
    total: type,
    *,
    group: int,
    lanes: int,
    tile: tuple[int, int],
    most_steps: int = _MANY_STEPS,
) -> Step:
    """An instruction with its types. `tile` is rows × vectors; `Step` explains the rest."""
    return Step(accumulate, a, b, total, group, lanes, *tile, most_steps)


PATHS = (  # best first
    Path(
        name="avx512-vnni",
        needs={"avx512f", "avx512bw", "avx512vnni"},
        register_bits=512,
        product_tile=(6, 4),
        difference_tile=(6, 4),
        byte_dot=_step(steps.vpdpbusd, int8, uint8, int32, group=4, lanes=16, tile=(6, 4)),
        byte_l1=_step(steps.vpsadbw, uint8, uint8, int64, group=8, lanes=8, tile=(6, 4)),
        code_dot=_step(steps.vpdpbusd_swapped, uint8, int8, int32, group=4, lanes=16, tile=(6, 4)),
    ),
    Path(
        name="avx512",
        needs={"avx512f", "avx512bw"},
        register_bits=512,
        product_tile=(6, 4),
        difference_tile=(6, 4),
        byte_dot=_step(steps.vpmaddwd, int16, int8, int32, group=2, lanes=16, tile=(12, 2)),
        byte_l1=_step(steps.vpsadbw, uint8, uint8, int64, group=8, lanes=8, tile=(6, 4)),
        code_dot=_step(
            steps.vpmaddubsw, uint8, int8, int16, group=4, lanes=16, tile=(6, 4), most_steps=32
        ),
    ),
    Path(
        name="avx-vnni",
        needs={"avx2", "fma", "avxvnni"},
        register_bits=256,
        product_tile=(6, 2),
        difference_tile=(5, 2),
        byte_dot=_step(steps.vpdpbusd, int8, uint8, int32, group=4, lanes=8, tile=(6, 2)),
        byte_l1=_step(steps.vpsadbw, uint8, uint8, int64, group=8, lanes=4, tile=(6, 2)),
        code_dot=_step(steps.vpdpbusd_swapped, uint8, int8, int32, group=4, lanes=8, tile=(6, 2)),
    ),
    Path(
        name="avx2",
        needs={"avx2", "fma"},
        register_bits=256,
        product_tile=(6, 2),
        difference_tile=(5, 2),
        byte_dot=_step(steps.vpmaddwd, int16, int8, int32, group=2, lanes=8, tile=(6, 2)),
        byte_l1=_step(steps.vpsadbw, uint8, uint8, int64, group=8, lanes=4, tile=(6, 2)),
        code_dot=_step(
            steps.vpmaddubsw, uint8, int8, int16, group=4, lanes=8, tile=(6, 2), most_steps=32
        ),
    ),
    Path(
        name="neon-dot",
        needs={"neon", "dotprod"},
        register_bits=128,
        product_tile=(6, 4),
        difference_tile=(4, 4),
        byte_dot=_step(steps.sdot, int8, int8, int32, group=4, lanes=4, tile=(6, 4)),
        byte_l1=_step(steps.uabd_udot, uint8, uint8, int32, group=4, lanes=4, tile=(4, 4)),
        code_dot=_step(steps.sdot, int8, int8, int32, group=4, lanes=4, tile=(6, 4)),
    ),
    Path(
        name="neon",
        needs={"neon"},
        register_bits=128,
        product_tile=(6, 4),
        difference_tile=(4, 4),
        byte_dot=_step(steps.smull_sadalp, int8, int8, int32, group=2, lanes=4, tile=(4, 4)),
        byte_l1=_step(
            steps.uabd_uadalp, uint8, uint8, int16, group=2, lanes=8, tile=(4, 4), most_steps=64
        ),
        code_dot=_step(steps.smull_sadalp, int8, int8, int32, group=2, lanes=4, tile=(4, 4)),
    ),
    Path(
        name="portable",
        needs=set(),
        register_bits=128,
        product_tile=(4, 2),
        difference_tile=(4, 2),
        byte_dot=_step(steps.portable_dot, int16, int8, int32, group=2, lanes=4, tile=(4, 2)),
        byte_l1=_step(
            steps.portable_l1, uint8, uint8, int16, group=2, lanes=8, tile=(4, 2), most_steps=64
        ),
        code_dot=_step(steps.portable_dot, int8, int16, int32, group=2, lanes=4, tile=(4, 2)),
    ),
)


def _arm_features() -> set[str]:
    """Every 64-bit Arm has NEON. LLVM often misses the dot product, so the system is asked."""
    if config.CPU_NAME:  # the target is then not this machine
        return {"neon"}
    if sys.platform == "linux":
        has_dot = ctypes.CDLL(None).getauxval(_AT_HWCAP) & _HWCAP_ASIMDDP
    else:
        has_dot = sys.platform == "darwin"  # as every Arm Mac has
    return {"neon", "dotprod"} if has_dot else {"neon"}


_triple, CPU_NAME, _flags = numba_private.target()
FEATURES = {flag[1:] for flag in _flags.split(",") if flag.startswith("+")}
FEATURES -= {"neon"}  # that of 32-bit Arm has other intrinsics
FEATURES |= _arm_features() if _triple.startswith(("aarch64", "arm64")) else set()
PATH = next(path for path in PATHS if path.needs <= FEATURES)
cache.TARGET.append(PATH.name)

# A float sum is moved to float64 after `most_steps` terms, which bounds its rounding error.
_FLOAT_STEPS = {
    "dot": (steps.product, PATH.product_tile, 128),
    "l2": (steps.squared_difference, PATH.difference_tile, 512),
    "l1": (steps.absolute_difference, PATH.difference_tile, 512),
}
STEPS = {"byte_dot": PATH.byte_dot, "byte_l1": PATH.byte_l1, "code_dot": PATH.code_dot} | {
    f"{kind.__name__}_{name}": Step(
        accumulate, kind, kind, kind, 1, PATH.register_bits // bits, *shape, most_steps
    )
    for kind, bits in ((float32, 32), (float64, 64))
    for name, (accumulate, shape, most_steps) in _FLOAT_STEPS.items()
}

# Most x86 CPUs cannot count the bits of a vector, but can look up four at a time.
DIGIT_BITS = 4 if "avx" in PATH.name and "avx512bitalg" not in FEATURES else 8  # in each byte
STEPS["bits"] = _step(
    steps.vpshufb_bits if DIGIT_BITS == 4 else steps.shared_bits,
    uint8,
    uint8,
    uint8,
    group=1,
    lanes=PATH.register_bits // 8,
    tile=(PATH.difference_tile[0], 8 * PANEL // PATH.register_bits),
    most_steps=255 // DIGIT_BITS,
)
