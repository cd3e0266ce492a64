"""The epochs of minibatch descent: shuffling, the learning rate's schedule, and when to stop."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy import ndarray

from fastcls._ops.arrays import ceil_div
from fastcls._runtime.pool import blocks
from fastcls._runtime.progress import Progress


class Learner(Protocol):
    numbers: ndarray  # of the training rows
    row_work: int

    def run(self, numbers: ndarray, batch_size: int, rate: float, steps_before: int) -> float:
        """Take a step for each batch of the numbered rows. Returns their summed loss."""

    def penalty(self) -> float: ...

    def weights(self) -> list[ndarray]: ...


@dataclass
class Schedule:
    rate: float
    batch_size: int
    max_iter: int
    tol: float
    useless_loss: float  # that of a model that has learned nothing
    patience: int | None = None  # epochs without progress; None allows 10, and at least 100 steps
    decay: float = 1.0  # of the rate, in each epoch


@dataclass
class Outcome:
    weights: list[ndarray]
    curve: list[float] = field(default_factory=list)
    complaint: str = ""  # why the weights may be poor


def descend(
    learner: Learner, schedule: Schedule, rng: np.random.Generator, progress: Progress,
    validate: Callable[[list[ndarray]], float] | None = None,
) -> Outcome:  # fmt: skip
    """Halve the rate whenever progress pauses for a third of the patience, and stop at its end.

    Progress is that of the loss or, if given, of `validate`, whose best weights are then returned.
    """
    n, rate, outcome = len(learner.numbers), schedule.rate, Outcome(learner.weights())
    size = min(schedule.batch_size, n)
    n_steps = ceil_div(n, size)
    patience = schedule.patience or max(10, ceil_div(100, n_steps))
    least, to_beat, idle = math.inf, math.inf, 0
    while idle < patience and len(outcome.curve) < schedule.max_iter:
        order, loss = rng.permutation(learner.numbers), 0.0
        for span in blocks(n, size * (1 + 2**31 // (size * learner.row_work))):  # Ctrl-C gets in
            steps_before = len(outcome.curve) * n_steps + span.start // size
            loss += learner.run(order[span], size, rate, steps_before)
        with np.errstate(all="ignore"):
            outcome.curve.append(loss / n + learner.penalty())
        if not math.isfinite(outcome.curve[-1]):
            break
        score = validate(learner.weights()) if validate else outcome.curve[-1]
        if score < least or not validate:
            least, outcome.weights = score, learner.weights()
        idle = 0 if score < to_beat else idle + 1
        to_beat = to_beat if idle else score - schedule.tol * (0.5 + score)
        rate *= schedule.decay * (0.5 if idle and idle % ceil_div(patience, 3) == 0 else 1)
        progress.advance(note=f"loss {outcome.curve[-1]:.4g}")
    outcome.complaint = _judge(outcome.curve, schedule, idle >= patience)
    return outcome


def _judge(curve: list[float], schedule: Schedule, has_stopped: bool) -> str:
    rate, useless = f"learning_rate = {schedule.rate:.3g}", schedule.useless_loss
    if not curve[-1] < 10 * (useless + 1):
        raise ValueError(
            f"The fit diverged at {rate}: the loss rose to {curve[-1]:.3g}. Lower the learning "
            "rate, or scale the features."
        )
    if curve[-1] > 0.995 * useless > 0:  # with one class, guessing is all there is to learn
        return (
            f"The fit learned next to nothing at {rate}: its loss is {curve[-1]:.3g}, where "
            f"guessing gets {useless:.3g}. Try another learning rate, or a lower reg."
        )
    if not has_stopped:
        return f"The loss still fell after {len(curve)} epochs at {rate}. Raise max_iter."
    return ""
