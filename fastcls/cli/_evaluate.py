"""`fastcls evaluate`: fit models on the training rows and score them on the test rows."""

import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from time import perf_counter

import numpy as np
from numpy import ndarray

from fastcls.cli import (
    _data,
    _features,
    _leaks,
    _models,
    _options,
    _output,
    _report,
    _scores,
    _splits,
    _training,
)
from fastcls.datasets import Dataset, _images
from fastcls.datasets._dataset import parted

_TEST_SHARE = 0.25  # as in scikit-learn's train_test_split


def configure(parser: ArgumentParser) -> None:
    parser.description = (
        "Fit models and score them on held-out rows. k and reg are chosen by validation on the "
        "training rows, unless --set fixes them."
    )
    parser.add_argument(
        "data", nargs="?", metavar="DATA", help=f"{_options.DATA} (default: scikit-learn's digits)"
    )
    parser.add_argument(
        "--test", metavar="FILE", help="the rows to score on (default: DATA's own, or a quarter)"
    )
    parser.add_argument(
        "--model", action="append", choices=_models.MODELS,
        help="a model to score; may be repeated (default: all)",
    )  # fmt: skip
    _options.add_training(parser)
    parser.add_argument("--plots", type=Path, metavar="DIR", help="write pictures to this folder")
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    parser.add_argument(
        "--verbose", action="store_true", help="add the tables of validation and of each class"
    )
    parser.set_defaults(run=run)


def run(args: Namespace) -> None:
    settings = dict(args.set)
    recipes = _models.recipes_for(args.model or _models.MODELS, settings)
    if args.plots:
        from fastcls.cli import _plots  # a missing matplotlib shows now, not after training
    data = _data.for_training(args)
    _models.check_scaling(recipes, settings, is_table=bool(data.columns))
    groups: Callable[[], _leaks.Groups] = cache(partial(_leaks.find_groups, data, args))
    test_groups = None
    if not args.test:
        data, groups, test_groups = _with_own_test_part(data, groups, args.data)
    features = _features.learn(data, args)
    if args.test:
        data = _data.with_test_file(data, features.schema, args)
    assert data.y_test is not None
    if args.plots:
        _make_folder(args.plots, args.data, data)
        _output.check(args.plots / f"{recipes[0].name}-confusion.png")
    labels, counts = np.unique(data.y_train, return_counts=True)
    known = _data.names(labels, data.class_names)
    classes = list(dict.fromkeys([*known.tolist(), *_unseen(data.y_test, known)]))
    if all(map(str.isdecimal, classes)):  # as text, 10 would come before 2
        classes.sort(key=int)
    n_shared_rows = _count_shared_rows(data)

    models = []
    results = []
    pairs = []
    for recipe in recipes:
        started = perf_counter()
        models.append(_training.train(recipe, data, features.schema, groups))
        seconds = perf_counter() - started
        result, its_pairs = _scores.score(models[-1], data, classes, test_groups, seconds)
        results.append(result)
        pairs.append(its_pairs)

    notes = [*data.notes, *features.notes, *(note for each in models for note in each.notes)]
    baseline = data.y_test == known[counts.argmax()]
    report = _report.Report(
        data=args.data or "digits",
        target=data.target,
        columns=data.columns,
        n_train=len(data.y_train),
        n_test=len(data.y_test),
        n_features=models[0].estimator.n_features_in_,
        n_classes=len(known),
        n_shared_rows=n_shared_rows,
        baseline_accuracy=float(baseline.mean()),
        baseline_interval=_scores.interval(baseline, test_groups),
        giveaways=features.giveaways,
        notes=list(dict.fromkeys(notes)),
        results=results,
    )
    if args.json:
        print(report.as_json(), flush=True)
    else:
        lists_ks = isinstance(settings.get("n_neighbors"), list | tuple)
        print(report.as_text(verbose=args.verbose, by_k=args.verbose or lists_ks), flush=True)
    if args.plots:
        for trained, its_pairs in zip(models, pairs):
            _plots.write(args.plots, trained, data, classes, its_pairs)


def _with_own_test_part(
    data: Dataset, groups: Callable[[], _leaks.Groups], source: str
) -> tuple[Dataset, Callable[[], _leaks.Groups], ndarray | None]:
    """The data with a test part whose labels are `names`, and the groups of each part's rows."""
    notes = ["Test rows: the data set's own."]
    test_groups = None
    if data.X_test is None:
        codes, grouping = groups()
        train, held = _splits.hold_out(data.y_train, _TEST_SHARE, codes)
        data = parted(data, train, held)
        if codes is not None:
            codes, test_groups = codes[train], codes[held]
        groups = partial(_leaks.Groups, codes, grouping)
        notes = ["Test rows: a quarter of each class, held out with a fixed seed.", *grouping]
    if data.y_test is None:
        raise ValueError(f"{source}: the test rows have no labels.")
    truth = _data.names(data.y_test, data.class_names)
    return replace(data, y_test=truth, notes=(*notes, *data.notes)), groups, test_groups


def _count_shared_rows(data: Dataset) -> int:
    count = _leaks.count_copies(data.X_train, data.X_test)
    if count:
        warnings.warn(
            f"Test rows that equal a training row: {count:,} of {data.X_test.shape[0]:,}. "
            "If they are copies, the scores are too high.",
            stacklevel=1,
        )
    return count


def _make_folder(plots: Path, source: str, data: Dataset) -> None:
    if plots.is_file():
        raise ValueError(f"--plots {plots} is not a folder.")
    if data.ids_train is not None and not data.feature_names:  # a folder of images
        for part in _images.parts(Path(source).expanduser()):
            if plots.resolve().is_relative_to(part.resolve()):
                raise ValueError(
                    f"--plots {plots} is within {part}, so the next run would read the pictures "
                    "as data. Choose a folder outside it."
                )
    plots.mkdir(parents=True, exist_ok=True)


def _unseen(truth: ndarray, known: ndarray) -> list[str]:
    """The test labels that no training row has."""
    trained = set(known)
    is_new = np.array([label not in trained for label in truth])
    unseen = np.unique(truth[is_new]).tolist()
    if is_new.all():
        raise ValueError(
            f"The test labels ('{unseen[0]}', ...) are none of the training labels "
            f"('{known[0]}', ...)."
        )
    if unseen:
        message = f"Test rows whose label, such as '{unseen[0]}', is not a training label"
        warnings.warn(f"{message} count as wrong: {is_new.sum():,} of them.", stacklevel=1)
    return unseen
