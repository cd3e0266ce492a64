"""Distances, the search, the vote and the classifiers built on them."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .common import _Call, clusters, documents, feature, fill_disk_cache

DTYPES = ["uint8", "float32", "float64"]
METRICS = ["euclidean", "manhattan", "cosine", "inner_product"]


def setup_cache() -> None:
    fill_disk_cache(SearchBySize, SearchByMetric, Radius, Matrix, Vote, Classifier, OneQuery)
    fill_disk_cache(Sparse, Bits, Graph, Additions, Among)


setup_cache.timeout = 600  # a new commit compiles every kernel


def _search(rows: int, features: int, dtype: str, metric: str) -> Callable:
    points = clusters(rows, features, dtype)[0]
    queries = clusters(500, features, dtype, 1)[0]
    return partial(feature("nearest_neighbors"), queries, points, 5, metric)


class SearchBySize(_Call):
    param_names = ("rows", "features", "dtype")
    params = ([200, 2_000, 20_000, 100_000], [3, 64, 784], DTYPES[:2])

    def prepare(self, rows: int, features: int, dtype: str) -> Callable:
        return _search(rows, features, dtype, "euclidean")


class SearchByMetric(_Call):
    param_names = ("dtype", "metric")
    params = (DTYPES, METRICS)

    def prepare(self, dtype: str, metric: str) -> Callable:
        return _search(20_000, 784, dtype, metric)


class Sparse(_Call):
    param_names = ("job", "metric")
    params = (["search", "matrix"], METRICS)

    def prepare(self, job: str, metric: str) -> Callable:
        X = documents(20_000, 5000, 20, n_classes=2)[0]
        if job == "matrix":
            return partial(feature("pairwise_distances"), X[:500], X[:5000], metric)
        return partial(feature("nearest_neighbors"), X[:500], X, 5, metric)


class Bits(_Call):
    param_names = ("bits", "metric")
    params = ([256, 2048], ["hamming", "jaccard"])

    def prepare(self, bits: int, metric: str) -> Callable:
        X = clusters(20_000, bits, "uint8")[0] > 128
        return partial(feature("nearest_neighbors"), X[:500], X, 5, metric)


class Graph(_Call):
    param_names = ("rows", "features")
    params = ([5_000, 30_000], [3, 50, 384])

    def prepare(self, rows: int, features: int) -> Callable:
        X = clusters(rows, features, "float32")[0]
        return partial(feature("KNeighborsTransformer")(n_neighbors=14).fit_transform, X)


class Radius(_Call):
    param_names = ("dtype",)
    params = (DTYPES[:2],)

    def prepare(self, dtype: str) -> Callable:
        points = clusters(20_000, 784, dtype)[0]
        queries = clusters(500, 784, dtype, 1)[0]
        search = feature("NearestNeighbors")(n_neighbors=20)
        radius = np.median(search.fit(points).kneighbors(queries)[0][:, -1])
        return lambda: search.fit(points).radius_neighbors(queries, radius)


class Matrix(_Call):
    param_names = ("dtype", "metric")
    params = (DTYPES, METRICS)

    def prepare(self, dtype: str, metric: str) -> Callable:
        X = clusters(500, 784, dtype, 1)[0]
        Y = clusters(5000, 784, dtype)[0]
        return partial(feature("pairwise_distances"), X, Y, metric)


class Vote(_Call):
    param_names = ("k", "classes")
    params = ([5, 100], [10, 1000])

    def prepare(self, k: int, classes: int) -> Callable:
        rng = np.random.default_rng(0)
        labels = rng.integers(classes, size=(20_000, k))
        weights = rng.random((20_000, k))
        return partial(feature("knn_vote"), labels, classes, weights)


class Classifier(_Call):
    param_names = ("model", "dtype")
    params = (["KNeighborsClassifier", "KNeighborsClassifierCV"], DTYPES[:2])

    def prepare(self, name: str, dtype: str) -> Callable:
        model = feature(name)()
        (X, y) = clusters(5000, 784, dtype)
        return lambda: model.fit(X, y).predict(X[:1000])


class OneQuery(_Call):
    param_names = ("dtype",)
    params = (DTYPES[:2],)

    def prepare(self, dtype: str) -> Callable:
        X, y = clusters(20_000, 784, dtype)
        model = feature("KNeighborsClassifier")().fit(X, y)
        model.predict(X[:100])  # which packs the rows
        return partial(model.predict, clusters(1, 784, dtype, 1)[0])


class Additions(_Call):
    def prepare(self) -> Callable:
        X = clusters(20_000, 384, "float32")[0]
        kind = feature("NearestNeighbors")
        if not hasattr(kind, "partial_fit"):
            raise NotImplementedError  # which asv skips

        def add_and_search() -> None:
            search = kind()
            for batch in np.split(X, 100):
                search.partial_fit(batch).kneighbors(X[:10])

        return add_and_search


class Among(_Call):
    param_names = ("queries", "stride")
    params = ([1, 500], [2, 100])

    def prepare(self, queries: int, stride: int) -> Callable:
        X = clusters(20_000, 384, "float32")[0]
        search = feature("NearestNeighbors")().fit(X)
        if not hasattr(search, "partial_fit"):  # which came with `among`
            raise NotImplementedError
        return partial(search.kneighbors, X[:queries], among=np.arange(0, len(X), stride))
