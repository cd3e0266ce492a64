"""How much memory may still be taken. Linux grants more than that, and then kills the process."""

import math
import os
import re
from contextlib import suppress
from pathlib import Path

_CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"


def available() -> float:
    """In bytes. Infinite on Windows, which refuses what it cannot give."""
    amounts = [math.inf]
    with suppress(AttributeError, ValueError, OSError):
        amounts.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with suppress(OSError):
        if found := re.search(r"MemAvailable:\s*(\d+) kB", Path("/proc/meminfo").read_text()):
            amounts.append(1024 * int(found[1]))
    for name in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # the file says "max" if there is no limit
            resident_pages = int(Path("/proc/self/statm").read_text().split()[1])
            resident = resident_pages * os.sysconf("SC_PAGE_SIZE")
            amounts.append(int(Path(name).read_text()) - resident)
    return min(amounts)
