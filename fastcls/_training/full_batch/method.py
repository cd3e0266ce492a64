"""What the solver's loop asks of a method.

A method never changes the precision. Nor does it end a fit, unless reg = 0 leaves no gap to prove:
then it asks the rule to `accept` its own estimate.
"""

import math
from abc import ABC, abstractmethod

from fastcls._training.full_batch.stopping import StoppingRule


class Method(ABC):
    """It reports the weights and the bounds that it finds to the rule."""

    estimated_gap = math.inf  # for the progress bar and the log, while nothing is proven

    @property
    @abstractmethod
    def name(self) -> str:
        """For the log."""

    @abstractmethod
    def needs_float64(self, reg: float) -> str:
        """Why float32 would not do for the next step, or ""."""

    @abstractmethod
    def begin(self, rule: StoppingRule) -> None: ...

    def prepare(self) -> None:
        """Choose how to take the next step."""
        return

    def reevaluate(self) -> None:
        """The precision has changed: take again what was kept from the last step."""
        return

    @abstractmethod
    def step(self, rule: StoppingRule) -> bool:
        """Returns False if further steps would gain nothing."""

    def confirm(self, rule: StoppingRule) -> None:
        """Report the objective and the bound again, in float64. For one that can use float32."""
        raise NotImplementedError

    def finish(self, rule: StoppingRule) -> None:
        """Report whatever was too dear to find at every step."""
        return
