"""`fastcls evaluate`: fit models on the training rows and score them on the test rows."""

from argparse import ArgumentParser, Namespace
from time import perf_counter
from typing import Any

import numpy as np

from fastcls.cli import _data, _models, _report
from fastcls.datasets import Dataset


def configure(parser: ArgumentParser) -> None:
    parser.description = (
        "Fit models and score them on held-out rows. k is chosen by cross-validation on the "
        "training rows, unless --set fixes it."
    )
    parser.add_argument(
        "data", nargs="?", metavar="DATA",
        help="a CIFAR-10 binary folder or an IDX folder (default: scikit-learn's digits)",
    )  # fmt: skip
    parser.add_argument(
        "--model", action="append", choices=_models.MODELS,
        help="a model to score; may be repeated (default: all)",
    )  # fmt: skip
    parser.add_argument(
        "--set", action="append", default=[], type=_models.parse_setting, metavar="NAME=VALUE",
        help="an estimator's parameter, as in metric=l1 or n_neighbors=5; may be repeated; "
        "n_neighbors=1,3,5 chooses among those values",
    )  # fmt: skip
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    parser.set_defaults(run=run)


def run(args: Namespace) -> str:
    settings = dict(args.set)
    estimators = _models.build(args.model or _models.MODELS, settings)
    data = _data.with_test_part(_data.read(args.data))
    assert data.y_test is not None
    classes, counts = np.unique(data.y_train, return_counts=True)
    report = _report.Report(
        data=args.data or "digits",
        n_train=len(data.y_train),
        n_test=len(data.y_test),
        n_features=data.X_train[0].size,
        n_classes=len(classes),
        baseline_accuracy=float(np.mean(data.y_test == classes[counts.argmax()])),
        results=[_score(name, model, settings, data) for name, model in estimators.items()],
    )
    return report.as_json() if args.json else report.as_text()


def _score(name: str, estimator: Any, settings: dict[str, Any], data: Dataset) -> _report.Result:
    started = perf_counter()
    estimator.fit(data.X_train, data.y_train)
    fitted = perf_counter()
    right = estimator.predict(data.X_test) == data.y_test
    finished = perf_counter()
    given = {key: value for key, value in settings.items() if key in estimator.get_params()}
    scores = getattr(estimator, "cv_results_", {})
    columns = (scores.get(key, []) for key in ("params", "mean_test_score", "std_test_score"))
    return _report.Result(
        model=name,
        accuracy=float(right.mean()),
        n_right=int(right.sum()),
        params=given | getattr(estimator, "best_params_", {}),
        fit_seconds=fitted - started,
        predict_seconds=finished - fitted,
        validation=[dict(zip(("params", "mean", "std"), row)) for row in zip(*columns)],
    )
