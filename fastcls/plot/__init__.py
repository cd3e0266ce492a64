"""Pictures of fitted models.

Each function returns a matplotlib Figure, to `savefig` or to show in a notebook. None touches
pyplot's state or needs a display.
"""

from fastcls._runtime import interrupts as _interrupts

with _interrupts.deferred():
    from fastcls.plot._curves import loss_curve, validation_curve
    from fastcls.plot._neighbors import neighbors
    from fastcls.plot._weights import weights

__all__ = ["loss_curve", "neighbors", "validation_curve", "weights"]


def __dir__() -> list[str]:
    return __all__
