"""Times whole processes, over that of a script which runs scikit-learn's kNN on the irises."""

import os
import subprocess
import sys
import tempfile
from time import perf_counter

ROUNDS = 3
ON_IRISES = """
from sklearn.datasets import load_iris
from {} import {} as Model
X, y = load_iris(return_X_y=True)
Model().fit(X, y).predict(X)
"""
SMALL_SEARCH = """
import numpy as np, fastcls
X = np.random.default_rng(0).random((150, 4))
fastcls.nearest_neighbors(X, X, 5)
"""
PEER = ["-c", ON_IRISES.format("sklearn.neighbors", "KNeighborsClassifier")]
JOBS = {
    "a small search": ["-c", SMALL_SEARCH],
    **{
        name: ["-c", ON_IRISES.format("fastcls", f"{name}Classifier")]
        for name in ("KNeighbors", "Softmax", "LinearSVM", "TwoLayerNet")
    },
    "evaluate": ["-m", "fastcls", "evaluate"],
}


def seconds(arguments: list[str], cache: str) -> float:
    started = perf_counter()
    variables = os.environ | {"NUMBA_CACHE_DIR": cache}
    subprocess.run([sys.executable, *arguments], env=variables, check=True, capture_output=True)
    return perf_counter() - started


def main() -> None:
    for name in sys.argv[1:] or JOBS:
        rounds = []
        for _ in range(ROUNDS):
            with tempfile.TemporaryDirectory() as cache:
                rounds.append([seconds(job, cache) for job in (PEER, JOBS[name], JOBS[name])])
        peer, empty, warm = map(min, zip(*rounds))
        ratios = f"empty cache {empty / peer:.2f}×, warm {warm / peer:.2f}×"
        print(f"{name:16}{ratios}, of {peer:.2f} s", flush=True)


if __name__ == "__main__":
    main()
