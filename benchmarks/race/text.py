"""Races on sparse features: the TF-IDF of Debian's `fortunes`, whose topics are the classes."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import LinearSVC

import fastcls
from benchmarks import corpora
from benchmarks.race.harness import THREADS, Race
from benchmarks.race.training import on_either_threads, softmax_objective
from fastcls.datasets import Dataset

_K = 10


def fortunes(**options: Any) -> tuple[Any, np.ndarray]:
    texts, topics = zip(*corpora.fortunes())
    labels = np.unique(topics, return_inverse=True)[1]
    return TfidfVectorizer(min_df=2, **options).fit_transform(texts), labels


def _title(job: str, X: Any, y: np.ndarray) -> str:
    return f"{job} on text, {X.shape[0]:,} × {X.shape[1]:,}, {y.max() + 1} classes"


def softmax(_: Dataset) -> Race:
    X, y = fortunes()
    ours = fastcls.SoftmaxClassifier(C=10, n_jobs=THREADS)
    peer = LogisticRegression(C=10, max_iter=1000)
    objective = softmax_objective(X, y, C=10)
    return Race(
        _title("softmax at C = 10", X, y),
        5,
        lambda: ours.fit(X, y),
        on_either_threads("LogisticRegression", lambda: peer.fit(X, y)),
        lambda ours, theirs: f"objective {objective(theirs):.5f}; ours {objective(ours):.5f}",
        lambda model: objective(model) <= objective(peer),
    )


def svm(_: Dataset) -> Race:
    X, y = fortunes()
    is_held = np.arange(len(y)) % 5 == 0

    def ours(X: Any, y: np.ndarray) -> Any:
        return fastcls.LinearSVMClassifier(2 / len(y), n_jobs=THREADS).fit(X, y)

    def accuracy(fit: Callable[..., Any]) -> str:
        return f"{fit(X[~is_held], y[~is_held]).score(X[is_held], y[is_held]):.1%}"

    return Race(
        _title("an SVM at reg = 2 / N", X, y),
        2,
        lambda: ours(X, y),
        {"LinearSVC": lambda: LinearSVC().fit(X, y)},
        lambda *_: f"with a fifth held out, {accuracy(LinearSVC().fit)}; ours {accuracy(ours)}",
        lambda model: model.optimality_gap_ <= model.tol,
    )


def knn(options: dict[str, Any], _: Dataset) -> Race:
    """The specialists multiply unit rows in float32. Each contender returns its distances."""
    rows, y = fortunes(dtype=np.float32, **options)
    is_query = np.arange(len(y)) % 5 == 0
    queries, X = rows[is_query], rows[~is_query]

    def search(kind: type) -> np.ndarray:
        return kind(n_neighbors=_K, metric="cosine", n_jobs=THREADS).fit(X).kneighbors(queries)[0]

    def multiply(library: str) -> Any:
        top_n = import_module(library).sp_matmul_topn
        return top_n(queries, X.T.tocsr(), top_n=_K, sort=True, n_threads=THREADS)

    def compare(ours: np.ndarray, theirs: Any) -> str:
        is_matrix = hasattr(theirs, "tocsr")
        nearest = 1 - theirs.max(axis=1).toarray().ravel() if is_matrix else theirs[:, 0]
        return f"the least distances differ by {abs(ours[:, 0] - nearest).max():.1e}"

    def check(distances: np.ndarray) -> bool:
        expected = fastcls.reference.nearest_neighbors(queries[::1000], X, _K, "cosine")
        return np.array_equal(distances[::1000], expected[0])

    return Race(
        _title(f"cosine kNN for {queries.shape[0]:,} queries", X, y),
        1.2,
        partial(search, fastcls.NearestNeighbors),
        {
            "scikit-learn": partial(search, NearestNeighbors),
            "sp-matmul-rs": partial(multiply, "sp_matmul_rs"),
            "sparse-dot-topn": partial(multiply, "sparse_dot_topn"),
        },
        compare,
        check,
    )


RACES = {
    "text-softmax": softmax,
    "text-svm": svm,
    "text-knn": partial(knn, {}),
    "text-knn-3-grams": partial(knn, {"analyzer": "char_wb", "ngram_range": (3, 3)}),
    "text-knn-rare-words": partial(knn, {"stop_words": "english"}),
}
