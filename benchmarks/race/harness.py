"""Times the contenders of a race in turns, and reports the ratio against the fastest peer."""

import platform
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_info, threadpool_limits

import fastcls
from fastcls._runtime.pool import thread_count

THREADS = thread_count(None)
_MODULES = {
    "scikit-learn": "sklearn",
    "scikit-learn-intelex": "sklearnex",
    "faiss": "faiss",
    "pynndescent": "pynndescent",
    "pykdtree": "pykdtree",
    "torch": "torch",
    "sp-matmul-rs": "sp_matmul_rs",
    "sparse-dot-topn": "sparse_dot_topn",
}


@dataclass(frozen=True)
class Sampled:
    """A slow peer, which predicts a part of the queries. Only that time is scaled, not the fit."""

    fit: Callable[[], Any]
    predict: Callable[[Any], Any]
    scale: float


Contender = Callable[[], Any] | Sampled


@dataclass(frozen=True)
class Race:
    title: str
    target: float  # the fastest peer's time over ours; 0 for a race that is only reported
    ours: Contender
    peers: dict[str, Contender]
    compare: Callable[[Any, Any], str]  # a remark on a peer's answer, given ours and then theirs
    check: Callable[[Any], bool]  # whether our answer is right


def set_up() -> None:
    """Load the peers, give them our number of threads, and print what the times depend on."""
    print(f"{'processor:':14}{_processor()}")
    fastcls.show_config()
    for name in _MODULES:
        print(f"{'peer:':14}{name} {_version(name) or 'is not installed'}")
    threadpool_limits(THREADS)
    for pool in threadpool_info():
        if pool["user_api"] == "blas":
            path = Path(pool["filepath"])
            kernel = pool.get("architecture", "unknown")
            library = f"{pool['internal_api']} {pool['version']}"
            print(f"{'blas:':14}{library}, {kernel} kernel ({path.parent.name}/{path.name})")


def run(name: str, race: Race, repeats: int) -> bool:
    """Run a race and print its table. Returns whether our answer is right."""
    print(f"\n{name}: {race.title}", flush=True)
    peers = [peer for peer in race.peers if _is_installed(peer.split()[0])]
    contenders = {"fastcls": race.ours} | {peer: race.peers[peer] for peer in peers}
    warm_up = {}
    answers = {}
    for who, contender in contenders.items():
        warm_up[who], answers[who] = _time(contender)
    # A peer that takes seconds, and twice as long as another, cannot win: its warm-up is its time.
    cutoff = max(5, 2 * min(warm_up[peer] for peer in peers))
    hopeless = {peer for peer in peers if warm_up[peer] > cutoff}
    times = {who: [warm_up[who]] if who in hopeless else [] for who in contenders}
    for _ in range(repeats):
        for who, contender in contenders.items():
            if who not in hopeless:
                times[who].append(_time(contender)[0])

    is_right = race.check(answers["fastcls"])
    for who, contender in contenders.items():
        if who == "fastcls":
            remark = "passes its check" if is_right else "WRONG ANSWER"
        else:
            remark = race.compare(answers["fastcls"], answers[who])
        if isinstance(contender, Sampled):
            remark += f"; SCALED from 1/{contender.scale:g} of the queries"
        runs = "one run" if who in hopeless else f"best of {repeats}"
        print(f"  {who:32}{min(times[who]):8.3f} s  {runs:11}{remark}")
    for peer in sorted(race.peers.keys() - peers):
        print(f"  {peer:32}skipped: not installed")
    fastest = min(peers, key=lambda peer: min(times[peer]))
    ratio = min(times[fastest]) / min(times["fastcls"])
    verdict = f"; target {race.target:g}×: {'met' if ratio >= race.target else 'MISSED'}"
    print(f"  {ratio:.2f}× as fast as {fastest}{verdict if race.target else ''}", flush=True)
    return is_right


def _time(contender: Contender) -> tuple[float, Any]:
    time.sleep(0.2)  # the last contender's idle threads spin for a while, and would slow this one
    start = time.perf_counter()
    if not isinstance(contender, Sampled):
        answer = contender()
        return time.perf_counter() - start, answer
    model = contender.fit()
    fitted = time.perf_counter()
    answer = contender.predict(model)
    return fitted - start + (time.perf_counter() - fitted) * contender.scale, answer


def _is_installed(library: str) -> bool:
    return library not in _MODULES or _version(library) is not None


def _version(peer: str) -> str | None:
    try:
        module = import_module(_MODULES[peer])
    except ImportError:
        return None
    # sklearnex.__version__ is a placeholder, and faiss is packaged under several names.
    installed = next(iter(metadata.distributions(name=peer)), None)
    return installed.version if installed else module.__version__


def _processor() -> str:
    with suppress(OSError):
        if found := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            return found[1]
    return platform.processor() or platform.machine()
