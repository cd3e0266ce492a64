"""Parts labelled rows into those that train and those that are held out."""

from fastcls.cli._splits.rule import Rule, find_rule
from fastcls.cli._splits.stratified import Split

__all__ = ["Rule", "Split", "find_rule"]
