"""The table of CPU paths. One is chosen, once, from the features of the compiler's target.

The target, not the host: an instruction that the target lacks would abort the process.
"""

import ctypes
import sys
from dataclasses import dataclass

from numba import config
from numba.core.registry import cpu_target
from numpy import float32, float64, int8, int16, int32, int64, uint8

from fastcls._runtime import cache
from fastcls._simd import steps
from fastcls._simd.steps import Step

LANES = 16  # of the vectors outside a tile, on every path
PANEL = 64  # a multiple of every tile's columns
_AT_HWCAP, _HWCAP_ASIMDDP = 16, 1 << 20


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


# fmt: off
PATHS = (  # best first
    #        accumulate              a      b      total  group lanes rows vectors most_steps
    Path("avx512-vnni", {"avx512f", "avx512bw", "avx512vnni"}, 512, (6, 4), (6, 4),
        Step(steps.vpdpbusd,         int8,  uint8, int32, 4,    16,   6,   4,      2**14),
        Step(steps.vpsadbw,          uint8, uint8, int64, 8,    8,    6,   4,      2**14),
        Step(steps.vpdpbusd_swapped, uint8, int8,  int32, 4,    16,   6,   4,      2**14)),
    Path("avx512", {"avx512f", "avx512bw"}, 512, (6, 4), (6, 4),
        Step(steps.vpmaddwd,         int16, int8,  int32, 2,    16,   12,  2,      2**14),
        Step(steps.vpsadbw,          uint8, uint8, int64, 8,    8,    6,   4,      2**14),
        Step(steps.vpmaddubsw,       uint8, int8,  int16, 4,    16,   6,   4,      32)),
    Path("avx-vnni", {"avx2", "fma", "avxvnni"}, 256, (6, 2), (5, 2),
        Step(steps.vpdpbusd,         int8,  uint8, int32, 4,    8,    6,   2,      2**14),
        Step(steps.vpsadbw,          uint8, uint8, int64, 8,    4,    6,   2,      2**14),
        Step(steps.vpdpbusd_swapped, uint8, int8,  int32, 4,    8,    6,   2,      2**14)),
    Path("avx2", {"avx2", "fma"}, 256, (6, 2), (5, 2),
        Step(steps.vpmaddwd,         int16, int8,  int32, 2,    8,    6,   2,      2**14),
        Step(steps.vpsadbw,          uint8, uint8, int64, 8,    4,    6,   2,      2**14),
        Step(steps.vpmaddubsw,       uint8, int8,  int16, 4,    8,    6,   2,      32)),
    Path("neon-dot", {"neon", "dotprod"}, 128, (6, 4), (4, 4),
        Step(steps.sdot,             int8,  int8,  int32, 4,    4,    6,   4,      2**14),
        Step(steps.uabd_udot,        uint8, uint8, int32, 4,    4,    4,   4,      2**14),
        Step(steps.sdot,             int8,  int8,  int32, 4,    4,    6,   4,      2**14)),
    Path("neon", {"neon"}, 128, (6, 4), (4, 4),
        Step(steps.smull_sadalp,     int8,  int8,  int32, 2,    4,    4,   4,      2**14),
        Step(steps.uabd_uadalp,      uint8, uint8, int16, 2,    8,    4,   4,      64),
        Step(steps.smull_sadalp,     int8,  int8,  int32, 2,    4,    4,   4,      2**14)),
    Path("portable", set(), 128, (4, 2), (4, 2),
        Step(steps.portable_dot,     int16, int8,  int32, 2,    4,    4,   2,      2**14),
        Step(steps.portable_l1,      uint8, uint8, int16, 2,    8,    4,   2,      64),
        Step(steps.portable_dot,     int8,  int16, int32, 2,    4,    4,   2,      2**14)),
)
# fmt: on


def _arm_features() -> set[str]:
    """Every 64-bit Arm has NEON. LLVM often misses the dot product, so the system is asked."""
    if config.CPU_NAME:  # the target is then not this machine
        return {"neon"}
    if sys.platform == "linux":
        has_dot = ctypes.CDLL(None).getauxval(_AT_HWCAP) & _HWCAP_ASIMDDP
    else:
        has_dot = sys.platform == "darwin"  # as every Arm Mac has
    return {"neon", "dotprod"} if has_dot else {"neon"}


_triple, CPU_NAME, _flags = cpu_target.target_context.codegen().magic_tuple()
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
