"""These fail when Numba or scikit-learn changes something private that fastcls uses."""

import re
from pathlib import Path

import pytest
from sklearn.metrics import f1_score, get_scorer

import fastcls
from fastcls._runtime import numba_private
from fastcls._runtime.cache import KernelCache
from fastcls._search.kernels.heap import sort_heaps
from fastcls.estimators import _sklearn_private as private


@pytest.mark.parametrize(
    ("pattern", "home"),
    [
        (r"numba\.core|\._cache\b|_nrt", "numba_private.py"),
        (r"sklearn[\w.]*\._\w|\._validate_params|\._kwargs|_score_func", "_sklearn_private.py"),
    ],
)
def test_each_library_is_touched_in_one_file(pattern, home):
    sources = Path(fastcls.__file__).parent.rglob("*.py")
    assert [path.name for path in sources if re.search(pattern, path.read_text("utf-8"))] == [home]


def test_dask_is_touched_in_one_package():
    sources = Path(fastcls.__file__).parent.rglob("*.py")
    pattern = r"dask[\w.]*\._\w|\.expr\b"
    users = [path for path in sources if re.search(pattern, path.read_text("utf-8"))]
    assert {path.parent.name for path in users} == {"_origins"}


def test_numba_still_takes_our_cache_and_our_compiler_of_parts():
    assert isinstance(sort_heaps._cache, KernelCache)
    assert numba_private.can_defer_parts()
    assert [type(part) for part in numba_private.target()] == [str] * 3


def test_scikit_learn_still_checks_parameters():
    assert private.parameter_names(fastcls.NearestNeighbors)[:2] == ["algorithm", "leaf_size"]
    with pytest.raises(ValueError, match="leaf_size"):
        private.check_parameters(fastcls.NearestNeighbors(leaf_size=0))


def test_a_scorer_still_shows_its_parts():
    scorer = get_scorer("f1_macro")
    assert private.metric_of(scorer) is f1_score
    assert private.options_of(private.with_options(scorer, average="micro"))["average"] == "micro"
    assert private.options_of(scorer)["average"] == "macro"
    assert not private.takes_scores(scorer)
    assert private.takes_scores(get_scorer("neg_log_loss"))
