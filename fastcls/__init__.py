"""Exact, fast classic classifiers: kNN, multiclass SVM, softmax and a two-layer net."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING, Any

from fastcls import _unpickle
from fastcls._about import __version__, show_config
from fastcls._runtime import forks as _forks

if TYPE_CHECKING:
    from fastcls import datasets, reference
    from fastcls._search.index import nearest_neighbors
    from fastcls._search.pairwise import pairwise_distances
    from fastcls._search.vote import knn_vote
    from fastcls._store.files import load, save
    from fastcls._training.functions import hinge_loss, softmax_loss, two_layer_loss
    from fastcls._training.gradient_check import gradient_check
    from fastcls.estimators._linear import LinearSVMClassifier, SoftmaxClassifier
    from fastcls.estimators._linear_cv import LinearSVMClassifierCV, SoftmaxClassifierCV
    from fastcls.estimators._logistic import LogisticRegression
    from fastcls.estimators._nearest import KNeighborsTransformer, NearestNeighbors
    from fastcls.estimators._neighbors import KNeighborsClassifier
    from fastcls.estimators._neighbors_cv import KNeighborsClassifierCV
    from fastcls.estimators._net import TwoLayerNetClassifier
    from fastcls.estimators._table_encoder import TableEncoder

# Each is imported at its first use, so that no job waits for a library that it does not need.
_LAZY_MODULES = {"datasets", "distributed", "plot", "reference"}
_LAZY_NAMES = {
    "nearest_neighbors": "_search.index",
    "pairwise_distances": "_search.pairwise",
    "knn_vote": "_search.vote",
    "gradient_check": "_training.gradient_check",
    "hinge_loss": "_training.functions",
    "softmax_loss": "_training.functions",
    "two_layer_loss": "_training.functions",
    "load": "_store.files",
    "save": "_store.files",
    "TwoLayerNetClassifier": "estimators._net",
    "LinearSVMClassifier": "estimators._linear",
    "SoftmaxClassifier": "estimators._linear",
    "LinearSVMClassifierCV": "estimators._linear_cv",
    "SoftmaxClassifierCV": "estimators._linear_cv",
    "LogisticRegression": "estimators._logistic",
    "KNeighborsClassifier": "estimators._neighbors",
    "KNeighborsClassifierCV": "estimators._neighbors_cv",
    "KNeighborsTransformer": "estimators._nearest",
    "TableEncoder": "estimators._table_encoder",
    "NearestNeighbors": "estimators._nearest",
}

__all__ = [
    "KNeighborsClassifier",
    "KNeighborsClassifierCV",
    "KNeighborsTransformer",
    "LinearSVMClassifier",
    "LinearSVMClassifierCV",
    "LogisticRegression",
    "NearestNeighbors",
    "SoftmaxClassifier",
    "SoftmaxClassifierCV",
    "TableEncoder",
    "TwoLayerNetClassifier",
    "__version__",
    "datasets",
    "gradient_check",
    "hinge_loss",
    "knn_vote",
    "load",
    "nearest_neighbors",
    "pairwise_distances",
    "reference",
    "save",
    "show_config",
    "softmax_loss",
    "two_layer_loss",
]

_unpickle.forward_moved_classes()


def __getattr__(name: str) -> Any:
    with _forks.importing():
        if name in _LAZY_MODULES:
            return _import_module(f"fastcls.{name}")
        if name in _LAZY_NAMES:
            globals()[name] = getattr(_import_module(f"fastcls.{_LAZY_NAMES[name]}"), name)
            return globals()[name]
    raise AttributeError(f"module 'fastcls' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_LAZY_MODULES - set(__all__)]
