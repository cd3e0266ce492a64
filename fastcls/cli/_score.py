"""`fastcls score`: judge a saved model on labelled rows."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from dataclasses import replace
from pathlib import Path
from time import perf_counter
from typing import Any

from fastcls.cli import _classes, _data, _options, _output, _saved
from fastcls.cli._judging import answers, unseen
from fastcls.cli._judging.results import Judge, Run
from fastcls.cli._report.report import Report
from fastcls.datasets import Dataset
from fastcls.datasets._read import is_table


def configure(parser: ArgumentParser) -> None:
    parser.description = "Score a saved model on labelled rows, or on their test part."
    _options.add_saved_model(parser)
    _options.add_target(parser)
    _options.add_reading(parser)
    _options.add_report(parser)
    parser.set_defaults(run=run)


def run(args: Namespace) -> None:
    if args.plots:
        from fastcls.cli._plots import pictures  # a missing matplotlib shows before any work
    model = _saved.read(args.model)
    positive = model.positive(args.positive)
    data = _labelled_rows(model, args)
    truth = data.y_test
    assert truth is not None
    notes = list(data.notes)
    counts = model.class_counts
    if counts is None:
        in_test = Counter(truth.tolist())
        counts = {name: in_test[name] for name in model.classes}
        notes.append(
            "The model does not tell its commonest class, so the baseline has these rows'."
        )
    positive = positive or _classes.positive(counts, None)
    unseen.check(truth, model.classes, positive)
    name = _name_of(model.estimator)
    if args.plots:
        _output.make_folder(args.plots, args.data, data, name)

    X = model.schema.encode(data.X_test, verbose=True)
    started = perf_counter()
    found = answers.of_model(model.estimator, answers.Questions(X, truth, model.classes, positive))
    params = getattr(model.estimator, "best_params_", {})
    runs = [Run(found, params, predict_seconds=perf_counter() - started)]
    judge = Judge(unseen.all_classes(model.classes, truth), positive, None)
    report = Report(
        data=args.data,
        target=data.target,
        columns=data.columns,
        split=f"{'all' if data.X_test is data.X_train else 'the test part'} of {args.data}",
        n_train=model.class_counts and sum(model.class_counts.values()),  # type: ignore[arg-type]
        n_test=len(truth),
        n_features=model.estimator.n_features_in_,
        n_classes=len(counts),
        n_shared_rows=None,
        positive=positive,
        is_one_rare=_classes.is_one_rare(counts.values()),
        giveaways=[],
        notes=notes,
        baseline=judge.result("baseline", [Run(answers.of_baseline(counts, truth, positive))]),
        results=[judge.result(name, runs)],
    )
    print(report.as_json() if args.json else report.as_text(args.verbose, by_k=False), flush=True)
    if args.plots:
        pictures.write(args.plots, name, pictures.of_answers(name, runs, judge))


def _labelled_rows(model: _saved.Model, args: Namespace) -> Dataset:
    is_a_table = is_table(Path(args.data).expanduser())
    request = _data.request_like(model.schema, model.row_shape, args)
    request = replace(
        request,
        target=args.target or (model.schema.target if is_a_table else None),
        id=request.id if is_a_table else None,
    )
    return _data.labelled(args.data, request, model.classes)


def _name_of(estimator: Any) -> str:
    """As --model has it."""
    if hasattr(estimator, "kneighbors"):
        return "knn"
    if not hasattr(estimator, "coef_"):
        return "net"
    return "softmax" if hasattr(estimator, "predict_proba") else "svm"
