"""Decides which rows `evaluate` tests on. Each fold, or the only split, is a trial."""

from argparse import Namespace
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from fastcls.cli import _classes
from fastcls.cli._splits import Rule, Split, find_rule
from fastcls.datasets import Dataset
from fastcls.datasets._dataset import parted

_TEST_SHARE = 0.25  # as in scikit-learn's train_test_split


class Trial(NamedTuple):
    data: Dataset  # whose test labels are names. Those of --test are read once there is a schema
    rule: Callable[[], Rule]  # for the training rows. It takes time, and a few fits need none


class Plan(NamedTuple):
    split: str  # how the test rows were chosen
    notes: list[str]
    trials: Iterable[Trial]  # made one at a time, since each holds a copy of the rows
    test_groups: ndarray | None = None  # of the test rows, trial after trial


def plan(data: Dataset, args: Namespace) -> Plan:
    whole_rule = cache(partial(find_rule, data, args))
    is_asked = args.folds or args.test_size
    unused = [] if data.X_test is None else [f"The test part of {args.data} is unused."]
    as_given = []
    if args.time or args.group:
        as_given = ["The test rows are as given: --time and --group rule only the validation."]
    if args.test:
        return Plan(f"from {args.test}", [*unused, *as_given], [Trial(data, whole_rule)])
    if data.X_test is not None and not is_asked:
        if data.y_test is None:
            raise ValueError(f"{args.data}: the test rows have no labels.")
        return Plan("the data set's own", as_given, [Trial(_with_names(data), whole_rule)])
    rule = whole_rule()
    share = args.test_size or _TEST_SHARE
    splits = rule.test_folds(args.folds) if args.folds else [rule.hold_out(share)]
    for train, _ in splits:
        _check_classes(data, train)
    tested = np.concatenate([held for _, held in splits])
    trials = (
        Trial(_with_names(parted(data, train, held)), partial(rule.of_rows, train))
        for train, held in splits
    )
    return Plan(
        _at_random(rule, splits, share) if data.times is None else _by_time(data, rule, splits),
        [*rule.notes, *unused],
        trials,
        None if rule.groups is None else rule.groups[tested],
    )


def _with_names(data: Dataset) -> Dataset:
    assert data.y_test is not None
    return replace(data, y_test=_classes.names(data.y_test, data.class_names))


def _check_classes(data: Dataset, train: ndarray) -> None:
    first, *others = _classes.counts(data.y_train[train], data.class_names)
    if not others:
        raise ValueError(
            f"A split leaves only the class {first!r} among its {len(train):,} training rows, and "
            "two are needed. The others have too few rows or groups, or begin too late."
        )


def _at_random(rule: Rule, splits: list[Split], share: float) -> str:
    whole = "" if rule.groups is None else " in whole groups,"
    if len(splits) > 1:
        return f"every row once, in {len(splits)} stratified folds,{whole} with seed {rule.seed}"
    size = "a quarter" if share == _TEST_SHARE else f"{100 * share:g}%"
    return f"{size} of each class,{whole} held out with seed {rule.seed}"


def _by_time(data: Dataset, rule: Rule, splits: list[Split]) -> str:
    assert data.times is not None
    times = data.times.codes
    start = data.times.distinct[times[splits[0][1]].min()]
    new = "" if rule.groups is None else " of new groups"
    rows = f"the latest rows{new} by time, from {start}"
    return (
        rows if len(splits) == 1 else f"{rows}, in {len(splits)} folds that train on earlier rows"
    )
