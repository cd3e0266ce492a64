"""The epochs of minibatch descent: shuffling, the learning rate's schedule, and when to stop."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Protocol

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import ceil_div
from fastcls._runtime.log import log
from fastcls._runtime.pool import blocks
from fastcls._runtime.progress import Progress
from fastcls._training.sizes import CALL_WORK

_LEAST_PATIENCE = 10  # epochs
_LEAST_PATIENT_STEPS = 100  # and steps, since a small set's epochs are short
_HALVINGS = 3  # pauses within the patience, after each of which the rate is halved
_SCORE_FLOOR = 0.5  # added to a score for `tol`, or a loss near 0 would make progress for ever
_DIVERGED = 10  # times the loss of guessing, plus 1
_USELESS_SHARE = 0.995  # of the loss of guessing
_LEAST_SKILL = 0.05  # of the way from the accuracy of guessing to 1


class Learner(Protocol):
    row_ids: ndarray  # of the training rows
    row_work: int

    def run(
        self, row_ids: ndarray, batch_size: int, rate: float, steps_before: int
    ) -> tuple[float, float]:
        """Take a step for each batch of the given rows.

        Returns their summed loss, and the summed weight of those that were right, or else NaN.
        """

    def penalty(self) -> float: ...

    def weights(self) -> list[ndarray]: ...

    def averages(self) -> list[ndarray]:
        """Of the gradients so far, from which another learner can go on."""

    def set_averages(self, averages: list[ndarray]) -> None: ...


@dataclass(frozen=True, kw_only=True)
class Schedule:
    rate: float
    is_adaptive: bool  # whether the rate is halved when progress pauses
    batch_size: int
    max_iter: int
    tol: float
    guessing_loss: float  # that of a model that has learned nothing
    guessing_accuracy: float = 0.0
    patience: int | None = None  # epochs without progress
    decay: float = 1.0  # of the rate, in each epoch


@dataclass
class Outcome:
    """Each list has an entry for each epoch. Losses and accuracies are means over its batches."""

    weights: list[ndarray]
    data_losses: list[float] = field(default_factory=list)
    curve: list[float] = field(default_factory=list)  # with the penalty
    accuracies: list[float] = field(default_factory=list)
    complaint: str = ""  # why the weights may be poor


def descend(
    learner: Learner,
    schedule: Schedule,
    rng: np.random.Generator,
    progress: Progress,
    judge: Callable[[list[ndarray]], float | None] = lambda weights: None,
) -> Outcome:
    """Run epochs until progress has paused for the whole of the patience.

    `judge` sees each epoch's weights. If it gives them a score, progress is the fall of that, and
    the best weights are returned. Otherwise it is the fall of the objective, and the last are.
    """
    n_rows = len(learner.row_ids)
    batch_size = min(schedule.batch_size, n_rows)
    n_steps = ceil_div(n_rows, batch_size)
    patience = schedule.patience or max(_LEAST_PATIENCE, ceil_div(_LEAST_PATIENT_STEPS, n_steps))
    outcome = Outcome(learner.weights())
    first_penalty = learner.penalty()
    rate = schedule.rate
    log.debug("minibatch: batches of %d rows at rate %.3g", batch_size, rate)
    best_score = to_beat = math.inf
    idle_epochs = 0
    for epoch in range(schedule.max_iter):
        loss, accuracy = run_epoch(learner, batch_size, rate, epoch * n_steps, rng)
        with np.errstate(all="ignore"):
            objective = loss + learner.penalty()
        outcome.data_losses.append(loss)
        outcome.curve.append(objective)
        outcome.accuracies.append(accuracy)
        if not math.isfinite(objective):
            break

        weights = learner.weights()
        score = judge(weights)
        if score is None:
            score = objective
            outcome.weights = weights
        elif score < best_score:
            best_score = score
            outcome.weights = weights
        if score < to_beat:
            to_beat = score - schedule.tol * (_SCORE_FLOOR + score)
            idle_epochs = 0
        else:
            idle_epochs += 1
            if schedule.is_adaptive and idle_epochs % ceil_div(patience, _HALVINGS) == 0:
                rate /= 2
                log.debug("minibatch: no progress in epoch %d, rate → %.3g", epoch + 1, rate)
        rate *= schedule.decay
        progress.advance(note=f"loss {objective:.4g}")
        if idle_epochs >= patience:
            break
    _check_divergence(outcome, schedule, first_penalty)
    outcome.complaint = _complaint(outcome, schedule, has_stopped=idle_epochs >= patience)
    return outcome


def run_epoch(
    learner: Learner, batch_size: int, rate: float, steps_before: int, rng: np.random.Generator
) -> tuple[float, float]:
    """Returns the mean loss and the accuracy, each row's from before its step."""
    order = rng.permutation(learner.row_ids)
    rows_per_call = batch_size * (1 + CALL_WORK // (batch_size * learner.row_work))
    loss = right = 0.0
    for span in blocks(len(order), rows_per_call):
        n_steps = steps_before + span.start // batch_size
        some_loss, some_right = learner.run(order[span], batch_size, rate, n_steps)
        loss += some_loss
        right += some_right
    return loss / len(order), min(right / len(order), 1.0)


def _check_divergence(outcome: Outcome, schedule: Schedule, first_penalty: float) -> None:
    """A high objective is no fault if it began so, through a heavy penalty or a poor start."""
    curve = outcome.curve
    if curve[-1] < _DIVERGED * (schedule.guessing_loss + 1) + first_penalty:
        return
    has_only_fallen = len(curve) > 1 and all(after < before for before, after in pairwise(curve))
    weights_have_shrunk = curve[-1] - outcome.data_losses[-1] < first_penalty
    if not (has_only_fallen and weights_have_shrunk):
        raise ValueError(
            f"The fit diverged at learning_rate = {schedule.rate:.3g}: the loss rose to "
            f"{curve[-1]:.3g}. Lower the learning rate, or scale the features."
        )


def _complaint(outcome: Outcome, schedule: Schedule, has_stopped: bool) -> str:
    rate = f"learning_rate = {schedule.rate:.3g}"
    loss = outcome.data_losses[-1]
    guessing = schedule.guessing_loss
    # A heavy penalty keeps the probabilities near even, however well they rank the classes.
    chance = schedule.guessing_accuracy
    has_skill = outcome.accuracies[-1] > chance + _LEAST_SKILL * (1 - chance)
    has_classes = guessing > 0  # with one, guessing is all there is to learn
    if has_classes and loss > _USELESS_SHARE * guessing and not has_skill:
        return (
            f"The fit learned next to nothing at {rate}: its loss on the data is {loss:.3g}, where "
            f"guessing gets {guessing:.3g}. Try another learning rate, more epochs or a lower reg."
        )
    if not has_stopped:
        return f"The loss still fell after {len(outcome.curve)} epochs at {rate}. Raise max_iter."
    return ""
