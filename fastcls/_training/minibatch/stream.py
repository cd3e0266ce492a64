"""Minibatch descent on batches that come one by one, and what a model keeps between them.

The features are standardised by all the rows so far. As those figures move, the weights on the
standardised features stay, so a column that proves wider than it began loses weight to match.
A row that lies very far from all the others counts for less, or it alone would undo the model.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import ceil_div, frozen
from fastcls._input.sparse import Matrix, SparseRows
from fastcls._training.minibatch.epochs import Learner, run_epoch
from fastcls._training.minibatch.spread import Spread, spread_of
from fastcls._training.shard import Shard
from fastcls._training.standardizing import suit_float32

_STEADY_BATCHES = 1000  # minibatches, after which the rate falls as one over the root of the rows
_DIVERGED = 1e20  # times the loss of guessing. One batch of strange rows may well cost thousands
_WILD_ROW = 16  # times the usual square of a standardised row, beyond which it counts for less
_STRANGE_BATCH = 2  # the same for a batch's mean square, beyond which its steps are shortened


class Stream(NamedTuple):
    """The names are part of the model file's format."""

    n_rows: int = 0  # that have been learned from, counting each pass
    weight: float = 0.0  # of those
    spread: Spread | None = None
    is_measured: bool = True  # whether the spread is of all those rows. A full-batch fit keeps none
    seed: int | None = None
    n_steps: int = 0  # since the averages began
    averages: list[ndarray] | None = None  # of the gradients, as the learner gives them
    columns: ndarray | None = None  # that the spread and the averages cover, if not all

    def generator(self) -> np.random.Generator:
        """For the latest batch."""
        assert self.seed is not None
        return np.random.default_rng([self.seed, self.n_rows])


class Batch(NamedTuple):
    shard: Shard
    before: Spread  # by which the weights so far are to be standardised
    after: Spread
    surge: float  # by which steps are too long for these rows, as when a new flag is set in all

    @property
    def dtype(self) -> Any:
        """In which to work."""
        return self.shard.summary.dtype.type


def take_batch(
    stream: Stream,
    rows: Matrix,
    codes: ndarray,
    weights: ndarray,
    threads: int,
    *,
    skips_zeros: bool,
    is_damped: bool,
) -> tuple[Stream, Batch]:
    """The rows are worked on in their own float type, so that two kernels serve every stream."""
    n_rows = stream.n_rows + int(np.count_nonzero(weights))
    weight = stream.weight + float(weights.sum())
    is_narrow = not isinstance(rows, SparseRows) and np.can_cast(rows.dtype, np.float32)
    rows = _in_type(rows, np.float32 if is_narrow else np.float64)
    spread = _spread_with(stream, rows, codes, weights, threads, skips_zeros)
    squares = spread.squares(rows)
    if not (suit_float32(spread.variances) and suit_float32(1 + squares)):
        rows = _in_type(rows, np.float64)
    weights = weights * (n_rows / weight)
    surge = 1.0
    if is_damped:
        usual = 1 + int(np.count_nonzero(spread.variances))  # a standardised row's mean square
        weights = _damped(weights, squares, _WILD_ROW * usual)
        mean_square = float(np.minimum(squares, _WILD_ROW * usual).mean())
        surge = max(mean_square / (_STRANGE_BATCH * usual), 1)
    before = stream.spread if stream.spread and stream.is_measured else spread
    batch = Batch(Shard(rows, codes, weights, threads, skips_zeros), before, spread, surge)
    return stream._replace(n_rows=n_rows, weight=weight, spread=spread), batch


def _spread_with(
    stream: Stream, rows: Matrix, codes: ndarray, weights: ndarray, threads: int, skips_zeros: bool
) -> Spread:
    """One row can double the variances, and no more. So a lasting change still soon shows."""
    earlier = stream.spread
    if earlier:
        most = max(stream.n_rows, _WILD_ROW * len(earlier.mean))
        weights = _damped(weights, earlier.squares(rows), most)
    spread = spread_of(Shard(rows, codes, weights, threads, skips_zeros), float(weights.sum()))
    return earlier.plus(spread) if earlier else spread


def _damped(weights: ndarray, squares: ndarray, most: float) -> ndarray:
    """So that no row adds more than one of the square `most` would."""
    return weights * (most / np.maximum(squares, most))


def _in_type(rows: Matrix, dtype: type) -> Matrix:
    if isinstance(rows, SparseRows):
        return SparseRows(rows.matrix.astype(dtype, copy=False))
    return frozen(rows, dtype)


class Pace(NamedTuple):
    rate: float  # for a whole minibatch, at the start of the stream
    batch_size: int
    size_power: float  # of a short minibatch's share, which shortens its noisier step
    is_adaptive: bool
    guessing_loss: float


class Pass(NamedTuple):
    stream: Stream
    objective: float
    accuracy: float


def take_steps(learner: Learner, stream: Stream, pace: Pace, rng: np.random.Generator) -> Pass:
    """One pass over the batch, in equal minibatches."""
    n_rows = len(learner.row_ids)
    size = ceil_div(n_rows, ceil_div(n_rows, pace.batch_size))
    rate = pace.rate * (size / pace.batch_size) ** pace.size_power
    if pace.is_adaptive:
        rate /= math.sqrt(1 + (stream.n_rows - n_rows) / (_STEADY_BATCHES * pace.batch_size))
    if stream.averages:
        learner.set_averages(stream.averages)
    loss, accuracy = run_epoch(learner, size, rate, stream.n_steps, rng)
    with np.errstate(all="ignore"):
        objective = loss + learner.penalty()
    if not objective < _DIVERGED * pace.guessing_loss:
        raise ValueError(
            f"The fit diverged at learning_rate = {pace.rate:.3g}: the loss rose to "
            f"{objective:.3g}. Lower the learning rate, or scale the features."
        )
    n_steps = stream.n_steps + ceil_div(n_rows, size)
    return Pass(stream._replace(n_steps=n_steps, averages=learner.averages()), objective, accuracy)
