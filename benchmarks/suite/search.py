"""The search, the vote and the classifier. Each setup makes the call once, to compile it."""

import numpy as np

from .common import clusters, feature, fill_disk_cache


def setup_cache() -> None:
    fill_disk_cache(SearchBySize, SearchByMetric, Vote, Classifier)


setup_cache.timeout = 600  # a new commit compiles every kernel


class _Search:
    def setup(
        self, rows: int = 20_000, features: int = 784, dtype: str = "uint8", metric: str = "l2"
    ) -> None:
        search = feature("nearest_neighbors")
        points, queries = clusters(rows, features, dtype)[0], clusters(500, features, dtype, 1)[0]
        self.call = lambda: search(queries, points, 5, metric)
        self.call()

    def time_search(self, *_: object) -> None:
        self.call()

    def peakmem_search(self, *_: object) -> None:
        self.call()


class SearchBySize(_Search):
    param_names = ("rows", "features", "dtype")
    params = ([2_000, 20_000, 100_000], [3, 64, 784], ["uint8", "float32"])


class SearchByMetric(_Search):
    param_names = ("dtype", "metric")
    params = (["uint8", "float32", "float64"], ["euclidean", "manhattan", "cosine"])

    def setup(self, dtype: str, metric: str) -> None:
        super().setup(dtype=dtype, metric=metric)


class Vote:
    param_names = ("k", "classes")
    params = ([5, 100], [10, 1000])

    def setup(self, k: int, classes: int) -> None:
        vote, rng = feature("knn_vote"), np.random.default_rng(0)
        labels, weights = rng.integers(classes, size=(20_000, k)), rng.random((20_000, k))
        self.call = lambda: vote(labels, classes, weights)
        self.call()

    def time_vote(self, *_: object) -> None:
        self.call()

    def peakmem_vote(self, *_: object) -> None:
        self.call()


class Classifier:
    param_names = ("dtype", "weights")
    params = (["uint8", "float32"], ["uniform", "distance"])

    def setup(self, dtype: str, weights: str) -> None:
        self.model = feature("KNeighborsClassifier")(weights=weights)
        self.X, self.y = clusters(20_000, 784, dtype)
        self.queries = clusters(500, 784, dtype, 1)[0]
        self.time_fit_predict()
        self.time_predict_one()

    def time_fit_predict(self, *_: object) -> None:
        self.model.fit(self.X, self.y).predict(self.queries)

    def time_predict_one(self, *_: object) -> None:
        self.model.predict(self.queries[:1])

    def peakmem_fit_predict(self, *_: object) -> None:
        self.time_fit_predict()
