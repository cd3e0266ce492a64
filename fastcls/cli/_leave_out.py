"""Chooses k on data too large to copy. Importing this loads scikit-learn."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._kernels.examples import Examples
from fastcls._ops.search.driver import others_than_self
from fastcls.estimators._neighbors_cv import KNeighborsClassifierCV, _Searched


def fit(model: KNeighborsClassifierCV, X: ndarray, y: ndarray, held: ndarray) -> None:
    """As `model.fit`, but each of the `held` rows is scored against all of the other rows."""
    rows, codes = model._training_data(X, y)
    ks = model._candidates(len(rows) - 1)

    def models(_: int, queries: ndarray) -> Iterator[Any]:
        plain = model._plain(_Searched, n_neighbors=max(ks) + 1).fit(rows, y)
        distances, indices = plain.kneighbors(queries)
        kept = others_than_self(indices, held)
        plain.found, plain.asked = (distances[kept], indices[kept]), queries
        return (plain.set_params(n_neighbors=k) for k in ks)

    data, fold = Examples(rows, codes, np.ones(len(rows))), (np.arange(len(rows)), held)
    model._record("n_neighbors", ks, model._score_folds(len(ks), models, data, [fold]))
    model._remember(rows, codes)
