"""The docstrings are the reference: their examples run, and their defaults are the real ones."""

import doctest
import inspect
import re
from collections import defaultdict
from pathlib import Path
from pkgutil import resolve_name

import pytest

from tests.public import METHODS, NAMES

API = (Path(__file__).parents[1] / "docs" / "api.rst").read_text("utf-8")


@pytest.mark.parametrize("name", NAMES)
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(NAMES[name].__doc__, {}, name, None, None)
    outcome = doctest.DocTestRunner(verbose=False).run(example)
    assert outcome.attempted
    assert not outcome.failed


@pytest.mark.parametrize("name", NAMES)
def test_the_defaults_are_the_signatures_and_the_site_has_the_name(name):
    stated = dict(re.findall(r"^ *(\w+) : .*, default (.*)$", NAMES[name].__doc__, re.M))
    for parameter in inspect.signature(NAMES[name]).parameters.values():
        is_plain = parameter.default is None or parameter.default is parameter.empty
        if parameter.name in stated or not (is_plain or name.endswith("Dataset")):
            assert stated[parameter.name] == repr(parameter.default).replace("'", '"')
    assert f":: {name}\n" in API


# These mean something else in each of some places.
HOMONYMS = {
    *("n_neighbors", "C", "max_iter", "tol", "learning_rate", "n_iter_", "loss_curve_", "X"),
    *("sample_weight", "n_features_in_", "class_names", "path"),
    *("categorical", "numbers", "text", "drop", "decimal", "optimality_gap_", "random_state"),
}
ENTRY = re.compile(r"^((\w+) : .*)\n((?:    .*\n?)+)", re.MULTILINE)


def descriptions(names):
    """Of each parameter and attribute, by its name and its first line."""
    found = defaultdict(set)
    for name in names:
        for heading, word, text in ENTRY.findall(inspect.getdoc(resolve_name(name))):
            found[word, heading].add(" ".join(text.split()))
    return found


def test_repeated_entries_are_alike():
    everywhere = descriptions([*NAMES, *METHODS])
    assert {word for (word, _), texts in everywhere.items() if len(texts) > 1} == HOMONYMS


@pytest.mark.parametrize("family", ["LinearSVMClassifier", "SoftmaxClassifier"])
def test_even_homonyms_are_alike_within_a_family(family):
    entries = descriptions(name for name in NAMES if family in name)
    assert {len(texts) for texts in entries.values()} == {1}
