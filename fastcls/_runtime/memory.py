"""How much memory may still be taken. Linux grants more than that, and then kills the process."""

import math
import os
import re
from contextlib import suppress
from pathlib import Path

from fastcls._runtime import cgroups


def available() -> float:
    """In bytes. Infinite on Windows, which refuses what it cannot give."""
    amounts = [cgroups.free_memory()]
    with suppress(AttributeError, ValueError, OSError):
        amounts.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with suppress(OSError, KeyError):
        amounts.append(_sizes("/proc/meminfo")["MemAvailable"])
    with suppress(OSError, KeyError):
        amounts.append(_left_by_ulimit())
    return max(min(amounts), 0)


def _left_by_ulimit() -> float:
    """Under `ulimit -v` and `ulimit -d`, which limit the addresses that are taken, used or not."""
    taken = _sizes("/proc/self/status")
    import resource  # which Windows lacks, as it does that file

    amounts = [math.inf]
    for kind, name in (resource.RLIMIT_AS, "VmSize"), (resource.RLIMIT_DATA, "VmData"):
        limit, _ = resource.getrlimit(kind)
        if limit != resource.RLIM_INFINITY:
            amounts.append(limit - taken[name])
    return min(amounts)


def _sizes(path: str) -> dict[str, int]:
    """In bytes, from one of Linux's lists of sizes."""
    entries = re.findall(rb"^(\w+):\s*(\d+) kB$", Path(path).read_bytes(), re.MULTILINE)
    return {name.decode(): 1024 * int(size) for name, size in entries}
