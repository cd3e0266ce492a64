"""Time what a service does, on the embeddings of `benchmarks.sentences`: add, restrict and wait."""

import os
import subprocess
import sys
import tempfile
import time
from itertools import product

import numpy as np
from sklearn.linear_model import SGDClassifier

import fastcls
from benchmarks import sentences
from benchmarks.race import harness
from benchmarks.race.harness import Race

K = 10
BATCH = 1000  # rows of a stream
PASSES = 3
SINGLE_QUERIES = 300


def additions(rows: np.ndarray, n_queries: int) -> Race:
    """The embeddings are repeated with noise, up to 100,000. The first of them are the queries."""
    rng = np.random.default_rng(0)
    points = rows[rng.integers(len(rows), size=100_000)]
    points += rng.standard_normal(points.shape, np.float32) * points.std()
    labels = rng.integers(10, size=len(points))
    queries = points[:n_queries]

    def by_batches() -> np.ndarray:
        model = fastcls.KNeighborsClassifier(K)
        for start in range(0, len(points), 100):
            model.partial_fit(points[start : start + 100], labels[start : start + 100])
        return model.predict_proba(queries)

    def at_once() -> np.ndarray:
        return fastcls.KNeighborsClassifier(K).fit(points, labels).predict_proba(queries)

    title = f"1,000 additions of 100 rows, and then {len(queries):,} queries"
    is_equal = lambda found: np.array_equal(found, at_once())  # noqa: E731
    return Race(title, 1 / 3, by_batches, {"one fit": at_once}, lambda *_: "", is_equal)


def growth(points: np.ndarray, queries: np.ndarray) -> Race:
    import faiss

    batches = np.array_split(points, 400)

    def ours() -> np.ndarray:
        search = fastcls.NearestNeighbors(n_neighbors=K)
        return [search.partial_fit(batch).kneighbors(queries)[1] for batch in batches][-1]

    def theirs() -> np.ndarray:
        index = faiss.IndexFlatL2(points.shape[1])
        return [index.add(batch) or index.search(queries, K)[1] for batch in batches][-1]

    expected = fastcls.nearest_neighbors(queries, points, K)[1]
    title = f"400 additions of 100 rows, each followed by {len(queries)} queries"
    return Race(title, 0, ours, {"faiss": theirs}, _agreement, lambda ids: (ids == expected).all())


def among(points: np.ndarray, queries: np.ndarray, share: float, at_once: int) -> Race:
    import faiss

    is_chosen = np.random.default_rng(0).random(len(points)) < share
    search = fastcls.NearestNeighbors(n_neighbors=K).fit(points)
    index = faiss.IndexFlatL2(points.shape[1])
    index.add(points)
    calls = np.split(queries, range(at_once, len(queries), at_once))

    def ours() -> np.ndarray:
        return np.vstack([search.kneighbors(some, among=is_chosen)[1] for some in calls])

    def selected(some: np.ndarray) -> np.ndarray:
        bits = np.packbits(is_chosen, bitorder="little")
        selector = faiss.IDSelectorBitmap(bits)
        return index.search(some, K, params=faiss.SearchParameters(sel=selector))[1]

    places = fastcls.nearest_neighbors(queries, points[is_chosen], K)[1]
    expected = np.flatnonzero(is_chosen)[places]
    title = f"{len(queries):,} queries, {at_once:,} at a time, among {share:.0%} of the rows"
    peers = {"faiss IDSelector": lambda: np.vstack(list(map(selected, calls)))}
    return Race(title, 0, ours, peers, _agreement, lambda ids: (ids == expected).all())


def _agreement(ours: np.ndarray, theirs: np.ndarray) -> str:
    return f"{np.mean(ours == theirs):.2%} of its neighbours are right"


def stream(rows: np.ndarray, topics: np.ndarray) -> Race:
    test, train = np.split(rows, [sentences.QUERIES])
    truth, labels = np.split(topics, [sentences.QUERIES])
    classes = np.unique(topics)

    def accuracy(model: fastcls.SoftmaxClassifier) -> float:
        for _, start in product(range(PASSES), range(0, len(train), BATCH)):
            model.partial_fit(train[start : start + BATCH], labels[start : start + BATCH], classes)
        return model.score(test, truth)

    full = fastcls.SoftmaxClassifier().fit(train, labels).score(test, truth)
    return Race(
        f"{PASSES} passes in batches of {BATCH:,}; the full fit gets {full:.1%} right",
        0,
        lambda: accuracy(fastcls.SoftmaxClassifier(solver="sgd", random_state=0)),
        {"scikit-learn": lambda: accuracy(SGDClassifier("log_loss", random_state=0, n_jobs=-1))},
        lambda ours, theirs: f"{theirs:.1%} are right, and {ours:.1%} of ours",
        lambda ours: ours > full - 0.04,
    )


def print_waits(points: np.ndarray, queries: np.ndarray) -> None:
    """Each in a new process. The first two have an empty cache."""
    print(f"\nwaits: {len(queries)} single queries of a loaded model")
    with tempfile.TemporaryDirectory() as folder:
        fastcls.save(fastcls.NearestNeighbors(n_neighbors=K).fit(points), f"{folder}/model")
        np.save(f"{folder}/queries.npy", queries)
        for cache, first_call in ("a", "nothing"), ("b", "warm_up"), ("b", "warm_up"):
            command = sys.executable, "-m", "benchmarks.service", folder, first_call
            variables = os.environ | {"NUMBA_CACHE_DIR": f"{folder}/{cache}"}
            subprocess.run(command, env=variables, check=True)


def serve(folder: str, first_call: str) -> None:
    model = fastcls.load(f"{folder}/model")
    start = time.perf_counter()
    if first_call == "warm_up":
        model.warm_up()
    warming = time.perf_counter() - start
    times = []
    for query in np.load(f"{folder}/queries.npy"):
        start = time.perf_counter()
        model.kneighbors([query])
        times.append(time.perf_counter() - start)
    median = np.median(times)
    print(
        f"  {first_call:8}{warming:5.1f} s; the median takes {1000 * median:.2f} ms, "
        f"and the slowest {max(times) / median:,.1f} times that"
    )


def main() -> None:
    rows = sentences.embeddings()
    queries, points = np.split(rows, [sentences.QUERIES])
    harness.set_up()
    for count in 100, 1000, 100_000:
        harness.run(f"additions-{count}", additions(points, count), 3)
    harness.run("growth", growth(points, queries[:10]), 3)
    for share, at_once in product([0.01, 0.5], [1, 10, 1000]):
        race = among(points, queries[: 100 * at_once][:1000], share, at_once)
        harness.run(f"among-{share:g}-{at_once}", race, 3)
    harness.run("stream", stream(rows, sentences.topics()), 1)
    print_waits(points, queries[:SINGLE_QUERIES])


if __name__ == "__main__":
    serve(*sys.argv[1:]) if sys.argv[1:] else main()
