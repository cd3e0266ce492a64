"""Races of short calls: fits of a few rows, and predictions."""

from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.svm import LinearSVC

import fastcls
from benchmarks.race.harness import THREADS, Race
from benchmarks.race.training import on_either_threads
from fastcls.datasets import Dataset

_SHOTS = 8  # rows of each class, as benchmarks of embeddings draw them


def few_shot(name: str, data: Dataset) -> Race:
    chosen = np.concatenate([np.flatnonzero(data.y_test == label)[:_SHOTS] for label in range(5)])
    X = data.X_test[chosen].reshape(len(chosen), -1).astype(np.float32)
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    y = data.y_test[chosen]
    if name == "softmax":
        ours, peer = fastcls.SoftmaxClassifier(C=1), LogisticRegression()
    else:
        ours, peer = fastcls.LinearSVMClassifier(C=1), LinearSVC()
    return Race(
        f"{name} on {_SHOTS} unit rows of each of five classes",
        1.5,
        lambda: ours.fit(X, y),
        on_either_threads(type(peer).__name__, lambda: peer.fit(X, y)),
        lambda ours, theirs: f"agrees on {np.mean(ours.predict(X) == theirs.predict(X)):.1%}",
        lambda model: model.optimality_gap_ <= model.tol,
    )


def predict(name: str, data: Dataset) -> Race:
    X = (data.X_train.reshape(len(data.X_train), -1) / 255).astype(np.float32)
    if name == "softmax":
        ours = fastcls.SoftmaxClassifier(n_jobs=THREADS)
        peer = LogisticRegression(max_iter=20)
    else:
        ours = fastcls.TwoLayerNetClassifier(max_iter=2, n_jobs=THREADS)
        peer = MLPClassifier(max_iter=2)
    for model in ours, peer:
        model.fit(X[:5000], data.y_train[:5000])
    return Race(
        f"the {name}'s probabilities for float32 pixels",
        1.5 if name == "softmax" else 1.2,
        lambda: ours.predict_proba(X),
        {"scikit-learn": lambda: peer.predict_proba(X)},
        lambda _, theirs: f"in {theirs.dtype}",
        lambda shares: np.mean(shares.argmax(axis=1) == data.y_train) > 0.7,
    )


RACES: dict[str, Callable[[Dataset], Race]] = {
    "few-shot-softmax": partial(few_shot, "softmax"),
    "few-shot-svm": partial(few_shot, "svm"),
    "predict-softmax": partial(predict, "softmax"),
    "predict-net": partial(predict, "net"),
}
