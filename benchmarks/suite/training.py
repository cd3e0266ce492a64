"""The losses and the fits."""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np

from .common import _Call, clusters, documents, feature, fill_disk_cache

DTYPES = ["uint8", "float32", "float64"]
FITS = {
    "svm": ("LinearSVMClassifier", {"reg": 1.0}),
    "svm-sgd": ("LinearSVMClassifier", {"reg": 1.0, "solver": "sgd", "max_iter": 5}),
    "svm-cv": ("LinearSVMClassifierCV", {"regs": 3, "cv": 2}),
    "softmax": ("SoftmaxClassifier", {"reg": 1.0}),
    "softmax-sgd": ("SoftmaxClassifier", {"reg": 1.0, "solver": "sgd", "max_iter": 5}),
    "softmax-cv": ("SoftmaxClassifierCV", {"regs": 3, "cv": 2}),
    "net": ("TwoLayerNetClassifier", {"max_iter": 5}),
}


def setup_cache() -> None:
    fill_disk_cache(LinearLoss, NetLoss, Fit, SmallFit, SparseFit, ManyClasses, Predict)


setup_cache.timeout = 600  # a new commit compiles every kernel


def _weights(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).normal(0, 1e-3, shape).astype(np.float32)


class LinearLoss(_Call):
    param_names = ("loss", "dtype", "classes")
    params = (["hinge_loss", "softmax_loss"], DTYPES, [10, 100])

    def prepare(self, name: str, dtype: str, classes: int) -> Callable:
        return partial(feature(name), _weights(784, classes), *clusters(20_000, 784, dtype))


class NetLoss(_Call):
    param_names = ("dtype",)
    params = (DTYPES,)

    def prepare(self, dtype: str) -> Callable:
        shapes = {"W1": (784, 100), "b1": (100,), "W2": (100, 10), "b2": (10,)}
        params = {name: _weights(*shape) for name, shape in shapes.items()}
        return partial(feature("two_layer_loss"), params, *clusters(20_000, 784, dtype))


class Fit(_Call):
    param_names = ("model", "dtype")
    params = (list(FITS), DTYPES[:2])

    def prepare(self, key: str, dtype: str) -> Callable:
        name, options = FITS[key]
        warnings.simplefilter("ignore", UserWarning)  # five epochs are meant to be too few
        model = feature(name)(random_state=0, **options)
        return partial(model.fit, *clusters(10_000, 256, dtype, spread=10))  # the classes overlap


class SmallFit(_Call):
    """From the fixed cost of a fit, through the compiled loops and the span, to beyond them."""

    param_names = ("model", "rows", "features", "classes")
    params = (["LinearSVMClassifier", "SoftmaxClassifier"], [80, 1500], [10, 384], [2, 10])

    def prepare(self, name: str, n_rows: int, width: int, classes: int) -> Callable:
        X, y = clusters(n_rows, width, "float32", spread=10)
        return partial(feature(name)(1.0).fit, X, y % classes)


class Predict(_Call):
    param_names = ("model", "rows", "dtype")
    params = (["SoftmaxClassifier", "TwoLayerNetClassifier"], [1, 20_000], DTYPES)

    def prepare(self, name: str, n_rows: int, dtype: str) -> Callable:
        warnings.simplefilter("ignore", UserWarning)  # two steps are meant to be too few
        model = feature(name)(max_iter=2).fit(*clusters(1000, 784, "float32"))
        return partial(model.predict_proba, clusters(n_rows, 784, dtype)[0])


class SparseFit(_Call):
    param_names = ("model", "classes")
    params = (["LinearSVMClassifier", "SoftmaxClassifier"], [2, 20])

    def prepare(self, name: str, classes: int) -> Callable:
        model = feature(name)(1e-4)
        if not model.__sklearn_tags__().input_tags.sparse:
            raise NotImplementedError("This commit takes no sparse rows.")
        return partial(model.fit, *documents(20_000, 20_000, 25, classes))


class ManyClasses(_Call):
    param_names = ("job",)
    params = (["gradient", "fit"],)

    def prepare(self, job: str) -> Callable:
        rng = np.random.default_rng(0)
        y = np.arange(10_000) % 1000
        X = rng.normal(size=(len(y), 128)) + rng.normal(0, 0.5, (1000, 128))[y]
        X = (X / np.linalg.norm(X, axis=1, keepdims=True)).astype(np.float32)
        if job == "gradient":
            return partial(feature("softmax_loss"), _weights(128, 1000), X, y)
        return partial(feature("SoftmaxClassifier")(C=10).fit, X, y)
