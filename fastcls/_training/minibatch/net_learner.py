"""The two-layer net on a shard. A layer's weights are (outputs, inputs + 1), with the bias last."""

from threading import get_ident

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import aligned_zeros, ceil_div, round_up
from fastcls._runtime.pool import blocks, parallel_map, thread_count
from fastcls._training import sizes
from fastcls._training.kernels.examples import Standardizer
from fastcls._training.kernels.net import LOSS, RIGHT, Batches, Share, net_kernel
from fastcls._training.kernels.optimizer import Rule
from fastcls._training.layout import ROW_GROUP, make_layer, staging_area
from fastcls._training.shard import Shard

_CLOCK_SPACING = 16  # words, so that no two threads write to one pair of cache lines
_MOST_LOSS = 20  # of a held-out row, or one outlier would choose the weights. Its odds are 2e-9


class NetLearner:
    """The net under minibatch descent."""

    def __init__(
        self,
        shard: Shard,
        standardizer: Standardizer,
        weights: list[ndarray],
        reg: float,
        rule: Rule,
        threads: int,
    ) -> None:
        first, second = weights
        dtype = standardizer.scale.dtype
        self.shard = shard
        self.standardizer = standardizer
        self.reg = reg
        self.rule = rule
        self.row_ids = shard.row_ids
        self.n_units = len(first)
        self.row_work = first.size + second.size
        # Waiting threads spin, so each needs a core of its own.
        threads = max(
            1, min(threads, thread_count(-1), sizes.MOST_SHARES, first.size // sizes.LEAST_SHARE)
        )
        self.shares = [
            Share(
                start=units.start,
                first=make_layer(first[units], reg, dtype),
                second=make_layer(second, reg, dtype),
                staged=staging_area(sizes.NET_ROWS, shard.width, dtype),
                scores=aligned_zeros((len(second), sizes.NET_ROWS), dtype),
                d_hidden=aligned_zeros((units.stop - units.start, sizes.NET_ROWS), dtype),
                totals=aligned_zeros((2,), np.float64),
            )
            for units in blocks(len(first), ceil_div(len(first), threads))
        ]
        n_inputs = round_up(len(first) + 1, ROW_GROUP)  # of the second layer
        self.hidden = aligned_zeros((2, n_inputs, sizes.NET_ROWS), dtype)
        self.hidden[:, len(first)] = 1  # the input of the second layer's bias

    def run(
        self, row_ids: ndarray, batch_size: int, rate: float, steps_before: int
    ) -> tuple[float, float]:
        block = ceil_div(batch_size, ceil_div(batch_size, sizes.NET_ROWS))
        starts = np.add.outer(range(0, len(row_ids), batch_size), range(0, batch_size, block))
        cuts = np.append(starts[starts < len(row_ids)], len(row_ids))
        batches = Batches(row_ids, cuts, batch_size, self.rule._replace(rate=rate), steps_before)
        n = len(self.shares)
        shares = tuple(self.shares)  # each length compiles anew, and a short one far sooner
        clocks = aligned_zeros((n, _CLOCK_SPACING), np.int64)
        totals = self.shares[0].totals  # every share finds the same
        totals[:] = 0
        work = net_kernel(self.standardizer.type_name)
        state = shares, self.hidden, self.shard.data, self.standardizer, batches, clocks
        parallel_map(lambda me: work(me, *state), range(n), n)
        return float(totals[LOSS]), float(totals[RIGHT])

    def penalty(self) -> float:
        return self.reg * sum(float(np.sum(layer[:, :-1] ** 2)) for layer in self.weights())

    def weights(self, kind: str = "weights") -> list[ndarray]:
        first = np.vstack([getattr(share.first, kind) for share in self.shares], dtype=np.float64)
        second = getattr(self.shares[0].second, kind).astype(np.float64)
        return [first[:, : self.shard.width + 1], second[:, : self.n_units + 1]]

    def averages(self) -> list[ndarray]:
        return self.weights("velocity") + self.weights("power")

    def set_averages(self, averages: list[ndarray]) -> None:
        for kind, (first, second) in ("velocity", averages[:2]), ("power", averages[2:]):
            for share in self.shares:
                own = getattr(share.first, kind)
                own[:, : first.shape[1]] = first[share.start : share.start + len(own)]
                getattr(share.second, kind)[:, : second.shape[1]] = second


def loss_and_gradients(
    shard: Shard, standardizer: Standardizer, first: ndarray, second: ndarray
) -> ndarray:
    """The weighted sum of the losses, and then those of both gradients, as one flat array."""
    nets: dict[int, NetLearner] = {}

    def run(row_ids: ndarray) -> ndarray:
        thread = get_ident()
        if thread not in nets:
            no_step = Rule(is_adam=False, rate=0.0, momentum=0.0)
            nets[thread] = NetLearner(
                shard, standardizer, [first, second], reg=0, rule=no_step, threads=1
            )
        loss, _ = nets[thread].run(row_ids, batch_size=len(row_ids), rate=0.0, steps_before=0)
        return np.concatenate([[loss], *nets[thread].weights("gradient")], axis=None)

    return shard.sum(run, first.size + second.size, 8 * (first.size + second.size))


def error_and_loss(shard: Shard, standardizer: Standardizer, weights: list[ndarray]) -> ndarray:
    """The weighted means of the misclassifications and of the losses, each capped."""
    first = weights[0].astype(standardizer.scale.dtype)
    second = weights[1]

    def add(rows: ndarray, labels: ndarray, row_weights: ndarray) -> ndarray:
        scores = second[:, :-1] @ np.maximum(first @ rows.T, 0) + second[:, -1:]
        scores -= scores.max(axis=0)
        losses = np.log(np.exp(scores).sum(axis=0)) - scores[labels, np.arange(len(rows))]
        is_wrong = scores.argmax(axis=0) != labels
        return np.array([is_wrong, np.fmin(losses, _MOST_LOSS)]) @ row_weights

    return shard.sum_staged(add, standardizer, first.size, 16) / shard.summary.weight
