"""The docstrings are the reference: their examples run, and their defaults are the real ones."""

import doctest
import inspect
import re
from pathlib import Path

import pytest

from tests.public import NAMES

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
