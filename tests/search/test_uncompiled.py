"""A process's first small searches run in NumPy, and must give what the kernels give."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_equal

import fastcls
from fastcls._search import uncompiled


@given(
    seed=st.integers(0, 99),
    width=st.sampled_from([1, 7, 130, 9000]),
    metric=st.sampled_from(["euclidean", "sqeuclidean", "manhattan", "cosine"]),
    scale=st.sampled_from([1, 0.1, 1e-170, 1e140]),
    k=st.integers(1, 12),
)
def test_numpy_gives_the_kernels_bits(seed, width, metric, scale, k):
    X = scale * np.random.default_rng(seed).integers(-1, 2, (13, width)).astype(float)
    search = fastcls.NearestNeighbors(metric=metric).fit(X)

    def answers():
        distances, indices = search.kneighbors(n_neighbors=k)
        within = search.radius_neighbors(radius=distances[0, -1])
        return distances, indices, [list(part) for part in within]

    compiled = answers()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(uncompiled, "time_left", math.inf)
        patch.setattr("fastcls._search.sizes.UNCOMPILED_PAIRS", 40)
        patch.delattr("fastcls._search.driver.run")
        assert_equal(answers(), compiled)


@pytest.mark.slow
def test_numba_is_imported_once_the_searches_would_have_paid_for_it(python, tmp_path):
    program = f"""
        import sys
        import fastcls
        assert "numpy" not in sys.modules
        import numpy as np

        X = np.random.default_rng(0).random((300, 32))
        first = fastcls.nearest_neighbors(X, X, 3)
        assert not sys.modules.keys() & {{"numba", "scipy", "sklearn"}}
        path = {str(tmp_path / "model")!r}
        fastcls.save(fastcls.KNeighborsClassifierCV().fit(X, X[:, 0] > 0.5), path)
        fastcls.load(path).predict(X)
        for count in range(1000):
            assert np.array_equal(fastcls.nearest_neighbors(X, X, 3), first)
            if "numba" in sys.modules:
                break
        print(count)
    """
    assert 10 < int(python(program)) < 100
