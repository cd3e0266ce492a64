"""The limits that Linux's control groups set for this process, as in a container or under Slurm.

Groups nest, and the limit of each one above ours binds too. joblib and psutil see only the top.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_MEMBERSHIPS = Path("/proc/self/cgroup")
_ROOT = Path("/sys/fs/cgroup")

# For versions 2 and 1: the file of the limit, and the entries of memory.stat that count against it.
# The pages of files are left out, mapped or not, since Linux drops them when it needs room.
_MEMORY = {"memory.max": ("anon", "shmem"), "memory.limit_in_bytes": ("total_rss", "total_shmem")}
_CPU = ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]  # either way: a quota and a period


def free_memory() -> float:
    """In bytes. What the groups' other processes hold counts too."""
    amounts = [math.inf]
    for folder in _folders("memory"):
        words = _words(folder / "memory.stat")
        held = dict(zip(words[::2], words[1::2]))
        for name, entries in _MEMORY.items():
            with suppress(ValueError):  # the file is absent, or says "max"
                (limit,) = map(int, _words(folder / name))
                amounts.append(limit - sum(int(held.get(entry, 0)) for entry in entries))
    return min(amounts)


def cpu_quota() -> float:
    """In cores, rounded up."""
    quotas = [math.inf]
    for folder in _folders("cpu"):
        for names in _CPU:
            with suppress(ValueError):
                quota, period = (int(word) for name in names for word in _words(folder / name))
                if quota > 0:  # version 1 has −1 for no limit
                    quotas.append(math.ceil(quota / period))
    return min(quotas)


def _folders(controller: str) -> Iterator[Path]:
    """Of our group and of those above it. A container may have only the last, which is its own."""
    for membership in _text(_MEMBERSHIPS).splitlines():
        _, controllers, group = membership.split(":", 2)
        if not controllers:  # version 2 has one tree for all
            top = _ROOT
        elif controller in controllers.split(","):
            top = _ROOT / controller
        else:
            continue
        path = Path(group.lstrip("/"))
        yield from (top / each for each in (path, *path.parents))


def _words(path: Path) -> list[str]:
    return _text(path).split()


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text("utf-8", "surrogateescape")
    return ""
