"""Each kernel's share of the CPU's peak: its tile's speed on data in the first-level cache.

One op is a multiply, a subtraction or an add of the plain formula: two for each pair of values.
"""

from collections.abc import Callable
from functools import partial
from timeit import timeit

import numpy as np

import fastcls
from benchmarks.suite.common import clusters
from fastcls._input.arrays import aligned_zeros, ceil_div
from fastcls._runtime.jit import jit
from fastcls._runtime.pool import parallel_map, thread_count
from fastcls._simd.codes import SUMS_PER_COLUMN, code_tile
from fastcls._simd.cpu import STEPS
from fastcls._simd.tile import tile

N = 60_000
D = 784
QUERIES = 2000
THREADS = thread_count(None)
ROUNDS = 12  # so that each job meets a quiet moment of a shared machine

Job = tuple[Callable[[], object], int]  # a call, and the pairs of values that it works through


def best_speeds(jobs: dict[str, Job]) -> dict[str, float]:
    """In Gop/s. The jobs take turns: a peak timed in a slow spell would flatter every share."""
    best = dict.fromkeys(jobs, 0.0)
    for _ in range(ROUNDS):
        for title, (call, pairs) in jobs.items():
            speed = 2 * pairs / timeit(call, number=1) / 1e9
            best[title] = max(best[title], speed)
    return best


def cached_tile(name: str) -> Job:
    step = STEPS[name]
    n_steps = 96
    times = 100_000

    @jit
    def spin(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
        for _ in range(times):
            tile(name, a, b, out, True, b.ctypes.data)

    @jit
    def spin_codes(a: np.ndarray, b: np.ndarray, offsets: np.ndarray, out: np.ndarray) -> None:
        for _ in range(times):
            code_tile(a, 0, b, offsets, out)
            offsets[0, 0] = out[0]  # or the compiler would take one turn for all

    def task(_: int) -> None:
        a = aligned_zeros((step.rows, n_steps * step.group), step.a_dtype)
        b = aligned_zeros((n_steps, step.columns * step.group), step.b_dtype)
        if name == "code_dot":
            shape = ceil_div(n_steps, step.most_steps), step.columns * SUMS_PER_COLUMN
            out = aligned_zeros((step.rows * step.columns,), np.int32)
            spin_codes(a, b, aligned_zeros(shape, step.total_dtype), out)
        else:
            spin(a, b, aligned_zeros((step.rows, step.columns), step.total_dtype))

    pairs = THREADS * times * step.rows * step.columns * n_steps * step.group
    return partial(parallel_map, task, range(THREADS), THREADS), pairs


def main() -> None:
    bytes_, y = clusters(N, D, "uint8")
    rng = np.random.default_rng(0)
    floats = clusters(N, D, "float32")[0]

    def weights(*shape: int) -> np.ndarray:
        return rng.normal(0, 1e-3, shape).astype(np.float32)

    def search(X: np.ndarray, metric: str) -> Job:
        return partial(fastcls.nearest_neighbors, X[:QUERIES], X, 5, metric), QUERIES * N * D

    def matrix(X: np.ndarray) -> Job:
        return partial(fastcls.pairwise_distances, X[-2000:], X[:10_000]), 2000 * 10_000 * D

    def gradient(X: np.ndarray, classes: int) -> Job:
        return partial(fastcls.softmax_loss, weights(D, classes), X, y), 2 * N * D * classes

    net = {"W1": weights(D, 100), "b1": weights(100), "W2": weights(100, 10), "b2": weights(10)}
    net_gradient = partial(fastcls.two_layer_loss, net, bytes_, y)
    net_pairs = N * 100 * (2 * D + 30)
    jobs = {
        "uint8 L2 search": ("byte_dot", search(bytes_, "l2")),
        "uint8 L1 search": ("byte_l1", search(bytes_, "l1")),
        "float32 L2 search": ("code_dot", search(floats, "l2")),
        "float32 L1 search": ("byte_l1", search(floats, "l1")),
        "uint8 matrix": ("byte_dot", matrix(bytes_)),
        "float32 matrix": ("float32_dot", matrix(floats)),
        "uint8 gradient, 10 classes": ("float32_dot", gradient(bytes_, 10)),
        "float32 gradient, 10 classes": ("float32_dot", gradient(floats, 10)),
        "float32 gradient, 100 classes": ("float32_dot", gradient(floats, 100)),
        "net gradient": ("float32_dot", (net_gradient, net_pairs)),
    }
    fastcls.show_config()
    calls = {title: job for title, (_, job) in jobs.items()}
    tiles = {name: cached_tile(name) for name, _ in jobs.values()}
    speeds = best_speeds(calls | tiles)
    for title, (name, _) in jobs.items():
        ours = speeds[title]
        peak = speeds[name]
        print(f"{title:30}{ours:6.0f} of {peak:5.0f} Gop/s {ours / peak:5.0%}  {name}")


if __name__ == "__main__":
    main()
