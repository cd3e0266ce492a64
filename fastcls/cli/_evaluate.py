"""`fastcls evaluate`: fit models on the training rows and score them on the test rows."""

import warnings
from argparse import ArgumentParser, Namespace
from pathlib import Path
from time import perf_counter

import numpy as np
from numpy import ndarray

from fastcls.cli import _data, _models, _options, _output, _report, _training
from fastcls.datasets import Dataset, _images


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
    parser.set_defaults(run=run)


def run(args: Namespace) -> None:
    plans = _models.plan(args.model or _models.MODELS, dict(args.set))
    if args.plots:
        from fastcls.cli import _plots  # a missing matplotlib shows now, not after training
    data, note = _data.with_test_part(_data.for_training(args), args)
    if args.plots:
        _make_folder(args.plots, args.data, data)
        _output.check(args.plots / f"{plans[0].name}-confusion.png")
    assert data.y_test is not None
    labels, counts = np.unique(data.y_train, return_counts=True)
    known = _data.names(labels, data.class_names)
    classes = list(dict.fromkeys([*known.tolist(), *_unseen(data.y_test, known)]))
    if all(map(str.isdecimal, classes)):  # a table's labels are text, which puts 10 before 2
        classes.sort(key=int)
    notes = [note]
    scored = [_score(plan, data, classes, notes) for plan in plans]
    baseline = data.y_test == known[counts.argmax()]
    report = _report.Report(
        data=args.data or "digits",
        n_train=len(data.y_train),
        n_test=len(data.y_test),
        n_features=data.X_train[0].size,
        n_classes=len(known),
        baseline_accuracy=float(baseline.mean()),
        baseline_interval=_interval(baseline),
        notes=notes,
        results=[result for result, _ in scored],
    )
    print(report.as_json() if args.json else report.as_text(), flush=True)
    for plan, (_, pairs) in zip(plans, scored if args.plots else []):
        _plots.write(args.plots, plan, data, classes, pairs)


def _make_folder(plots: Path, source: str, data: Dataset) -> None:
    if plots.is_file():
        raise ValueError(f"--plots {plots} is not a folder.")
    if data.ids_train is not None and not data.feature_names:  # a folder of images
        for part in filter(None, _images.parts(Path(source).expanduser())):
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


def _score(
    plan: _models.Plan, data: Dataset, classes: list[str], notes: list[str]
) -> tuple[_report.Result, ndarray]:
    """The result, and the true and predicted place in `classes` of each test row."""
    assert data.y_test is not None
    started = perf_counter()
    params, remarks = _training.train(plan, data)
    fitted = perf_counter()
    predicted = plan.estimator.predict(data.X_test)
    finished = perf_counter()
    notes += remarks
    place = {name: i for i, name in enumerate(classes)}
    both = data.y_test, _data.names(predicted, data.class_names)
    pairs = np.array([[place[name] for name in part.tolist()] for part in both])
    right = pairs[0] == pairs[1]
    counts = (np.bincount(c, minlength=len(classes)).tolist() for c in (*pairs, pairs[0, right]))
    keys = "class", "n_test", "n_predicted", "n_right"
    scores = getattr(plan.estimator, "cv_results_", {})
    columns = (scores.get(key, []) for key in ("params", "mean_test_score", "std_test_score"))
    return _report.Result(
        model=plan.name,
        accuracy=float(right.mean()),
        interval=_interval(right),
        n_right=int(right.sum()),
        params=params,
        fit_seconds=fitted - started,
        predict_seconds=finished - fitted,
        validation=[dict(zip(("params", "mean", "std"), row)) for row in zip(*columns)],
        per_class=[dict(zip(keys, row)) for row in zip(classes, *counts)],
    ), pairs


def _interval(right: ndarray) -> tuple[float, float]:
    from scipy.stats import binomtest

    low, high = binomtest(int(right.sum()), len(right)).proportion_ci()
    return float(low), float(high)
