"""`fastcls fit`: train one model on all of the training rows, and save it."""

from argparse import ArgumentParser, Namespace
from functools import cache, partial
from pathlib import Path

from fastcls.cli import _data, _features, _leaks, _models, _options, _output, _report, _training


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
    (recipe,) = _models.recipes_for([args.model], dict(args.set))
    data = _data.for_training(args)
    _models.check_scaling([recipe], dict(args.set), is_table=bool(data.columns))
    n_rows = len(data.y_train)
    k = recipe.given.get("n_neighbors")
    if isinstance(k, int) and k > n_rows:
        raise ValueError(f"--set n_neighbors={k}: {args.data} has only {n_rows:,} training rows.")
    features = _features.learn(data, args)
    groups = cache(partial(_leaks.find_groups, data, args))
    trained = _training.train(recipe, data, features.schema, groups)
    model = trained.estimator.set_params(verbose=False)

    from fastcls._store import files

    files.write(files.Saved(model, features.schema, features.encoder_params), args.output)
    lines = [*_report.giveaways(features.giveaways), *_report.decisions(data.target, data.columns)]
    lines += [*data.notes, *features.notes]
    if data.X_test is not None:
        lines.append("The test part is left out.")
    lines += trained.notes
    if hasattr(model, "best_score_"):
        lines.append(f"{recipe.name}: validation score {model.best_score_:.4f}.")
    lines.append(
        f"Saved {recipe.name} to {args.output}: {n_rows:,} rows, "
        f"{model.n_features_in_:,} features, {len(model.classes_):,} classes. "
        f"{_report.settings(trained.params)}".rstrip()
    )
    print(*lines, sep="\n")
