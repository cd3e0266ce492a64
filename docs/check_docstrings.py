"""Holds every public docstring to its signature, by numpydoc's validation."""

import runpy
import sys
from pathlib import Path

from numpydoc.validate import validate

STRUCTURE = {"GL06", "GL07", "GL08", "SS01"}  # known sections, in order, under a summary
PARAMETERS = {"PR01", "PR02", "PR03", "PR04", "PR07", "PR10"}  # all, in order, typed and described
RETURNS = {"RT01", "RT03"}
EXAMPLE = {"EX01"}

public = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "public.py"))
checks = dict.fromkeys(public["METHODS"], STRUCTURE | PARAMETERS | RETURNS)
checks |= dict.fromkeys(public["NAMES"], STRUCTURE | PARAMETERS | RETURNS | EXAMPLE)
faults = [
    f"{name}: {message}"
    for name, codes in checks.items()
    for code, message in validate(name)["errors"]
    if code in codes
]
print(*faults, f"{len(checks)} docstrings, {len(faults)} faults", sep="\n")
sys.exit(bool(faults))
