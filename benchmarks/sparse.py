"""Measure fits and a search on a million sparse rows: their memory, and how their time grows."""

from functools import partial
from timeit import repeat
from typing import Any

import numpy as np

import fastcls
from benchmarks.scale import allocated, timed
from benchmarks.suite.common import documents

ROWS = 1_000_000
WIDTH = 100_000
WORDS = 50
QUERIES = 1000


def main() -> None:
    fastcls.show_config()
    X, y = documents(ROWS, WIDTH, WORDS, n_classes=2)
    size = X.data.nbytes + X.indices.nbytes + X.indptr.nbytes
    print(f"{ROWS:,} × {WIDTH:,} with {WORDS} values a row: {size / 1e6:.0f} MB")
    W = np.zeros((WIDTH, 2), np.float32)
    for model, loss in (
        (fastcls.SoftmaxClassifier(), fastcls.softmax_loss),
        (fastcls.LinearSVMClassifier(2 / ROWS), fastcls.hinge_loss),
    ):
        passes = [partial(loss, W, X[:n], y[:n]) for n in (ROWS // 10, ROWS)]
        short, long = (min(repeat(call, number=1, repeat=7)) for call in passes)
        print(f"{loss.__name__}: {long:.3f} s, which is {long / short:.1f}× that of a tenth")
        fit = partial(model.fit, X, y)
        seconds = min(timed(fit)[0] for _ in range(2))
        print(f"  a fit: {seconds:.1f} s, gap {model.optimality_gap_:.1e}, {allocated(fit)}")
    for rows in X, documents(ROWS, 10 * WIDTH, WORDS, n_classes=2)[0]:
        search(rows)


def search(X: Any) -> None:
    calls = [
        partial(fastcls.nearest_neighbors, X[:QUERIES], X[:n], 10, "cosine")
        for n in (ROWS // 10, ROWS)
    ]
    short, long = (min(repeat(call, number=1, repeat=3)) for call in calls)
    growth = f"{long:.2f} s, which is {long / short:.1f}× that of a tenth"
    print(f"{QUERIES:,} queries, {X.shape[1]:,} columns: {growth}; {allocated(calls[1])}")


if __name__ == "__main__":
    main()
