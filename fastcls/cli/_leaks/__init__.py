"""Finds what would flatter a score: equal rows, the rows of one id, and giveaway features."""

from fastcls.cli._leaks.copies import count_copies
from fastcls.cli._leaks.groups import Groups, find_groups, id_columns
from fastcls.cli._leaks.suspects import giveaways

__all__ = ["Groups", "count_copies", "find_groups", "giveaways", "id_columns"]
