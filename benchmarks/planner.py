"""Hold the planner to the clock: time its choice, and each other route that it thinks is close."""

import sys
import time
from collections.abc import Iterator
from unittest.mock import patch

import numpy as np
from numpy import ndarray

import fastcls
from benchmarks.race import graphs
from benchmarks.race.__main__ import FASHION_MNIST
from benchmarks.race.harness import THREADS
from fastcls._search import costs, planner
from fastcls._search.facts import Facts, Route

CLOSE = 2.5  # times the estimate for the choice
RIVALS = 4
ROWS = 60_000
SEARCHES = (300, 5), (3000, 5), (3000, 100), (10_000, 20), (0, 15)  # queries and k; 0 is a graph
GRAPH_ROWS = 20_000


def tables() -> Iterator[tuple[str, ndarray]]:
    data = fastcls.datasets.load(sys.argv[1] if sys.argv[1:] else FASHION_MNIST)
    rng = np.random.default_rng(0)
    yield "pixels", graphs.pixels(data)[:ROWS]
    yield "components", graphs.components(data)[:ROWS]
    yield "patches", graphs.patches(data, ROWS)
    centres = 3 * rng.normal(size=(300, 64))
    yield "clusters", rng.choice(centres, ROWS) + rng.normal(size=(ROWS, 64))
    for width in 4, 8, 16, 128:
        yield f"noise-{width}", rng.normal(size=(ROWS, width))


def seconds(queries: ndarray, points: ndarray, k: int, forced: Route | None) -> tuple[float, Facts]:
    """The better of two searches, and what the planner knew."""
    choose = planner.choose
    known = []

    def choose_or_force(facts: Facts) -> planner.Choice:
        if facts.n_points != len(points):  # a sample of them
            return choose(facts)
        known.append(facts)
        return planner.Choice(forced, "it was forced") if forced else choose(facts)

    times = []
    with patch.object(planner, "choose", choose_or_force):
        for _ in range(2):
            start = time.perf_counter()
            fastcls.nearest_neighbors(queries, points, k, n_jobs=THREADS)
            times.append(time.perf_counter() - start)
    return min(times), known[-1]


def regret(queries: ndarray, points: ndarray, k: int) -> float:
    """The time of the planner's choice over that of the best route."""
    taken, facts = seconds(queries, points, k, None)
    chosen = planner.choose(facts).route
    estimates = {
        route: costs.total(facts._replace(ready=None), route) for route in planner.routes(facts)
    }
    close = [route for route in estimates if estimates[route] < CLOSE * estimates[chosen]]
    times = {chosen: taken}
    for route in sorted(close, key=estimates.__getitem__)[:RIVALS]:
        if route != chosen:
            times[route] = seconds(queries, points, k, route)[0]
    for route, each in times.items():
        estimate = estimates[route] / THREADS / 1e9
        print(
            f"  {route.plan.name:12}{route.projected or '':4}{each:8.3f} s against {estimate:.3f}"
        )
    return taken / min(times.values())


def main() -> None:
    regrets = []
    for name, rows in tables():
        for n_queries, k in SEARCHES:
            points = rows[n_queries:] if n_queries else rows[:GRAPH_ROWS]
            queries = rows[:n_queries] if n_queries else points
            print(
                f"{name}: {len(queries):,} queries on {len(points):,} points, k = {k}", flush=True
            )
            regrets.append(regret(queries, points, k))
    mean = np.exp(np.log(regrets).mean())
    print(
        f"Over the best route's time: {mean:.2f} in the geometric mean, {max(regrets):.2f} at worst"
    )


if __name__ == "__main__":
    main()
