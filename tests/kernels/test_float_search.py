import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastcls import reference
from fastcls._ops.rows import Rows
from fastcls._ops.search import driver
from fastcls._ops.search.screen import ScreenScanner
from fastcls._ops.search.sieve import SieveScanner
from fastcls._runtime.progress import QUIET

SIZES = [(1, 1, 1), (5, 63, 3), (9, 64, 15), (65, 65, 17), (13, 129, 33), (8, 700, 513)]


def check(method, queries, points, k, metric, threads=1):
    rows = Rows(points, metric)
    scanner = SieveScanner(rows) if method == "sieve" else ScreenScanner(rows, SieveScanner(rows))
    found = driver.run(scanner, queries, len(points), k, threads, QUIET)
    assert_array_equal(found, reference.nearest_neighbors(queries, points, k, metric))


@pytest.mark.parametrize(
    ("method", "metric", "dtype"),
    [
        ("screen", "euclidean", np.float64),
        ("screen", "cosine", np.float32),
        ("sieve", "euclidean", np.float64),
        ("sieve", "cosine", np.float32),
        ("sieve", "manhattan", np.float32),
        ("sieve", "manhattan", np.float64),
    ],
)
def test_ragged_sizes_equal_the_reference(rng, method, metric, dtype):
    for n, m, d in SIZES:
        queries, points = (rng.normal(size=(rows, d)).astype(dtype) for rows in (n, m))
        for k in {1, min(m, 5), m}:
            check(method, queries, points, k, metric)


HARD_DATA = {
    "far clusters": lambda rng, X: X + 1e5 * rng.integers(0, 2, (len(X), 1)),
    "mixed scales": lambda rng, X: X * 10.0 ** rng.integers(-4, 5, X.shape[1]),
    "heavy tails": lambda rng, X: rng.standard_cauchy(X.shape),
    "duplicates": lambda rng, X: X[rng.integers(0, 3, len(X))],
    "ties": lambda rng, X: 0.1 * np.eye(X.shape[1])[rng.integers(0, X.shape[1], len(X))] * (X > -1),
    "zero rows": lambda rng, X: X * rng.integers(0, 2, (len(X), 1)),
    "huge": lambda rng, X: X * 1e30,
    "tiny": lambda rng, X: X * 1e-30,
    "tiny beside ordinary": lambda rng, X: X * 1e-25 ** (np.arange(len(X)) % 9 > 0)[:, None],
}


@pytest.mark.parametrize("kind", HARD_DATA)
@pytest.mark.parametrize(
    ("method", "metric"), [("screen", "sqeuclidean"), ("screen", "cosine"), ("sieve", "manhattan")]
)
def test_data_that_defeats_the_bounds_is_still_exact(rng, kind, method, metric):
    X = HARD_DATA[kind](rng, rng.normal(size=(6020, 24))).astype(np.float32)
    check(method, X[:20], X[20:], 4, metric, threads=2)
