import pytest

from fastcls._solvers import costs, interior_point, preconditioners, svm
from fastcls._solvers.coordinate_ascent import CoordinateAscent
from fastcls._solvers.newton_cg import NewtonCG

PRECONDITIONERS = "Covariance", "Sketch", "ClassBlocks", "Hessian"


class Methods:
    """Notes which of the linear solvers' methods run."""

    def __init__(self, monkeypatch):
        self.monkeypatch, self.used = monkeypatch, set()
        for name in PRECONDITIONERS:
            self._watch(getattr(preconditioners, name), "renew", name)
        self._watch(NewtonCG, "direction", "NewtonCG")
        self._watch(CoordinateAscent, "run_round", "ascent")
        self._watch(interior_point, "solve", "interior point")
        self._watch(svm, "fit_smoothed", "smoothing")

    def _watch(self, owner, attribute, name):
        original = getattr(owner, attribute)

        def watched(*args):
            self.used.add(name)
            return original(*args)

        self.monkeypatch.setattr(owner, attribute, watched)

    def buy_at_once(self, name):
        self.monkeypatch.setattr(costs, name, lambda *_: 0)

    def sum_only(self):
        """Fit the SVM as on Dask, or on a huge map."""
        self.monkeypatch.setattr(svm, "_MOST_PAIRS", 0)


@pytest.fixture
def methods(monkeypatch):
    return Methods(monkeypatch)
