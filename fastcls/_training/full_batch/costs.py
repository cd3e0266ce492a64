"""What each step costs, so that a solver pays for a dear one only once the cheap ones cost as much.

Work is counted and never timed, so a fit is the same on any number of threads. The unit is one
multiply-add in a matrix product, of which a core does about 16 in a nanosecond.
"""

from fastcls._input.arrays import ceil_div
from fastcls._training.basis import TERM_COST
from fastcls._training.full_batch.hessians import ROWS_PER_WEIGHT
from fastcls._training.full_batch.objective import LinearObjective
from fastcls._training.kernels.tables import TABLE_LANES
from fastcls._training.shard import Summary
from fastcls._training.sizes import READ_WORK
from fastcls._training.sparse import CELL_COST

PYTHON = 1_500_000  # the interpreter's part in one step of a solver
_LOSS = 60  # one score, in a kernel
_NUMPY_SCORE = 400  # one score, in NumPy's several passes
_PAIR = 200  # one pair, in the vector arithmetic of an interior-point step
_PAIR_FEATURE = 40  # one of its features, in the step's products with one vector at a time
_NEWTON_FEATURE = 60  # one feature of a row and a class, in the gradients and conjugate gradients
_COORDINATE_FEATURE = 3  # one feature of a lone dot product, which has no tile to help it
_COORDINATE_CALL = 120  # the rest of that product: its horizontal sum and its branches
_COORDINATE_CELL = 16  # one stored cell of a sparse row's
_SHARED_OUTPUTS = 2  # of a vector's outputs, about so many are active
_SPARSE_WEIGHT = 150  # one weight, in a step's many passes over all. Dense rows hide them
_SMALL = 2**13  # rows × weights whose pass takes a fraction of the interpreter's time


def _rows(objective: LinearObjective) -> int:
    """All small problems cost the same, so a weight and so many copies take the same steps."""
    outputs, size = objective.shape
    return max(objective.n_rows, _SMALL // (outputs * size))


def gradient(objective: LinearObjective) -> float:
    if not objective.is_sparse:
        return staged_pass(objective)
    outputs, size = objective.shape
    products = 2 * CELL_COST * objective.row_cells * ceil_div(outputs, TABLE_LANES)
    row = products + _LOSS * objective.n_classes
    return PYTHON + _rows(objective) * row + _SPARSE_WEIGHT * outputs * size


def staged_pass(objective: LinearObjective) -> float:
    """A gradient's work on dense rows, or on sparse ones that are read as dense blocks."""
    outputs, size = objective.shape
    row = size * (2 * outputs + READ_WORK) + _LOSS * objective.n_classes
    return PYTHON + _rows(objective) * row


def hessian_product(objective: LinearObjective) -> float:
    """Three matrix products, where a gradient has two."""
    return 1.5 * gradient(objective) + _rows(objective) * objective.n_classes * _NUMPY_SCORE


def cholesky(size: int) -> float:
    """size³ / 6 multiply-adds, at less than a product's rate, and passes over the matrix."""
    return size**3 / 4 + 60 * size**2


def eigenvectors(size: int) -> float:
    """As measured on LAPACK's, whose reduction runs far below a product's rate."""
    return 3 * size**3 + 2000 * size**2


def covariance(objective: LinearObjective) -> float:
    size = objective.width
    return 3 * PYTHON + _rows(objective) * size * (size / 2 + 2 * READ_WORK) + 3 * cholesky(size)


def sketch(objective: LinearObjective, rank: int) -> float:
    """Three products with the covariance, and two orthogonalisations."""
    return 10 * PYTHON + objective.width * rank * (6 * _rows(objective) + 12 * rank)


def class_hessians(objective: LinearObjective) -> float:
    outputs, size = objective.shape
    sampled = max(2 * _rows(objective), ROWS_PER_WEIGHT * outputs * size)
    entries = min(outputs * _rows(objective), sampled)
    scoring = 3 * staged_pass(objective) + 2 * _rows(objective) * objective.n_classes * _NUMPY_SCORE
    summing = scoring + entries * size * (size / 2 + 2 * READ_WORK)
    return summing + outputs * cholesky(size)


def hessian(objective: LinearObjective) -> float:
    n_weights = (objective.n_classes - 1) * objective.shape[1]
    row = objective.loss.hessian_work(objective.n_classes, objective.shape[1])
    row += objective.n_classes * _NUMPY_SCORE
    return PYTHON / 2 + _rows(objective) * row + 2 * cholesky(n_weights)


def coordinate(objective: LinearObjective) -> float:
    """One row's product with, or addition to, the weights of one class."""
    if objective.is_sparse:
        shared = min(objective.shape[0], _SHARED_OUTPUTS)
        return _COORDINATE_CALL + _COORDINATE_CELL * objective.row_cells / shared
    return _COORDINATE_CALL + _COORDINATE_FEATURE * objective.shape[1]


def epoch_products(objective: LinearObjective) -> int:
    """As so many of those: the three passes over the weights that end an epoch of ascent."""
    outputs, size = objective.shape
    one_pass = _COORDINATE_CALL + _COORDINATE_FEATURE * size
    return round(3 * outputs * one_pass / coordinate(objective))


def interior_step(n_pairs: int, size: int, n_classes: int) -> float:
    """In its kernel, which holds so many values of each pair's row."""
    pair = _PAIR + size * (size / 2 + _PAIR_FEATURE)
    return n_pairs * pair + cholesky((n_classes - 1) * size)


def working_set(objective: LinearObjective) -> float:
    """Choosing one from all pairs and checking it against them, and the interpreter's part."""
    choosing = 4 * _NUMPY_SCORE * _rows(objective) * objective.n_classes
    return 12 * PYTHON + 2 * staged_pass(objective) + choosing


def newton_step(n_rows: int, size: int, n_classes: int) -> float:
    """In its kernel."""
    outputs = 1 if n_classes == 2 else n_classes
    row = outputs * size * (size / 2 + _NEWTON_FEATURE) + 2 * _LOSS * n_classes
    return n_rows * row + outputs * cholesky(size)


def span(n_rows: int, width: int) -> float:
    """The rows' products with each other, their factor, and NumPy's passes over the rows."""
    return n_rows * width * (n_rows / 2 + _NUMPY_SCORE / 8) + cholesky(n_rows)


def any_pass(summary: Summary, n_classes: int) -> float:
    """Roughly `gradient`, before there is an objective to ask."""
    n_cells = summary.row_cells or summary.width
    return PYTHON + summary.n_rows * n_cells * (2 * n_classes + READ_WORK)


def history(n_weights: int, length: int) -> float:
    """L-BFGS reads each entry's two vectors five times in all, at the speed of the cache."""
    return PYTHON / 4 + 20 * length * n_weights


def triangles(size: int, n_sides: int) -> float:
    """Solving with a Cholesky factor, twice: reading it takes longer than a few sides do."""
    return 2 * size**2 * (8 + 2 * n_sides)


def full_pass(objective: LinearObjective) -> float:
    """A pass that also sorts the SVM's pairs, with the bound and the rest of a round's work."""
    return gradient(objective) + 3 * PYTHON


def balancing(objective: LinearObjective, n_columns: int) -> float:
    """Two passes in NumPy, one of which sums a small Hessian, and its factor."""
    size = n_columns + 1
    pairs = objective.n_classes * _rows(objective) * (6 * _NUMPY_SCORE + 2 * size**2)
    factor = cholesky((objective.n_classes - 1) * size)
    return 4 * gradient(objective) + (10 + objective.n_classes) * PYTHON / 2 + pairs + factor


def comparison(summary: Summary, n_columns: int) -> float:
    """The covariance of some columns, in float64, and its inverse."""
    reading = CELL_COST * summary.row_cells if summary.is_sparse else summary.width
    gathering = READ_WORK * reading + _NUMPY_SCORE / 4 * n_columns
    return 2 * PYTHON + summary.n_rows * (gathering + n_columns**2) + 6 * cholesky(n_columns)


def rotation(summary: Summary, n_columns: int) -> float:
    """Finding it, and applying it to every row with all of its rounding errors kept."""
    return TERM_COST * summary.n_rows * n_columns**2 + 10 * cholesky(n_columns)
