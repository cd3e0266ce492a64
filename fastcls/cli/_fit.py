"""`fastcls fit`: train one model on all of the training rows, and save it."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import fastcls
from fastcls.cli import _data, _models, _options, _output, _report, _training


def configure(parser: ArgumentParser) -> None:
    parser.description = (
        "Train a model and save it. k or reg is chosen by validation, unless --set fixes it. "
        "A test part, if DATA has one, is left out."
    )
    parser.add_argument("data", metavar="DATA", help=_options.DATA)
    parser.add_argument("--model", required=True, choices=_models.MODELS)
    parser.add_argument(
        "-o", "--output", required=True, type=Path, metavar="MODEL", help="the file to write"
    )
    _options.add_training(parser)
    parser.set_defaults(run=run)


def run(args: Namespace) -> None:
    beside = args.target and str(Path(args.data).parent / args.target)  # an npy's labels may be
    _output.check(args.output, args.data, args.target, beside)
    (plan,) = _models.plan([args.model], dict(args.set))
    data, model = _data.for_training(args), plan.estimator
    if isinstance(k := plan.given.get("n_neighbors"), int) and k > (rows := len(data.y_train)):
        raise ValueError(f"--set n_neighbors={k}: {args.data} has only {rows:,} training rows.")
    params, notes = _training.train(plan, data)
    model._notes |= {"id": args.id}
    fastcls.save(model.set_params(verbose=False), args.output)
    if hasattr(model, "best_score_"):
        notes.append(f"{plan.name}: validation score {model.best_score_:.4f}.")
    print(
        *notes,
        f"Saved {plan.name} to {args.output}: {len(data.y_train):,} rows, {model.n_features_in_:,} "
        f"features, {len(model.classes_):,} classes. {_report.settings(params)}".rstrip(),
        sep="\n",
    )
