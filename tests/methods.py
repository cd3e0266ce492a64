"""Reads from the log which methods of the linear solvers ran, and can steer their choice."""

import re
from unittest.mock import patch

import pytest

from fastcls._training.full_batch import costs, routing
from fastcls._training.full_batch.svm import solver

HANDOVER = re.compile(r".* → (.*) at gap \S+")
PARTS = re.compile(r" by | \(|\)")  # of "smoothing by L-BFGS (covariance)"
FIRST = {"", "L-BFGS", "variances"}
NO_SHORTCUTS = {"_MOST_SMALL_WORK": 0, "_MOST_SPAN_VALUES": 0}


def general_only():
    """Within it, few rows are fitted as many would be, or as they are on Dask."""
    return patch.multiple(routing, **NO_SHORTCUTS)


class Methods:
    def __init__(self, monkeypatch, debug_log):
        self.monkeypatch = monkeypatch
        self.debug_log = debug_log

    @property
    def used(self):
        """The methods and preconditioners, beyond those with which a smooth fit begins."""
        names = [found[1] for found in map(HANDOVER.fullmatch, self.debug_log()) if found]
        return {part for name in names for part in PARTS.split(name)} - FIRST

    def take_no_shortcut(self):
        for name, value in NO_SHORTCUTS.items():
            self.monkeypatch.setattr(routing, name, value)

    def buy_at_once(self, name):
        self.take_no_shortcut()
        self.monkeypatch.setattr(costs, name, lambda *_: 0)

    def sum_only(self):
        """Fit the SVM as on Dask, or on a huge map."""
        self.take_no_shortcut()
        self.monkeypatch.setattr(solver, "_MOST_PAIRS", 0)


@pytest.fixture
def methods(monkeypatch, debug_log):
    return Methods(monkeypatch, debug_log)
