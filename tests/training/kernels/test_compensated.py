from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastcls._training.basis import accurate_product

exactly = np.vectorize(Fraction, otypes=[object])


@pytest.mark.parametrize("shape", [(1, 2, 1), (3, 5, 2), (17, 9, 19)])
def test_a_product_whose_terms_cancel_is_right_to_its_last_bits(rng, shape):
    n_rows, width, n_columns = shape
    rows = 1e12 * rng.normal(size=(n_rows, 1)) + rng.normal(size=(n_rows, width))
    centre = rng.normal(size=width)
    matrix = rng.normal(size=(width, n_columns))
    matrix -= matrix.mean(axis=0)
    expected = ((exactly(rows) - exactly(centre)) @ exactly(matrix)).astype(float)
    assert_allclose(accurate_product(rows, matrix, centre), expected, rtol=1e-15)
    assert not np.allclose((rows - centre) @ matrix, expected, rtol=1e-9, atol=0)
