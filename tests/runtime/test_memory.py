import tracemalloc

import pytest

from fastcls import nearest_neighbors

# Less than a second copy of the points would take, and far less than the distance matrix.
MARGIN = 24 * 2**20


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_a_search_allocates_one_byte_for_each_value_and_a_margin(rng, dtype, metric):
    points = rng.integers(256, size=(64_000, 512), dtype="uint8").astype(dtype)
    if dtype == "float32":
        points *= 0.37  # whole numbers would be searched as bytes
    nearest_neighbors(points[:300], points[:2000], 5, metric, n_jobs=2)  # compiling allocates too
    tracemalloc.start()
    try:
        nearest_neighbors(points[:300], points, 5, metric, n_jobs=2)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak <= points.size + MARGIN
