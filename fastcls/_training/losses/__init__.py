"""The losses of the linear models. A solver calls their methods, and never asks which it has."""

from fastcls._training.losses.base import Loss
from fastcls._training.losses.hinge import Hinge
from fastcls._training.losses.softmax import Softmax

__all__ = ["Hinge", "Loss", "Softmax"]
