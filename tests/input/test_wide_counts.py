"""Counts beyond 2³¹ where NumPy's default integer has 32 bits, as in NumPy 1 on Windows."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastcls._search.sample import draw
from fastcls.cli._splits.stratified import hold_out
from fastcls.distributed._base import Part
from fastcls.distributed._chunks import Place
from fastcls.distributed._neighbors import _Points


@pytest.fixture(autouse=True)
def _narrow_default(monkeypatch):
    arange = np.arange

    def narrow(*args, **options):
        values = arange(*args, **options)
        return values.astype(np.int32) if values.dtype.kind == "i" and not options else values

    monkeypatch.setattr(np, "arange", narrow)


def test_the_commands_split_of_many_rows_is_stratified():
    y = np.repeat([0, 1, 2], [40_000, 80_000, 160_000])
    _, held = hold_out(y, 0.25)
    assert np.bincount(y[held]).tolist() == [10_000, 20_000, 40_000]


def test_a_sample_of_many_rows_is_spread_evenly():
    n_rows = 2**30
    assert np.diff(np.sort(draw(n_rows, 256))).min() > n_rows / 1024


def test_dasks_tags_of_late_rows():
    start, classes = 2**31 - 1, np.array([0, 1, 2])
    part = Part(np.zeros((2, 1)), Place(start, (2, 1)), [2, 0], np.ones(2), is_kept=False)
    assert_array_equal(_Points(part, classes, "euclidean").tags, [3 * start + 2, 3 * start + 3])
