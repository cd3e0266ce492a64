"""Races that fill a table: of distances, or of scores for each k."""

from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn import metrics, neighbors
from sklearn.model_selection import GridSearchCV

import fastcls
from benchmarks.race.harness import THREADS, Race
from fastcls.datasets import Dataset


def matrix(dtype: str, target: float, data: Dataset) -> Race:
    X, Y = (rows.reshape(len(rows), -1) for rows in (data.X_test[:2000], data.X_train[:10_000]))
    if dtype != "uint8":
        X = (X / 255).astype(dtype)
        Y = (Y / 255).astype(dtype)
    rtol = {"uint8": 0, "float32": 1e-4, "float64": 1e-10}[dtype]
    return Race(
        f"{dtype} euclidean distances, {len(X):,} × {len(Y):,} × {X.shape[1]}",
        target,
        lambda: fastcls.pairwise_distances(X, Y, n_jobs=THREADS),
        {"scikit-learn": lambda: metrics.pairwise_distances(X, Y)},
        lambda ours, theirs: f"differs by at most {np.max(abs(ours - theirs)):.1e}",
        lambda ours: np.allclose(
            ours[::99], fastcls.reference.pairwise_distances(X[::99], Y), rtol, 0
        ),
    )


def choose_k(data: Dataset) -> Race:
    X = data.X_train[:10_000].reshape(10_000, -1)
    y = data.y_train[:10_000]
    X32 = X.astype(np.float32)
    ours = fastcls.KNeighborsClassifierCV(n_jobs=THREADS)

    def grid(model: object, rows: np.ndarray) -> np.ndarray:
        search = GridSearchCV(model, {"n_neighbors": ours.n_neighbors})
        return search.fit(rows, y).cv_results_["mean_test_score"]

    return Race(
        "ten values of k, five folds, 10,000 images",
        30,
        lambda: ours.fit(X, y).cv_results_["mean_test_score"],
        {"GridSearchCV": lambda: grid(neighbors.KNeighborsClassifier(n_jobs=THREADS), X32)},
        lambda ours, theirs: f"scores differ by at most {np.max(abs(ours - theirs)):.1e}",
        lambda scores: (scores == grid(fastcls.KNeighborsClassifier(), X)).all(),
    )


RACES: dict[str, Callable[[Dataset], Race]] = {
    "matrix-uint8": partial(matrix, "uint8", 3),
    "matrix-float32": partial(matrix, "float32", 2),
    "matrix-float64": partial(matrix, "float64", 1),
    "choose-k": choose_k,
}
