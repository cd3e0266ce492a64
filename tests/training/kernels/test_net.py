import pytest
from numpy.testing import assert_allclose

from fastcls import reference, two_layer_loss

SIZES = [(1, 1, 1, 2), (15, 17, 3, 3), (129, 15, 16, 7), (257, 64, 63, 5), (65, 33, 129, 17)]


@pytest.mark.parametrize(
    ("stored", "dtype", "tolerance"), [("u1", "f4", 2e-5), ("f8", "f8", 1e-13)]
)
def test_ragged_sizes_equal_the_reference(rng, stored, dtype, tolerance):
    for n, d, h, c in SIZES:
        X, y = rng.uniform(0, 9, (n, d)).astype(stored), rng.integers(0, c, n)
        shapes = {"W1": (d, h), "b1": h, "W2": (h, c), "b2": c}
        params = {name: rng.normal(0, 0.1, shape).astype(dtype) for name, shape in shapes.items()}
        weights = rng.random(n)
        loss, grads = two_layer_loss(params, X, y, 0.1, sample_weight=weights)
        expected_loss, expected = reference.two_layer_loss(params, X, y, 0.1, sample_weight=weights)
        assert_allclose(loss, expected_loss, tolerance)
        for name, gradient in expected.items():
            assert grads[name].dtype == dtype
            assert_allclose(grads[name], gradient, 0, tolerance * abs(gradient).max())
