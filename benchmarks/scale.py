"""Measure a memory map of 1.9 GB, and a cluster of single-threaded workers on this machine."""

import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import psutil
from distributed import Client, wait

import fastcls
from fastcls import distributed

ROWS = 620_000
WIDTH = 768
CHUNK = 62_000
QUERIES = 4000
K = 20


def chunk(seed: int, length: int = CHUNK) -> np.ndarray:
    """Overlapping clusters. A row's class is its number modulo 10."""
    centres = np.random.default_rng(0).normal(0, 0.1, (10, WIDTH)).astype(np.float32)
    rows = np.random.default_rng([1, seed]).standard_normal((length, WIDTH), np.float32)
    return rows + np.tile(centres, (length // 10, 1))


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def allocated(call: Callable[[], Any]) -> str:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{peak / 1e6:.0f} MB allocated"


def sent(call: Callable[[], Any]) -> int:
    """Bytes through the network interfaces, loopback included. Keep the machine quiet."""
    before = psutil.net_io_counters().bytes_sent
    call()
    return psutil.net_io_counters().bytes_sent - before


def on_a_map(path: Path, y: np.ndarray, queries: np.ndarray) -> None:
    np.save(path, np.concatenate([chunk(seed) for seed in range(ROWS // CHUNK)]))
    mapped = np.load(path, mmap_mode="r")
    held = np.load(path)
    jobs = {
        "kNN": lambda X: fastcls.KNeighborsClassifier(K).fit(X, y).kneighbors(queries)[1],
        "kNN, 10 queries": lambda X: fastcls.nearest_neighbors(queries[:10], X, K)[1],
        "softmax": lambda X: fastcls.SoftmaxClassifier().fit(X, y).coef_,
    }
    for name, job in jobs.items():
        runs = [timed(lambda job=job, X=X: job(X)) for X in (held, mapped) * 2]
        memory, on_disk = (min(seconds for seconds, _ in runs[i::2]) for i in (0, 1))
        print(
            f"{name}: {on_disk:.2f} s mapped, {memory:.2f} s in memory;",
            allocated(lambda job=job: job(mapped)) + "; the same answer:",
            np.array_equal(runs[0][1], runs[1][1]),
        )


def placed(client: Client) -> da.Array:
    chunks = ((CHUNK,) * (ROWS // CHUNK), (WIDTH,))
    meta = np.empty((0, 0), np.float32)
    X = client.persist(da.map_blocks(lambda block_id: chunk(block_id[0]), chunks=chunks, meta=meta))
    wait(X)
    return X


def searcher(client: Client, y: np.ndarray, queries: np.ndarray) -> Callable[[], Any]:
    knn = distributed.KNeighborsClassifier(K)
    with client.as_current():
        X = placed(client)
        print("kNN on the client:", allocated(lambda: knn.fit(X, y).predict(queries)))
    return client.as_current()(lambda: knn.predict(queries))


def on_workers(y: np.ndarray, queries: np.ndarray) -> None:
    options = {"threads_per_worker": 1, "dashboard_address": "127.0.0.1:0", "memory_limit": 0}
    with Client(n_workers=1, **options) as one, Client(n_workers=2, **options) as two:
        searches = [searcher(client, y, queries) for client in (one, two)]
        runs = [timed(search)[0] for search in searches * 4]
        for i, search in enumerate(searches):
            per_query = sent(search) / QUERIES
            print(f"search on {i + 1}: {min(runs[i::2]):.2f} s, {per_query:,.0f} bytes a query")
        one.close()  # its heartbeats would be counted
        fit_on_workers(placed(two), y)


def fit_on_workers(X: da.Array, y: np.ndarray) -> None:
    model = distributed.SoftmaxClassifier()
    whole = sent(lambda: print("softmax on the client:", allocated(lambda: model.fit(X, y))))
    print(f"  {whole:,} bytes for {model.n_iter_} iterations")
    warnings.simplefilter("ignore", UserWarning)  # these fits end before any Hessian is summed
    short, long = (sent(lambda n=n: model.set_params(max_iter=n).fit(X, y)) for n in (2, 7))
    print(f"  {(long - short) / 5:,.0f} bytes for each iteration")


def main() -> None:
    fastcls.show_config()
    y = np.arange(ROWS) % 10
    queries = chunk(ROWS, QUERIES)
    with tempfile.TemporaryDirectory() as folder:
        on_a_map(Path(folder, "X.npy"), y, queries)
    on_workers(y, queries)


if __name__ == "__main__":
    main()
