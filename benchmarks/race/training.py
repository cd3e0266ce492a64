"""Races of the gradients and the fits."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy import ndarray
from scipy.special import softmax
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, SGDClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

import fastcls
from benchmarks.race.harness import THREADS, Race
from benchmarks.survey.workloads import KINDS
from fastcls import reference
from fastcls.datasets import Dataset

warnings.simplefilter("ignore", ConvergenceWarning)  # five epochs are meant to be too few


def _numpy_loss(name: str, W: ndarray, X: ndarray, y: ndarray, is_flipped: bool) -> tuple:
    """The vectorised formula in float32, in place where it can be."""
    scores = X @ W
    right = (np.arange(len(X)), y)
    if name == "hinge":
        scores += 1 - scores[right][:, None]
        scores[right] = 0
        loss = np.maximum(scores, 0, out=scores).sum()
        derivatives = np.sign(scores, out=scores)
        derivatives[right] = -derivatives.sum(axis=1)
    else:
        scores -= scores.max(axis=1, keepdims=True)
        derivatives = np.exp(scores, out=scores)
        derivatives /= derivatives.sum(axis=1, keepdims=True)
        loss = -np.log(derivatives[right]).sum()
        derivatives[right] -= 1
    return loss / len(X), ((derivatives.T @ X).T if is_flipped else X.T @ derivatives) / len(X)


def gradient(name: str, dtype: str, n_classes: int, target: float, data: Dataset) -> Race:
    rng = np.random.default_rng(0)
    X = data.X_train.reshape(len(data.X_train), -1).astype(dtype)
    return _gradient_race(name, X, n_classes, target, rng)


def many_gradients(_: Dataset) -> Race:
    rng = np.random.default_rng(0)
    return _gradient_race(
        "softmax", rng.standard_normal((10_000, 768), np.float32), 1000, 1.25, rng
    )


def _gradient_race(name: str, X: ndarray, n_classes: int, target: float, rng: Any) -> Race:
    X32 = X.astype(np.float32)
    y = rng.integers(0, n_classes, len(X))
    W = rng.normal(0, 1e-4, (X.shape[1], n_classes)).astype(np.float32)
    expected = getattr(reference, f"{name}_loss")(W, X, y)[1]

    def ten(call: Callable[[], Any]) -> Callable[[], Any]:
        return lambda: [call() for _ in range(10)][-1]

    return Race(
        f"ten {name} gradients, {X.dtype} rows, {len(X):,} × {X.shape[1]}, {n_classes} classes",
        target,
        ten(lambda: getattr(fastcls, f"{name}_loss")(W, X, y, n_jobs=THREADS)),
        {
            order: ten(partial(_numpy_loss, name, W, X32, y, is_flipped))
            for order, is_flipped in {"NumPy, X.T @ G": False, "NumPy, G.T @ X": True}.items()
        },
        lambda ours, theirs: f"the loss differs by {abs(ours[0] - theirs[0]):.1e}",
        lambda ours: np.linalg.norm(ours[1] - expected) < 1e-3 * np.linalg.norm(expected),
    )


def _pixels(images: ndarray) -> ndarray:
    return images.reshape(len(images), -1).astype(np.float32) / 255


def fit(name: str, data: Dataset) -> Race:
    X = _pixels(data.X_train)
    y = data.y_train
    if name == "softmax":
        ours = fastcls.SoftmaxClassifier(C=1)
        reg = 0.5 / len(X)
        goal = 0.3504
        target = 6
        peer = LogisticRegression(solver="newton-cg")
    else:
        ours = fastcls.LinearSVMClassifier(1e-4)
        reg = 1e-4
        goal = 0.4660
        target = 6
        peer = SGDClassifier(n_jobs=THREADS, random_state=0)

    def objective(model: Any) -> float:
        W = np.vstack([model.coef_.T, model.intercept_])
        return getattr(reference, f"{name}_loss")(W, X, y, reg, intercept=True)[0]

    return Race(
        f"a {name} fit on float32 pixels / 255, to an objective of {goal}",
        target,
        lambda: ours.set_params(n_jobs=THREADS).fit(X, y),
        {type(peer).__name__: lambda: peer.fit(X, y)},
        lambda ours, theirs: f"objective {objective(theirs):.5f}; ours {objective(ours):.5f}",
        lambda model: objective(model) <= goal,
    )


def on_either_threads(name: str, call: Callable[[], Any]) -> dict[str, Callable[[], Any]]:
    """On small data a peer is often faster with its BLAS on one thread."""
    return {name: call, f"{name}, 1 thread": threadpool_limits.wrap(1)(call)}


def choose_reg(name: str, _: Dataset) -> Race:
    X, y = load_digits(return_X_y=True)
    if name == "softmax":
        ours = fastcls.SoftmaxClassifierCV(n_jobs=THREADS)
        target = 10
        peer = LogisticRegressionCV(scoring="accuracy")
    else:
        ours = fastcls.LinearSVMClassifierCV(n_jobs=THREADS)
        target = 2
        peer = GridSearchCV(LinearSVC(), {"C": np.logspace(-4, 0, 10)})

    def fit_peer() -> Any:
        with warnings.catch_warnings(action="ignore"):  # of defaults that will change
            return peer.fit(X, y)

    return Race(
        f"ten values of reg for {name}, five folds, the digits",
        target,
        lambda: ours.fit(X, y),
        on_either_threads(type(peer).__name__, fit_peer),
        lambda ours, theirs: (
            f"training accuracy {theirs.score(X, y):.1%}; ours {ours.score(X, y):.1%}"
        ),
        lambda model: model.best_score_ > 0.92,
    )


def probe(_: Dataset) -> Race:
    rng = np.random.default_rng(0)
    y = np.arange(1500) % 2
    X = KINDS["embedding"](rng, rng.normal(size=(1500, 384)) + rng.normal(0, 0.1, (2, 384))[y])
    ours = fastcls.SoftmaxClassifier(C=1, n_jobs=THREADS)
    peer = LogisticRegression(C=1)
    return Race(
        "a two-class probe on 1,500 × 384 made-up embeddings of unit length",
        1,
        lambda: ours.fit(X, y),
        on_either_threads("LogisticRegression", lambda: peer.fit(X, y)),
        lambda ours, theirs: f"agrees on {np.mean(ours.predict(X) == theirs.predict(X)):.1%}",
        lambda model: model.optimality_gap_ <= model.tol,
    )


def softmax_objective(X: Any, y: ndarray, C: float) -> Callable[[Any], float]:
    """Of a model, by scikit-learn's log loss."""

    def objective(model: Any) -> float:
        scores = X @ model.coef_.T.astype(np.float64) + model.intercept_
        penalty = np.sum(np.square(model.coef_, dtype=np.float64)) / (2 * C * len(y))
        return log_loss(y, softmax(scores, axis=1)) + penalty

    return objective


def wide_probe(_: Dataset) -> Race:
    rng = np.random.default_rng(1)
    y = np.arange(50_000) % 1000
    families = rng.normal(0, 0.5, (50, 384))  # related classes are what makes a probe hard
    means = families[np.arange(1000) % 50] + rng.normal(0, 0.4, (1000, 384))
    X = KINDS["embedding"](rng, rng.normal(size=(len(y), 384)) + means[y])
    ours = fastcls.SoftmaxClassifier(C=10, n_jobs=THREADS)
    peer = LogisticRegression(C=10, max_iter=1000)
    objective = softmax_objective(X, y, C=10)
    return Race(
        "a probe of 1,000 classes at C = 10, on 50,000 × 384 made-up embeddings of unit length",
        2,
        lambda: ours.fit(X, y),
        {"LogisticRegression": lambda: peer.fit(X, y)},
        lambda ours, theirs: f"objective {objective(theirs):.5f}; ours {objective(ours):.5f}",
        lambda model: objective(model) <= objective(peer),
    )


def _torch_net(X: ndarray, y: ndarray) -> Callable[[ndarray], ndarray]:
    import torch
    from torch import nn

    torch.set_num_threads(THREADS)
    net = nn.Sequential(nn.Linear(X.shape[1], 100), nn.ReLU(), nn.Linear(100, y.max() + 1))
    adam = torch.optim.Adam(net.parameters(), fused=True)
    rows = torch.from_numpy(X)
    labels = torch.from_numpy(y)
    for _ in range(5):
        for batch in torch.randperm(len(rows)).split(200):
            adam.zero_grad()
            nn.functional.cross_entropy(net(rows.index_select(0, batch)), labels[batch]).backward()
            adam.step()
    return lambda rows: net(torch.from_numpy(rows)).argmax(1).numpy()


def net(data: Dataset) -> Race:
    X = _pixels(data.X_train)
    y = data.y_train
    test = _pixels(data.X_test)
    ours = fastcls.TwoLayerNetClassifier(max_iter=5, early_stopping=False, n_jobs=THREADS)

    def accuracy(predict: Callable[[ndarray], ndarray], rows: ndarray) -> float:
        return np.mean(predict(rows) == data.y_test)

    return Race(
        f"five epochs of {X.shape[1]}-100-10, batch 200, Adam",
        2,
        lambda: ours.fit(data.X_train, y).predict,
        {
            "torch": lambda: _torch_net(X, y),
            "MLPClassifier": lambda: MLPClassifier(max_iter=5).fit(X, y).predict,
        },
        lambda ours, theirs: (
            f"accuracy {accuracy(theirs, test):.1%}; ours {accuracy(ours, data.X_test):.1%}"
        ),
        lambda predict: accuracy(predict, data.X_test) > 0.85,
    )


RACES: dict[str, Callable[[Dataset], Race]] = {
    **{
        f"{name}-{row}": partial(gradient, name, *case)
        for name in ("hinge", "softmax")
        for row, case in {
            "uint8": ("uint8", 10, 4),
            "float32": ("float32", 10, 3),
            "100-classes": ("float32", 100, 1.25),
        }.items()
    },
    "softmax-1000-classes": many_gradients,
    "softmax-fit": partial(fit, "softmax"),
    "hinge-fit": partial(fit, "hinge"),
    "softmax-reg": partial(choose_reg, "softmax"),
    "hinge-reg": partial(choose_reg, "hinge"),
    "probe": probe,
    "probe-1000-classes": wide_probe,
    "net": net,
}
