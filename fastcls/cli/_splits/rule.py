"""The one rule by which rows are split, for the test and again for validation."""

from argparse import Namespace
from dataclasses import dataclass, replace
from typing import Self

from numpy import ndarray

from fastcls.cli import _leaks
from fastcls.cli._splits import by_time, stratified
from fastcls.cli._splits.stratified import Split
from fastcls.datasets import Dataset


@dataclass(frozen=True)
class Rule:
    y: ndarray
    groups: ndarray | None  # equal for rows that belong together. None if each stands alone
    times: ndarray | None  # lower for an earlier row
    seed: int
    notes: list[str]

    @property
    def is_free(self) -> bool:
        """Whether any row may be predicted from any other."""
        return self.groups is None and self.times is None

    def of_rows(self, rows: ndarray) -> Self:
        return replace(
            self,
            y=self.y[rows],
            groups=None if self.groups is None else self.groups[rows],
            times=None if self.times is None else self.times[rows],
        )

    def hold_out(self, share: float) -> Split:
        if self.times is None:
            return stratified.hold_out(self.y, share, self.groups, self.seed)
        return self._some(by_time.hold_out(self.times, share, self.groups))[0]

    def validation_folds(self, count: int) -> list[Split]:
        """So many, or fewer if the rows allow no more."""
        if self.times is None:
            return stratified.folds(self.y, count, self.groups, self.seed)
        return self._some(by_time.folds(self.times, count, self.groups))

    def test_folds(self, count: int) -> list[Split]:
        if self.times is None:
            splits = stratified.folds_of_all(self.y, count, self.groups, self.seed)
            what = "rows" if self.groups is None else "groups of rows that belong together"
        else:
            splits = self._some(by_time.folds(self.times, count, self.groups))
            what = "times after the first" if self.groups is None else "stretches with a new group"
        if len(splits) < count:
            raise ValueError(f"--folds {count} is more than the {len(splits):,} {what}.")
        return splits

    def _some(self, splits: list[Split]) -> list[Split]:
        """Of those by time."""
        if splits:
            return splits
        assert self.times is not None
        cause = "every later row is of an earlier row's group. Leave out --time or --group"
        if self.times.min() == self.times.max():
            cause = "they all have one time. Give finer times, or leave out --time"
        raise ValueError(
            f"None of {len(self.y):,} rows can be held out by time, since {cause}. If these are "
            "the training rows, --set n_neighbors=K or reg=R spares the validation."
        )


def find_rule(data: Dataset, args: Namespace) -> Rule:
    """For the training rows."""
    groups, notes = _leaks.find_groups(data, args)
    return Rule(data.y_train, groups, data.times and data.times.codes, args.seed, notes)
