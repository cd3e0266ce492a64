import pytest

from fastcls._training.full_batch import costs, preconditioners
from fastcls._training.full_batch.newton_cg import NewtonCG
from fastcls._training.full_batch.svm import interior_point, solver
from fastcls._training.full_batch.svm.coordinate_ascent import CoordinateAscent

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
        self._watch(solver, "fit_smoothed", "smoothing")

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
        self.monkeypatch.setattr(solver, "_MOST_PAIRS", 0)


@pytest.fixture
def methods(monkeypatch):
    return Methods(monkeypatch)
