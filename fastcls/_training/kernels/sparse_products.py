"""A linear model's two products with sparse rows, which are never centred or scaled themselves.

    scores = W·((x − centre) × scale) + b  =  (W × scale)·x + (b − (W × scale)·centre)

So the standardizer is folded into the weights, and out of the gradient. In between, both are a
table of (features + 1, outputs), whose last row is the bias.
"""

from numpy import ndarray

from fastcls._kernels.csr import CSR, cells
from fastcls._runtime.jit import jit
from fastcls._training.kernels.examples import Standardizer
from fastcls._training.kernels.tables import gather, scatter

_STRIP = 64  # features that are transposed at once, so that their rows of the table stay in cache


@jit
def fold(weights: ndarray, standardizer: Standardizer, table: ndarray, biases: ndarray) -> None:
    """Write weights of (outputs, features + 1) as a table. `biases` is room for float64 sums."""
    centre, scale = standardizer
    width = len(table) - 1
    for output in range(len(weights)):
        biases[output] = weights[output, width] * -centre[width]
    for first in range(0, width, _STRIP):
        for output in range(len(weights)):
            shift = 0.0
            for j in range(first, min(first + _STRIP, width)):
                weight = weights[output, j] * scale[j]
                table[j, output] = weight
                shift += weight * centre[j]
            biases[output] -= shift
    for output in range(len(weights)):
        table[width, output] = biases[output]


@jit
def unfold(table: ndarray, standardizer: Standardizer, gradient: ndarray) -> None:
    """From a table of Σ derivative × raw row, write the gradient of (outputs, features + 1)."""
    centre, scale = standardizer
    width = len(table) - 1
    for first in range(0, width, _STRIP):
        for output in range(len(gradient)):
            derivative = float(table[width, output])
            for j in range(first, min(first + _STRIP, width)):
                gradient[output, j] = (table[j, output] - derivative * centre[j]) * scale[j]
    for output in range(len(gradient)):
        gradient[output, width] = table[width, output] * -centre[width]


@jit
def multiply(rows: CSR, row_ids: ndarray, table: ndarray, line: ndarray, scores: ndarray) -> None:
    """The scores of the given rows: (outputs, at least as many rows).

    `line` is room for one row of the table.
    """
    for i, row_id in enumerate(row_ids):
        columns, values = cells(rows, row_id)
        gather(table, columns, values, line)
        for output in range(len(scores)):
            scores[output, i] = line[output] + table[-1, output]


@jit
def add_transposed(
    rows: CSR, row_ids: ndarray, derivatives: ndarray, line: ndarray, table: ndarray
) -> None:
    """Add Σ derivative × row over the given rows to a table, but for its bias. `line` is zeros."""
    for i, row_id in enumerate(row_ids):
        for output in range(len(derivatives)):
            line[output] = derivatives[output, i]
        columns, values = cells(rows, row_id)
        scatter(table, columns, values, line)
