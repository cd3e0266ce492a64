"""Races on sparse features: the TF-IDF of Debian's `fortunes`, whose topics are the classes."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

import fastcls
from benchmarks.race.harness import THREADS, Race
from benchmarks.race.training import on_either_threads, softmax_objective
from fastcls.datasets import Dataset

FORTUNES = Path("/usr/share/games/fortunes")


def fortunes() -> tuple[Any, np.ndarray]:
    if not FORTUNES.is_dir():
        raise SystemExit(f"There is no folder {FORTUNES}. Install Debian's fortunes.")
    texts = []
    labels = []
    topics = sorted(path for path in FORTUNES.iterdir() if path.is_file() and not path.suffix)
    for label, path in enumerate(topics):
        entries = [text for text in re.split(r"(?m)^%$", path.read_text("utf-8")) if text.strip()]
        texts += entries
        labels += [label] * len(entries)
    return TfidfVectorizer(min_df=2).fit_transform(texts), np.array(labels)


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


def knn(_: Dataset) -> Race:
    X, y = fortunes()
    queries = X[::15]
    ours = fastcls.KNeighborsClassifier(metric="cosine", n_jobs=THREADS)
    peer = KNeighborsClassifier(metric="cosine")
    return Race(
        _title(f"cosine kNN for {queries.shape[0]:,} queries", X, y),
        0,
        lambda: ours.fit(X, y).kneighbors(queries)[0],
        {"scikit-learn": lambda: peer.fit(X, y).kneighbors(queries)[0]},
        lambda ours, theirs: f"the distances differ by {abs(ours - theirs).max():.1e}",
        lambda distances: np.allclose(distances, peer.kneighbors(queries)[0], atol=1e-9),
    )


RACES = {"text-softmax": softmax, "text-svm": svm, "text-knn": knn}
