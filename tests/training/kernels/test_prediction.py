import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import log_softmax, softmax

from fastcls._input.checks import as_matrix
from fastcls._training.prediction import Answer, Layers, affine, predict

pytestmark = pytest.mark.slow


def random_layer(rng, n_inputs, n_outputs, order="C"):
    weights = np.asarray(rng.normal(size=(n_outputs, n_inputs)) / n_inputs**0.5, order=order)
    return affine(weights, rng.normal(size=n_outputs), n_inputs)


def assert_equals_numpy(layers, X, rows=None):
    scores = X.astype(float) @ layers.first.weights.T + layers.first.biases
    if layers.second:
        scores = np.maximum(scores, 0) @ layers.second.weights.T + layers.second.biases
    classes = np.hstack([0 * scores, scores]) if scores.shape[1] == 1 else scores
    expected = {
        Answer.SCORES: scores,
        Answer.PROBABILITIES: softmax(classes, axis=1),
        Answer.LOG_PROBABILITIES: log_softmax(classes, axis=1),
        Answer.WINNER: classes.argmax(axis=1)[:, None],
    }
    for answer, values in expected.items():
        found = predict(layers, as_matrix(X if rows is None else rows, "X"), answer, 2)
        assert_allclose(found, values, rtol=1e-11, atol=1e-12)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16, np.uint8])
@pytest.mark.parametrize("n_outputs", [1, 3, 13])
def test_a_linear_model_equals_numpy(rng, dtype, n_outputs):
    for n_rows, width in (1, 1), (3, 5), (31, 128), (33, 129), (70, 301):
        X = (5 * rng.random((n_rows, width))).astype(dtype)
        assert_equals_numpy(Layers(random_layer(rng, width, n_outputs)), X)


@pytest.mark.parametrize("n_hidden", [2, 7, 130])
def test_a_net_equals_numpy(rng, n_hidden):
    for n_rows, width in (1, 2), (35, 131):
        layers = random_layer(rng, width, n_hidden, "F"), random_layer(rng, n_hidden, 3, "F")
        assert_equals_numpy(Layers(*layers), rng.normal(size=(n_rows, width)))


@pytest.mark.parametrize("n_outputs", [1, 4])
@pytest.mark.parametrize("n_rows", [1, 67])
def test_sparse_rows_equal_numpy(rng, n_outputs, n_rows):
    X = rng.normal(size=(n_rows, 50)) * (rng.random((n_rows, 50)) < 0.1)
    assert_equals_numpy(Layers(random_layer(rng, 50, n_outputs)), X, sparse.csr_array(X))


def test_tiny_probabilities_keep_their_digits_and_ties_go_to_the_first_class():
    layers = Layers(affine(np.array([[0.0], [1], [1]]), 0, 1))
    X = as_matrix(np.array([[700.0], [-700], [0], [5000]]), "X")
    shares = predict(layers, X, Answer.PROBABILITIES, 1)
    assert_allclose(shares, softmax(X @ layers.first.weights.T, axis=1), rtol=1e-13)
    assert_array_equal(predict(layers, X, Answer.WINNER, 1)[:, 0], [1, 0, 0, 1])


def test_neither_the_threads_nor_the_other_rows_change_a_bit(rng):
    layers, X = Layers(random_layer(rng, 300, 10)), as_matrix(rng.normal(size=(2001, 300)), "X")
    expected = predict(layers, X, Answer.PROBABILITIES, 1)
    assert_array_equal(predict(layers, X, Answer.PROBABILITIES, 2), expected)
    assert_array_equal(predict(layers, X[37:38], Answer.PROBABILITIES, 1), expected[37:38])


@pytest.mark.parametrize(
    ("dtype", "value", "fault"),
    [
        (np.float64, np.nan, "NaN"),
        (np.float64, -1.1e150, "beyond the limit"),
        (np.float32, np.inf, "infinity"),
        (np.float16, np.nan, "NaN"),
        (np.float16, -np.inf, "infinity"),
    ],
)
def test_a_bad_cell_is_found_wherever_it_lies(rng, dtype, value, fault):
    layers = Layers(affine(np.zeros((3, 131)), 0, 131))
    for place in (0, 0), (33, 127), (34, 130):
        X = rng.normal(size=(35, 131)).astype(dtype)
        X[place] = value
        with pytest.raises(ValueError, match=f"{fault}.*row is {place[0]}"):
            predict(layers, as_matrix(X, "X"), Answer.WINNER, 1)


def test_many_cells_at_the_limit_are_no_fault():
    X = as_matrix(np.full((40, 9), 1e150), "X")
    scores = predict(Layers(affine(np.ones((1, 9)), 0, 9)), X, Answer.SCORES, 1)
    assert_allclose(scores, 9e150)
