"""`fastcls evaluate`: fit models on the training rows and score them on the test rows."""

import sys
import warnings
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from fastcls.cli import (
    _classes,
    _data,
    _features,
    _for_text,
    _leaks,
    _models,
    _options,
    _output,
    _trials,
)
from fastcls.cli._judging import answers, unseen
from fastcls.cli._judging.results import Judge, Run
from fastcls.cli._report.report import Report
from fastcls.cli._training import Trained, train
from fastcls.datasets import Dataset


class _Outcome(NamedTuple):
    """Of one trial."""

    baseline: Run
    runs: list[Run]  # of each model
    n_shared_rows: int
    notes: list[str]


def configure(parser: ArgumentParser) -> None:
    parser.description = (
        "Fit models and score them on held-out rows. k and reg are chosen by validation on the "
        "training rows, unless --set fixes them."
    )
    parser.add_argument(
        "data", nargs="?", metavar="DATA", help=f"{_options.DATA} (default: scikit-learn's digits)"
    )
    test = parser.add_mutually_exclusive_group()
    test.add_argument(
        "--test", metavar="FILE", help="the rows to score on (default: DATA's own, or a quarter)"
    )
    test.add_argument(
        "--test-size", type=_share, metavar="SHARE", help="the share to hold out, as in 0.2"
    )
    test.add_argument(
        "--folds", type=_folds, metavar="N", help="score every row, in N folds, and show the spread"
    )
    parser.add_argument(
        "--model", action="append", choices=_models.MODELS,
        help="a model to score; may be repeated (default: all)",
    )  # fmt: skip
    _options.add_training(parser)
    _options.add_report(parser)
    parser.set_defaults(run=run)


def _share(text: str) -> float:
    share = _options.as_float(text)
    if not 0 < share < 1:
        raise ArgumentTypeError(f"expected a share between 0 and 1, as in 0.2, got {text!r}")
    return share


def _folds(text: str) -> int:
    if not text.isdecimal() or int(text) < 2:
        raise ArgumentTypeError(f"expected a whole number of 2 or more, got {text!r}")
    return int(text)


def run(args: Namespace) -> None:
    settings = dict(args.set)
    recipes = _models.recipes_for(args.model or _models.MODELS, settings, args.seed)
    if args.plots:
        from fastcls.cli._plots import pictures  # a missing matplotlib shows before any training
    whole = _data.for_training(args)
    _models.check_scaling(recipes, settings, is_table=bool(whole.columns))
    counts = _classes.counts(whole.y_train, whole.class_names)
    positive = _classes.positive(counts, args.positive)
    plan = _trials.plan(whole, args)
    if args.plots:
        _output.make_folder(args.plots, args.data, whole, recipes[0].name)

    outcomes = []
    for number, (data, rule) in enumerate(plan.trials, 1):
        if args.folds:
            print(f"Fold {number} of {args.folds}", file=sys.stderr)
        features = _features.learn(data, args)
        if args.test:
            data = _data.with_test_file(data, features.schema, args)
        if number == 1 and not args.model and _net_is_too_slow(data, features):
            recipes = [recipe for recipe in recipes if recipe.name != "net"]
            plan.notes.append("The net is slow on so much text, and is left to --model net.")
        models, outcome = _try(recipes, _trials.Trial(data, rule), features, positive)
        outcomes.append(outcome)

    # From here on, the data, the features and the models are those of the last trial.
    truth = np.concatenate([outcome.baseline.answers.truth for outcome in outcomes])
    judge = Judge(unseen.all_classes(counts, truth), positive, plan.test_groups)
    runs = [list(each) for each in zip(*(outcome.runs for outcome in outcomes))]
    report = Report(
        data=args.data or "digits",
        target=data.target,
        columns=data.columns,
        split=plan.split,
        n_train=len(data.y_train),
        n_test=len(truth),
        n_features=models[0].estimator.n_features_in_,
        n_classes=len(counts),
        n_shared_rows=sum(outcome.n_shared_rows for outcome in outcomes),
        positive=positive,
        is_one_rare=_classes.is_one_rare(counts.values()),
        giveaways=features.giveaways,
        notes=[*plan.notes, *data.notes, *outcomes[-1].notes],
        baseline=judge.result("baseline", [outcome.baseline for outcome in outcomes]),
        results=[judge.result(model.name, its_runs) for model, its_runs in zip(models, runs)],
    )
    lists_ks = isinstance(settings.get("n_neighbors"), list | tuple)
    text = report.as_json() if args.json else report.as_text(args.verbose, args.verbose or lists_ks)
    print(text, flush=True)
    if args.plots:
        for model, its_runs in zip(models, runs):
            figures = pictures.of_answers(model.name, its_runs, judge)
            figures |= pictures.of_model(model, features.schema, data)
            pictures.write(args.plots, model.name, figures)


def _net_is_too_slow(data: Dataset, features: _features.Features) -> bool:
    n_features = len(features.schema.encoded_names or ())
    is_too_wide = _for_text.is_too_wide_for_the_net(len(data.y_train), n_features)
    return is_too_wide and bool(features.schema.text)


def _try(
    recipes: list[_models.Recipe],
    trial: _trials.Trial,
    features: _features.Features,
    positive: str | None,
) -> tuple[list[Trained], _Outcome]:
    data, rule = trial
    assert data.y_test is not None
    counts = _classes.counts(data.y_train, data.class_names)
    unseen.check(data.y_test, list(counts), positive)
    n_shared_rows = _count_shared_rows(data)
    schema = features.schema
    X = schema.encode(data.X_train, verbose=True)
    X_test = schema.encode(data.X_test, verbose=True)
    questions = answers.Questions(X_test, data.y_test, list(counts), positive)
    models = [train(recipe, X, data.y_train, schema, rule) for recipe in recipes]
    runs = [_run(model, data.y_train, questions) for model in models]
    baseline = Run(answers.of_baseline(counts, data.y_test, positive))
    notes = [*features.notes, *(note for model in models for note in model.notes)]
    return models, _Outcome(baseline, runs, n_shared_rows, notes)


def _run(trained: Trained, y: Any, questions: answers.Questions) -> Run:
    model = trained.estimator
    started = perf_counter()
    if trained.name == "knn":
        ks = [tried["params"]["n_neighbors"] for tried in trained.validation] or [model.n_neighbors]
        by_k = answers.of_each_k(model, y, ks, questions)
        found = by_k[trained.params.get("n_neighbors", model.n_neighbors)]
    else:
        by_k = {}
        found = answers.of_model(model, questions)
    seconds = perf_counter() - started
    return Run(found, trained.params, trained.validation, by_k, trained.seconds, seconds)


def _count_shared_rows(data: Dataset) -> int:
    count = _leaks.count_copies(data.X_train, data.X_test)
    if count:
        warnings.warn(
            f"Test rows that equal a training row: {count:,} of {data.X_test.shape[0]:,}. "
            "If they are copies, the scores are too high.",
            stacklevel=1,
        )
    return count
