"""Race the models against scikit-learn's defaults on workloads drawn at random.

One benchmark shows one shape of data. This draws the size, the classes, the kind of features and
the penalty. Exits 1 if a fit warns or ends above the peer's objective, or a neighbour is wrong.
"""

import argparse
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from statistics import geometric_mean
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

import fastcls
from benchmarks.race import harness
from benchmarks.survey.workloads import RACED, Workload, draw

MOST_RATIO = 10  # in the mean, so that a peer's failure cannot hide one of ours
_MOST_TURNS = 5
_ENOUGH_SECONDS = 1.0
_PAUSE = 0.1  # seconds for the last contender's threads to stop spinning
_ALLOWED_EXCESS = 2e-3  # twice the default tol
_KS = (1, 5, 5, 20, 50)
_METRICS = ("euclidean",) * 4 + ("manhattan", "cosine")
_MOST_QUERIES = {"euclidean": 3000, "cosine": 3000, "manhattan": 400}  # to spare the peer
_CHECKED = 5  # queries


def contenders(name: str, workload: Workload) -> tuple[Any, Any]:
    if name == "svm":  # the peer minimises a smoother loss, but it is what users would pick
        return fastcls.LinearSVMClassifier(workload.reg), LinearSVC(C=workload.C)
    n_vectors = 2 if workload.y.max() == 1 else 1  # of ours, for each one of the peer's
    peer = LogisticRegression(C=n_vectors * workload.C, max_iter=1000)
    return fastcls.SoftmaxClassifier(workload.reg), peer


def softmax_objective(model: Any, workload: Workload) -> float:
    W = np.vstack([model.coef_.T, model.intercept_])
    if W.shape[1] == 1:
        W = np.hstack([-W, W]) / 2
    loss, _ = fastcls.reference.softmax_loss(
        W, workload.X, workload.y, workload.reg, intercept=True
    )
    return loss


def best_times(calls: list[Callable[[], Any]], pause: float = _PAUSE) -> list[float]:
    turns: list[list[float]] = []
    while len(turns) < _MOST_TURNS and np.sum(turns) < _ENOUGH_SECONDS:
        turns.append([])
        for call in calls:
            time.sleep(pause)
            start = time.perf_counter()
            call()
            turns[-1].append(time.perf_counter() - start)
    return np.min(turns, axis=0).tolist()


def race_fit(name: str, workload: Workload) -> tuple[float, str]:
    """The peer's time over ours, and what was wrong with our fit."""
    ours, peer = contenders(name, workload)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        ours.fit(workload.X, workload.y)  # which also loads the kernels
    fault = "WARNED" if caught else ""
    with warnings.catch_warnings(action="ignore"):
        our_time, peer_time = best_times(
            [partial(m.fit, workload.X, workload.y) for m in (ours, peer)]
        )
    if name == "softmax":
        excess = softmax_objective(ours, workload) / softmax_objective(peer, workload) - 1
        if excess > _ALLOWED_EXCESS:
            fault = f"{excess:.1%} ABOVE THE PEER"
    ratio = peer_time / our_time
    print(f"{workload}{1e3 * our_time:9.1f} ms{ratio:8.2f}×  {fault}", flush=True)
    return ratio, fault


def race_search(workload: Workload, rng: np.random.Generator) -> tuple[float, str]:
    """The same for kNN's fit plus predict. The last rows are the queries."""
    k = int(rng.choice(_KS))
    metric = str(rng.choice(_METRICS))
    n_queries = min(len(workload.X) // 4, _MOST_QUERIES[metric])
    (X, queries) = np.split(workload.X, [-n_queries])
    y = workload.y[:-n_queries]
    ours = fastcls.KNeighborsClassifier(k, metric=metric)
    peer = KNeighborsClassifier(k, metric=metric)
    found = ours.fit(X, y).kneighbors(queries)[1][:_CHECKED]
    expected = fastcls.reference.nearest_neighbors(queries[:_CHECKED], X, k, metric)[1]
    fault = "" if np.array_equal(found, expected) else "WRONG NEIGHBOURS"
    our_time, peer_time = best_times(
        [lambda: ours.fit(X, y).predict(queries), lambda: peer.fit(X, y).predict(queries)]
    )
    ratio = peer_time / our_time
    shape = f"{len(X)} × {X.shape[1]}, k = {k}, {metric}"
    print(f"{workload.kind:11}{shape:37}{1e3 * our_time:9.1f} ms{ratio:8.2f}×  {fault}", flush=True)
    return ratio, fault


def race(name: str, seed: int, number: int) -> tuple[float, str]:
    workload = draw(RACED[name], seed, number)
    if name == "knn":
        return race_search(workload, np.random.default_rng([number, seed, 1]))
    return race_fit(name, workload)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.survey", description=__doc__)
    parser.add_argument("model", choices=list(RACED))
    parser.add_argument("--seed", type=int, default=0, help="default: %(default)s")
    parser.add_argument("--count", type=int, default=40, help="default: %(default)s")
    args = parser.parse_args()
    if args.count < 1 or args.seed < 0:
        parser.error("--count must be at least 1, and --seed at least 0.")

    harness.set_up()
    ratios, faults = zip(*(race(args.model, args.seed, number) for number in range(args.count)))
    mean = geometric_mean(min(ratio, MOST_RATIO) for ratio in ratios)
    print(f"geometric mean {mean:.2f}×, worst {min(ratios):.2f}×, {sum(map(bool, faults))} faults")
    sys.exit(any(faults))


if __name__ == "__main__":
    main()
