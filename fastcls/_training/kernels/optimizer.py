"""One step of minibatch descent on a matrix of weights."""

import math
from typing import Any, NamedTuple

from numpy import ndarray

from fastcls._runtime.jit import inline, jit, part
from fastcls._simd.cpu import LANES
from fastcls._simd.memory import load, store
from fastcls._simd.vector import where

POWER_DECAY = 0.999  # Adam's β₂, as Kingma and Ba give it
EPSILON = 1e-8  # and their ε
_TINY = 1e-30  # well above float32's subnormal numbers


class Rule(NamedTuple):
    is_adam: bool  # or else SGD
    rate: float
    momentum: float


class Layer(NamedTuple):
    """One row of weights for each output, with the bias last, padded to whole vectors."""

    weights: ndarray
    gradient: ndarray  # of the summed loss; the rows are padded to whole panels
    velocity: ndarray
    power: ndarray  # Adam's mean squared gradient
    penalty: ndarray  # for each input, the penalty's gradient per unit of weight


@part
def descend(layer: Layer, rule: Rule, step: int, batch_size: int) -> None:
    """Take step number 1, 2, … against the gradient of the mean loss plus the penalty."""
    dtype = layer.weights.dtype
    rate = rule.rate
    if rule.is_adam:  # both averages start from zero, which this corrects
        rate *= math.sqrt(1 - POWER_DECAY ** float(step)) / (1 - rule.momentum ** float(step))
    for i in range(len(layer.weights)):
        for j in range(0, layer.weights.shape[1], LANES):
            weight = load(layer.weights[i], j, LANES, dtype)
            gradient = load(layer.gradient[i], j, LANES, dtype) * (1 / batch_size)
            gradient += weight * load(layer.penalty, j, LANES, dtype)
            move = _flushed(rule.momentum * load(layer.velocity[i], j, LANES, dtype) + gradient)
            store(layer.velocity[i], j, move)
            if rule.is_adam:
                power = POWER_DECAY * load(layer.power[i], j, LANES, dtype)
                power += (1 - POWER_DECAY) * gradient * gradient
                store(layer.power[i], j, _flushed(power))
                move *= (1 - rule.momentum) / (math.sqrt(power) + EPSILON)
            store(layer.weights[i], j, weight - rate * move)


@jit
def take_step(layer: Layer, rule: Rule, step: int, batch_size: int) -> None:
    """The same, for Python to call."""
    descend(layer, rule, step, batch_size)


@inline
def _flushed(x: Any) -> Any:
    """Unused weights decay towards subnormal numbers, on which a CPU is many times slower."""
    return x - where(abs(x) < _TINY, x, 0.0)
