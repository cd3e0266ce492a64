"""Minibatch descent on batches that come one by one, and what a model keeps between them.

The features are standardised by all the rows so far. As those figures move, the weights on the
standardised features stay, so a column that proves wider than it began loses weight to match.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import ceil_div, frozen
from fastcls._input.sparse import Matrix, SparseRows
from fastcls._training.features import mean_and_variance
from fastcls._training.minibatch.epochs import Learner, run_epoch
from fastcls._training.shard import Shard
from fastcls._training.standardizing import suit_float32

_STEADY_BATCHES = 1000  # minibatches, after which the rate falls as one over the root of the rows
_DIVERGED = 1e20  # times the loss of guessing. One batch of strange rows may well cost thousands


class Spread(NamedTuple):
    """Of each feature, in some rows."""

    weight: float
    mean: ndarray
    variances: ndarray

    def plus(self, more: "Spread") -> "Spread":
        """By Chan, Golub and LeVeque's (1979) update, in which no large terms cancel."""
        weight = self.weight + more.weight
        share = more.weight / weight
        step = more.mean - self.mean
        within = self.variances + share * (more.variances - self.variances)
        return Spread(weight, self.mean + share * step, within + share * (1 - share) * step**2)


def spread_of(shard: Shard, weight: float) -> Spread:
    """`weight` is that of its rows, before they were scaled."""
    return Spread(weight, *mean_and_variance(shard))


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

    def after(self, shard: Shard, weight: float) -> "Stream":
        """With these rows counted, which weigh so much."""
        spread = spread_of(shard, weight)
        return self._replace(
            n_rows=self.n_rows + shard.summary.n_rows,
            weight=self.weight + weight,
            spread=self.spread.plus(spread) if self.spread else spread,
        )

    def generator(self) -> np.random.Generator:
        """For the latest batch."""
        assert self.seed is not None
        return np.random.default_rng([self.seed, self.n_rows])


class Batch(NamedTuple):
    shard: Shard
    before: Spread  # by which the weights so far are to be standardised
    after: Spread
    dtype: type  # in which to work


def take_batch(
    stream: Stream, rows: Matrix, codes: ndarray, weights: ndarray, threads: int, skips_zeros: bool
) -> tuple[Stream, Batch]:
    """The rows are worked on in their own float type, so that two kernels serve every stream."""
    weight = float(weights.sum())
    mean_weight = (stream.weight + weight) / (stream.n_rows + np.count_nonzero(weights))

    def shard_in(dtype: type) -> Shard:
        return Shard(_in_type(rows, dtype), codes, weights / mean_weight, threads, skips_zeros)

    is_narrow = not isinstance(rows, SparseRows) and np.can_cast(rows.dtype, np.float32)
    dtype: type = np.float32 if is_narrow else np.float64
    shard = shard_in(dtype)
    later = stream.after(shard, weight)
    assert later.spread
    if is_narrow and not suit_float32(later.spread.variances):
        dtype = np.float64
        shard = shard_in(dtype)
    before = stream.spread if stream.spread and stream.is_measured else later.spread
    return later, Batch(shard, before, later.spread, dtype)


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
