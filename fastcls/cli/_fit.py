"""`fastcls fit`: train one model on all of the training rows, and save it."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from fastcls.cli import _classes, _data, _features, _models, _options, _output, _training
from fastcls.cli._report import sentences
from fastcls.cli._splits import find_rule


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
    (recipe,) = _models.recipes_for([args.model], dict(args.set), args.seed)
    data = _data.for_training(args)
    _models.check_scaling([recipe], dict(args.set), is_table=bool(data.columns))
    n_rows = len(data.y_train)
    k = recipe.given.get("n_neighbors")
    if isinstance(k, int) and k > n_rows:
        raise ValueError(f"--set n_neighbors={k}: {args.data} has only {n_rows:,} training rows.")
    counts = _classes.counts(data.y_train, data.class_names)
    positive = _classes.positive(counts, args.positive)
    features = _features.learn(data, args)
    schema = replace(features.schema, class_counts=counts, positive=positive)
    X = schema.encode(data.X_train, verbose=True)
    rule = cache(partial(find_rule, data, args))
    trained = _training.train(recipe, X, data.y_train, schema, rule)
    model = trained.estimator.set_params(verbose=False)

    from fastcls._store import files

    files.write(files.Saved(model, schema, features.encoder_params), args.output)
    lines = sentences.giveaways(features.giveaways)
    lines += sentences.decisions(data.target, data.columns)
    lines += [*data.notes, *features.notes]
    if positive is not None:
        lines.append(f"Positive class: {positive}.")
    if data.X_test is not None:
        lines.append("The test part is left out.")
    lines += trained.notes
    if hasattr(model, "best_score_"):
        lines.append(f"{recipe.name}: validation score {model.best_score_:.4f}.")
    lines.append(
        f"Saved {recipe.name} to {args.output}: {n_rows:,} rows, "
        f"{model.n_features_in_:,} features, {len(model.classes_):,} classes. "
        f"{sentences.settings(trained.params)}".rstrip()
    )
    print(*lines, sep="\n")
